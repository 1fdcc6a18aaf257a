// Package wire is version 1 of the protocol between host and plugin: the
// generated messages, their conversion to the leaf types, and the framing of a
// data connection. docs/protocol.md describes it.
package wire

//go:generate go run ./generate

import (
	"context"
	"os"
	"runtime"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

// Version is the protocol's major version, which the handshake settles.
const Version = 1

// PluginName is the one entry in the go-plugin set.
const PluginName = "decoder"

// MaxRangeBytes bounds one ReadRange, below gRPC's default message limit.
const MaxRangeBytes = 2 << 20

// Handshake returns what tells a plugin that its parent is a host.
func Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: "UNSPOOL_PLUGIN", MagicCookieValue: "decoder"}
}

// LifelineVariable names the file descriptor, if there is one, that a plugin
// inherits and that reaches its end when the host is gone.
const LifelineVariable = "UNSPOOL_LIFELINE_FD"

// SocketBase returns a folder for private folders of sockets, whose whole paths may
// have only about 100 bytes. A TMPDIR that does not exist fails only what needs room there.
func SocketBase() string {
	folder := os.TempDir()
	if _, err := os.Stat(folder); err == nil && len(folder) <= 56 || runtime.GOOS == "windows" {
		return folder
	}
	return "/tmp"
}

// Plugins returns the go-plugin set. The host passes a nil server.
func Plugins(server DecoderServer) plugin.PluginSet {
	return plugin.PluginSet{PluginName: &decoderPlugin{server: server}}
}

type decoderPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	server DecoderServer
}

func (p *decoderPlugin) GRPCServer(_ *plugin.GRPCBroker, s *grpc.Server) error {
	RegisterDecoderServer(s, p.server)
	return nil
}

func (*decoderPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return NewDecoderClient(conn), nil
}
