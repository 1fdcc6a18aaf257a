package sdk

import (
	"context"
	"fmt"
	"math"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/unspool/unspool/internal/util/collector"
	"github.com/unspool/unspool/internal/wire"
)

// Serve runs the decoder as a plugin, and does not return. It is the whole main
// function of an executable named unspool-decoder-NAME.
//
// The host ends a plugin by killing it, and then removes its TMPDIR.
//
// Started by hand with the argument --debug, as under a debugger, the plugin
// prints a setting with which hosts attach to it, and serves until interrupted.
func Serve(decoder Decoder) {
	if err := serve(decoder); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(decoder Decoder) error {
	handshake, name := wire.Handshake(), decoder.Descriptor().Name
	debugging := len(os.Args) == 2 && os.Args[1] == "--debug"
	_, isEncoding := decoder.(*encodingServer)
	byHand := os.Getenv(handshake.MagicCookieKey) != handshake.MagicCookieValue
	if byHand && isEncoding {
		return fmt.Errorf("this is the unspool plugin for %s payloads, which the host starts by itself.\n"+
			"Install it with: unspool plugin install %s", name, os.Args[0])
	}
	if byHand && !debugging {
		return fmt.Errorf("this is the unspool decoder for %s files, which the host starts by itself.\n"+
			"Install it with: unspool plugin install %s\nOr run it with --debug, for a host to attach to", name, os.Args[0])
	}
	followHost()
	collector.Start()
	wire.JoinArena()
	folder := os.Getenv(plugin.EnvUnixSocketDir)
	if folder == "" {
		var err error
		if folder, err = os.MkdirTemp(wire.SocketBase(), "unspool-"); err != nil {
			return err
		}
		defer os.RemoveAll(folder) //nolint:errcheck // The process is ending.
		if err := os.Setenv(plugin.EnvUnixSocketDir, folder); err != nil {
			return err
		}
	}
	listener, err := net.Listen("unix", filepath.Join(folder, "data"))
	if err != nil {
		return err
	}
	s := &server{decoder: decoder, data: listener.Addr(), files: newFileCache(decoder), onHello: keepOutput()}
	go s.acceptReads(listener)

	config := &plugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         wire.Plugins(s),
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(math.MaxInt32))...)
		},
	}
	if debugging {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		config.Test = announceForDebugging(ctx, name)
	}
	plugin.Serve(config)
	return nil
}

// keepOutput returns a function that restores os.Stdout and os.Stderr after go-plugin replaces
// them. It relays them over gRPC, which loses what a plugin prints just before it exits.
func keepOutput() func() {
	stdout, stderr := os.Stdout, os.Stderr
	return sync.OnceFunc(func() { os.Stdout, os.Stderr = stdout, stderr })
}

func announceForDebugging(ctx context.Context, name string) *plugin.ServeTestConfig {
	ready := make(chan *plugin.ReattachConfig)
	go func() {
		address := (<-ready).Addr
		fmt.Printf("Waiting for hosts. Run unspool with this in its environment:\n\nUNSPOOL_ATTACH=%s=%s:%s\n", name, address.Network(), address)
	}()
	return &plugin.ServeTestConfig{Context: ctx, ReattachConfigCh: ready}
}
