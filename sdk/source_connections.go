package sdk

import (
	"context"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/unspool/unspool/internal/wire"
)

// hosts lets the files of one host share a connection, which costs more to make than a
// small file does to read.
var hosts = hostConnections{open: map[string]*hostConnection{}}

type hostConnections struct {
	mu   sync.Mutex
	open map[string]*hostConnection
}

type hostConnection struct {
	*grpc.ClientConn
	address string
	users   int
}

// connect returns a connection that the caller must close once.
func (h *hostConnections) connect(host *wire.Address) (*hostConnection, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.open[host.Address] == nil {
		// A gRPC target is a URL, which not every path fits.
		dial := func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, host.Network, host.Address)
		}
		conn, err := grpc.NewClient("passthrough:///localhost", grpc.WithContextDialer(dial), grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithReadBufferSize(256<<10), grpc.WithInitialWindowSize(2*wire.MaxRangeBytes), grpc.WithInitialConnWindowSize(8*wire.MaxRangeBytes))
		if err != nil {
			return nil, err
		}
		h.open[host.Address] = &hostConnection{ClientConn: conn, address: host.Address}
	}
	h.open[host.Address].users++
	return h.open[host.Address], nil
}

func (c *hostConnection) Close() error {
	hosts.mu.Lock()
	defer hosts.mu.Unlock()
	if c.users--; c.users > 0 {
		return nil
	}
	delete(hosts.open, c.address)
	return c.ClientConn.Close()
}
