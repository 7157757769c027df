// Converts examples from PCL, Pulumi's intermediate language, with Pulumi's own generators. `pulumi convert` would
// take one process, and one reading of the schema, for each example in each language.
//
// Usage: convert-examples SCHEMA.json PROGRAMS.json. It prints { name: { language: code } }.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/blang/semver"
	"github.com/hashicorp/hcl/v2"
	yamlgen "github.com/pulumi/pulumi-yaml/pkg/pulumiyaml/codegen"
	gogen "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/hcl2/syntax"
	"github.com/pulumi/pulumi/pkg/v3/codegen/pcl"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

var generators = map[string]struct {
	file     string
	generate func(*pcl.Program) (map[string][]byte, hcl.Diagnostics, error)
}{
	"python": {"__main__.py", python.GenerateProgram},
	"go":     {"main.go", gogen.GenerateProgram},
	"yaml":   {"Main.yaml", yamlgen.GenerateProgram},
}

// Serves the one package that the examples use.
type loader struct{ pkg *schema.Package }

func (l loader) LoadPackage(name string, _ *semver.Version) (*schema.Package, error) {
	if name == "pulumi" {
		return schema.DefaultPulumiPackage.Reference().Definition()
	}
	if l.pkg == nil || name != l.pkg.Name {
		return nil, fmt.Errorf("unknown package %s", name)
	}
	return l.pkg, nil
}

func (l loader) LoadPackageV2(_ context.Context, descriptor *schema.PackageDescriptor) (*schema.Package, error) {
	return l.LoadPackage(descriptor.Name, nil)
}

func main() {
	if err := convertAll(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func convertAll(schemaPath, programsPath string) error {
	var spec schema.PackageSpec
	var programs map[string]string
	if err := errors.Join(readJSON(schemaPath, &spec), readJSON(programsPath, &programs)); err != nil {
		return err
	}
	pkg, problems, err := schema.BindSpec(spec, loader{}, schema.ValidationOptions{})
	if err := failure(problems, err); err != nil {
		return err
	}

	cache := pcl.NewPackageCache()
	converted := map[string]map[string]string{}
	for name, source := range programs {
		converted[name] = map[string]string{}
		for language := range generators {
			code, err := convert(source, language, loader{pkg}, cache)
			if err != nil {
				fmt.Fprintf(os.Stderr, "warning: the example of %s in %s: %v\n", name, language, err)
				continue
			}
			converted[name][language] = code
		}
	}
	return json.NewEncoder(os.Stdout).Encode(converted)
}

// A generator rewrites the program that it is given, so each gets its own.
func convert(source, language string, packages loader, cache *pcl.PackageCache) (string, error) {
	parser := syntax.NewParser()
	err := parser.ParseFile(strings.NewReader(source), "main.pp")
	if err := failure(parser.Diagnostics, err); err != nil {
		return "", err
	}
	program, problems, err := pcl.BindProgram(parser.Files, pcl.Loader(packages), pcl.Cache(cache), pcl.PreferOutputVersionedInvokes)
	if err := failure(problems, err); err != nil {
		return "", err
	}
	files, problems, err := generators[language].generate(program)
	return string(files[generators[language].file]), failure(problems, err)
}

func failure(problems hcl.Diagnostics, err error) error {
	if problems.HasErrors() {
		return problems
	}
	return err
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
