// Package serve answers Arrow Flight and HTTP clients with reads of one root.
// docs/services.md is its manual.
//
// It keeps nothing about a client between calls. All that a client sends is untrusted, a
// ticket too; what keeps it inside the root is the registry's confinement.
package serve

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"

	"github.com/unspool/unspool/core"
)

// Config configures a server. The command line supplies the defaults.
type Config struct {
	// Registries must be confined to Root, which is here only to be kept out of messages.
	Registries *Registries
	Root       string
	// Options apply to every read, but their Memory is for all together.
	Options core.Options
	// Reads is how many requests run at once, and Queue how many more may wait.
	Reads, Queue int
	// SliceBytes is about how much one endpoint reads.
	SliceBytes int64
	// StallTimeout is how long a client may take nothing of its stream.
	StallTimeout time.Duration
	Access       Access
	Log          *slog.Logger
}

// A Server is the Flight, health and HTTP services.
type Server struct {
	flight.BaseFlightServer
	config   Config
	grpc     *grpc.Server
	web      *http.Server
	health   healthServer
	gate     *gate
	budget   *core.Budget
	metrics  metrics
	redactor redactor
}

// maxRequestBytes bounds a message from a client, and a ticket once it is unpacked.
const maxRequestBytes = 64 << 20

// New returns a server that is not yet listening.
func New(config Config) *Server {
	s := &Server{
		config: config, gate: newGate(config.Reads, config.Queue), budget: core.NewBudget(config.Options.Memory),
		redactor: newRedactor(config.Root), health: healthServer{health.NewServer(), make(chan struct{})},
	}
	options := []grpc.ServerOption{
		grpc.InTapHandle(s.authenticate),
		grpc.ForceServerCodecV2(codec{encoding.GetCodecV2(proto.Name)}),
		grpc.MaxRecvMsgSize(maxRequestBytes / 4), grpc.MaxConcurrentStreams(1024), grpc.WriteBufferSize(256 << 10),
		// Pings find the clients that have vanished, whose reads would go on holding memory.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: max(config.StallTimeout, time.Minute)}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	}
	if config.Access.Certificate != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config.Access.tls())))
	}
	s.grpc, s.web = grpc.NewServer(options...), s.newWebServer(http.HandlerFunc(s.answerHTTP))
	flight.RegisterFlightServiceServer(s.grpc, s)
	healthpb.RegisterHealthServer(s.grpc, s.health)
	s.health.SetServingStatus("arrow.flight.protocol.FlightService", healthpb.HealthCheckResponse_SERVING)
	return s
}

func (a Access) tls() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{*a.Certificate}, MinVersion: tls.VersionTLS12}
}

// Serve answers until the server is drained.
func (s *Server) Serve(listener net.Listener) error { return s.grpc.Serve(listener) }

// Drain refuses new calls and waits for those under way, or cuts them off once ctx ends. It
// reports whether all could finish, and may be called once.
func (s *Server) Drain(ctx context.Context) (finished bool) {
	s.health.Shutdown()
	close(s.health.draining)
	spare := context.AfterFunc(ctx, s.grpc.Stop)
	var web sync.WaitGroup
	web.Go(func() {
		if s.web.Shutdown(ctx) != nil {
			_ = s.web.Close()
		}
	})
	s.grpc.GracefulStop()
	web.Wait()
	return spare()
}

// A healthServer ends its watches when the server drains, which would otherwise wait for them.
type healthServer struct {
	*health.Server
	draining chan struct{}
}

func (h healthServer) Watch(req *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	now, err := h.Check(stream.Context(), req)
	if err != nil {
		now = &healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_SERVICE_UNKNOWN}
	}
	if err := stream.Send(now); err != nil {
		return err
	}
	select {
	case <-stream.Context().Done():
		return nil
	case <-h.draining:
		return stream.Send(&healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_NOT_SERVING})
	}
}
