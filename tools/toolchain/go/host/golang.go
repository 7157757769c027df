package main

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	gogen "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/pcl"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

type goLanguage struct{}

func (goLanguage) program(request *pulumirpc.RunRequest, engine string) ([]string, []string, error) {
	env := []string{
		"PULUMI_MONITOR=" + request.MonitorAddress,
		"PULUMI_ENGINE=" + engine,
		"PULUMI_ORGANIZATION=" + request.Organization,
		"PULUMI_PROJECT=" + request.Project,
		"PULUMI_STACK=" + request.Stack,
		"PULUMI_ROOT_DIRECTORY=" + request.Info.RootDirectory,
		fmt.Sprint("PULUMI_PARALLEL=", request.Parallel),
		fmt.Sprint("PULUMI_DRY_RUN=", request.DryRun),
	}
	return []string{"go", "run", "."}, env, nil
}

func (goLanguage) installCommands(*pulumirpc.ProgramInfo) [][]string {
	return [][]string{{"go", "mod", "tidy"}}
}

func (goLanguage) generateProgram(program *pcl.Program) (files, hcl.Diagnostics, error) {
	return gogen.GenerateProgram(program)
}

func (goLanguage) generatePackage(
	tool string, pkg *schema.Package, request *pulumirpc.GeneratePackageRequest, _ schema.ReferenceLoader,
) (files, error) {
	return gogen.GeneratePackage(tool, pkg, request.LocalDependencies)
}
