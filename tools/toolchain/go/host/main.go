// A small language host for development, used where Pulumi's own cannot be downloaded. It serves Node.js, Python or
// Go, by the name it is started under, and leaves the real work to Pulumi's runners and code generators.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	"github.com/pulumi/pulumi/sdk/v3/go/common/version"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

type host struct {
	pulumirpc.UnimplementedLanguageRuntimeServer
	name     string
	language language
	engine   string
	// Ends when the engine cancels or dies.
	running context.Context
	cancel  context.CancelFunc
}

var languages = map[string]language{"nodejs": nodeLanguage{}, "python": pythonLanguage{}, "go": goLanguage{}}

func main() {
	if err := serve(filepath.Base(os.Args[0]), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func serve(name string, args []string) error {
	language, known := languages[strings.TrimPrefix(name, "pulumi-language-")]
	if !known {
		return fmt.Errorf("%s must be named pulumi-language-nodejs, -python or -go", name)
	}
	running, cancel := signal.NotifyContext(context.Background(), os.Interrupt)
	defer cancel()
	server := &host{name: name, language: language, engine: engineAddress(args), running: running, cancel: cancel}

	handle, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{
		Cancel: whenOrphaned(cancel),
		Init: func(grpcServer *grpc.Server) error {
			pulumirpc.RegisterLanguageRuntimeServer(grpcServer, server)
			return nil
		},
	})
	if err != nil {
		return err
	}
	fmt.Println(handle.Port)
	return <-handle.Done
}

// The address comes last, after flags that differ from one engine to the next.
func engineAddress(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[len(args)-1]
}

// A killed engine stops nothing, and old ones forget the host that generated their import code.
func whenOrphaned(stopPrograms func()) chan bool {
	orphaned := make(chan bool)
	parent := os.Getppid()
	go func() {
		for os.Getppid() == parent {
			time.Sleep(200 * time.Millisecond)
		}
		stopPrograms()
		close(orphaned)
	}()
	return orphaned
}

func (h *host) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: version.Version}, nil
}

func (h *host) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	h.cancel()
	return &emptypb.Empty{}, nil
}

func (h *host) About(context.Context, *pulumirpc.AboutRequest) (*pulumirpc.AboutResponse, error) {
	return &pulumirpc.AboutResponse{Metadata: map[string]string{"host": "pulumi-proxmox development host"}}, nil
}

// The engine also finds each provider when a resource first names it, so nothing needs announcing.
func (h *host) GetRequiredPackages(
	context.Context, *pulumirpc.GetRequiredPackagesRequest,
) (*pulumirpc.GetRequiredPackagesResponse, error) {
	return &pulumirpc.GetRequiredPackagesResponse{}, nil
}

// What engines before GetRequiredPackages ask.
func (h *host) GetRequiredPlugins(
	context.Context, *pulumirpc.GetRequiredPluginsRequest,
) (*pulumirpc.GetRequiredPluginsResponse, error) {
	return &pulumirpc.GetRequiredPluginsResponse{}, nil
}
