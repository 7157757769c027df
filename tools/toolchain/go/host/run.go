package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/pulumi/pulumi/pkg/v3/codegen/pcl"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

type files = map[string][]byte

type language interface {
	// The command that runs the program, and the variables that it needs besides the stack's configuration.
	program(request *pulumirpc.RunRequest, engine string) (command, env []string, err error)
	installCommands(info *pulumirpc.ProgramInfo) [][]string
	generateProgram(program *pcl.Program) (files, hcl.Diagnostics, error)
	generatePackage(
		tool string, pkg *schema.Package, request *pulumirpc.GeneratePackageRequest, loader schema.ReferenceLoader,
	) (files, error)
}

// Pulumi's runners exit with this once they have shown the error themselves.
const exitAlreadyReported = 32

func (h *host) Run(ctx context.Context, request *pulumirpc.RunRequest) (*pulumirpc.RunResponse, error) {
	command, env, err := h.language.program(request, h.engine)
	if err != nil {
		return &pulumirpc.RunResponse{Error: err.Error()}, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(h.running, stop)

	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Dir = request.Info.ProgramDirectory
	process.Env = append(append(os.Environ(), configVariables(request)...), env...)
	process.Stdout, process.Stderr = os.Stdout, os.Stderr
	process.Cancel = func() error { return process.Process.Signal(os.Interrupt) }
	process.WaitDelay = 5 * time.Second

	err = process.Run()
	var exit *exec.ExitError
	switch {
	case err == nil:
		return &pulumirpc.RunResponse{}, nil
	case errors.As(err, &exit) && exit.ExitCode() == exitAlreadyReported:
		return &pulumirpc.RunResponse{Bail: true}, nil
	default:
		return &pulumirpc.RunResponse{Error: fmt.Sprintf("the program failed: %v", err)}, nil
	}
}

func configVariables(request *pulumirpc.RunRequest) []string {
	config, secretKeys := []byte("{}"), []byte("[]")
	if len(request.Config) > 0 {
		config, _ = json.Marshal(request.Config)
	}
	if len(request.ConfigSecretKeys) > 0 {
		secretKeys, _ = json.Marshal(request.ConfigSecretKeys)
	}
	return []string{"PULUMI_CONFIG=" + string(config), "PULUMI_CONFIG_SECRET_KEYS=" + string(secretKeys)}
}

func (h *host) InstallDependencies(
	request *pulumirpc.InstallDependenciesRequest, stream pulumirpc.LanguageRuntime_InstallDependenciesServer,
) error {
	closer, stdout, stderr, err := rpcutil.MakeInstallDependenciesStreams(stream, request.IsTerminal)
	if err != nil {
		return err
	}
	defer closer.Close()
	for _, command := range h.language.installCommands(request.Info) {
		process := exec.CommandContext(stream.Context(), command[0], command[1:]...)
		process.Dir, process.Stdout, process.Stderr = request.Info.ProgramDirectory, stdout, stderr
		if err := process.Run(); err != nil {
			return fmt.Errorf("%s: %w", process, err)
		}
	}
	return nil
}

func textOption(info *pulumirpc.ProgramInfo, name string) string {
	return info.GetOptions().GetFields()[name].GetStringValue()
}
