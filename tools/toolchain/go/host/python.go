package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/pulumi/pulumi/pkg/v3/codegen/pcl"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

type pythonLanguage struct{}

func (pythonLanguage) program(request *pulumirpc.RunRequest, engine string) ([]string, []string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	command := []string{
		interpreter(request.Info), "-u", filepath.Join(filepath.Dir(self), "pulumi-language-python-exec"),
		"--monitor", request.MonitorAddress,
		"--engine", engine,
		"--organization", request.Organization,
		"--project", request.Project,
		"--stack", request.Stack,
		"--root_directory", request.Info.RootDirectory,
		"--pwd", request.Info.ProgramDirectory,
		"--parallel", fmt.Sprint(request.Parallel),
		"--dry_run", fmt.Sprint(request.DryRun),
		request.Info.EntryPoint,
	}
	return append(command, request.Args...), nil, nil
}

func virtualenv(info *pulumirpc.ProgramInfo) string {
	folder := textOption(info, "virtualenv")
	if folder == "" || filepath.IsAbs(folder) {
		return folder
	}
	return filepath.Join(info.RootDirectory, folder)
}

func interpreter(info *pulumirpc.ProgramInfo) string {
	if folder := virtualenv(info); folder != "" {
		return filepath.Join(folder, "bin", "python")
	}
	return "python3"
}

func (pythonLanguage) installCommands(info *pulumirpc.ProgramInfo) [][]string {
	install := []string{interpreter(info), "-m", "pip", "install", "-r", "requirements.txt"}
	if folder := virtualenv(info); folder != "" {
		return [][]string{{"python3", "-m", "venv", folder}, install}
	}
	return [][]string{install}
}

func (pythonLanguage) generateProgram(program *pcl.Program) (files, hcl.Diagnostics, error) {
	return python.GenerateProgram(program)
}

func (pythonLanguage) generatePackage(
	tool string, pkg *schema.Package, request *pulumirpc.GeneratePackageRequest, loader schema.ReferenceLoader,
) (files, error) {
	return python.GeneratePackage(tool, pkg, request.ExtraFiles, loader)
}
