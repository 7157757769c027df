package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/pcl"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

type nodeLanguage struct{}

func (nodeLanguage) program(request *pulumirpc.RunRequest, engine string) ([]string, []string, error) {
	info := request.Info
	runner, err := findRunner(info.ProgramDirectory)
	if err != nil {
		return nil, nil, err
	}
	command := append([]string{"node"}, strings.Fields(textOption(info, "nodeargs"))...)
	command = append(command, runner,
		"--monitor", request.MonitorAddress,
		"--engine", engine,
		"--organization", request.Organization,
		"--project", request.Project,
		"--stack", request.Stack,
		"--root-directory", info.RootDirectory,
		"--pwd", info.ProgramDirectory,
		"--parallel", fmt.Sprint(request.Parallel),
	)
	if request.DryRun {
		command = append(command, "--dry-run")
	}

	env := []string{fmt.Sprint("PULUMI_NODEJS_TYPESCRIPT=", info.GetOptions().AsMap()["typescript"] != false)}
	if path := textOption(info, "tsconfig"); path != "" {
		env = append(env, "PULUMI_NODEJS_TSCONFIG_PATH="+path)
	}
	return append(append(command, info.EntryPoint), request.Args...), env, nil
}

func findRunner(programFolder string) (string, error) {
	for folder := programFolder; ; folder = filepath.Dir(folder) {
		runner := filepath.Join(folder, "node_modules", "@pulumi", "pulumi", "cmd", "run", "index.js")
		if _, err := os.Stat(runner); err == nil {
			return runner, nil
		}
		if folder == filepath.Dir(folder) {
			return "", fmt.Errorf("@pulumi/pulumi is not installed in %s: run `pulumi install`", programFolder)
		}
	}
}

func (nodeLanguage) installCommands(*pulumirpc.ProgramInfo) [][]string {
	return [][]string{{"npm", "install"}}
}

func (nodeLanguage) generateProgram(program *pcl.Program) (files, hcl.Diagnostics, error) {
	return nodejs.GenerateProgram(program)
}

func (nodeLanguage) generatePackage(
	tool string, pkg *schema.Package, request *pulumirpc.GeneratePackageRequest, loader schema.ReferenceLoader,
) (files, error) {
	return nodejs.GeneratePackage(tool, pkg, request.ExtraFiles, request.LocalDependencies, request.Local, loader)
}
