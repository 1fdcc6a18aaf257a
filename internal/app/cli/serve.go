package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/serve"
	"github.com/unspool/unspool/internal/storage"
)

// A serveCall is one run of `unspool serve`.
type serveCall struct {
	*host
	service               serve.Config
	access                accessFlags
	listen, listenMetrics string
	listenHTTP            string
	drainTimeout          time.Duration
}

func (h *host) serveCommand() *cobra.Command {
	s := &serveCall{host: h, service: serve.Config{Reads: 16, SliceBytes: 64 << 20}}
	cmd := &cobra.Command{
		Use:   "serve --root SOURCE",
		Short: "Serve reads to Arrow Flight and HTTP clients",
		Example: `  unspool serve --root logs
  unspool serve --root logs --http-listen 127.0.0.1:8816
  unspool serve --root s3://fleet/logs --listen :8815 --token-file token --tls-cert cert.pem --tls-key key.pem`,
		Args: needs("no argument, but --root SOURCE", cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error { return s.run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&h.config.Root, "root", "", "the folder, file or s3:// prefix that clients may read, as a `source`")
	flags.StringVar(&s.listen, "listen", "127.0.0.1:8815", "the `address` for Flight and health; port 0 takes a free one")
	flags.StringVar(&s.listenHTTP, "http-listen", "", "the `address` for the HTTP API (default none)")
	flags.StringVar(&s.listenMetrics, "metrics-listen", "", "the `address` for Prometheus's GET /metrics (default none)")
	s.access.add(flags)
	flags.Var(count(&s.service.Reads), "max-reads", "how many requests run at once (default 16)")
	flags.IntVar(&s.service.Queue, "max-queue", 256, "how many more may wait, before they are refused")
	flags.Var(size(&s.service.SliceBytes), "slice", "about how much one endpoint reads (default 64MiB)")
	flags.DurationVar(&s.service.StallTimeout, "stall-timeout", 5*time.Minute, "how long a client may take nothing of its stream")
	flags.DurationVar(&s.drainTimeout, "drain-timeout", 25*time.Second, "how long requests may go on after SIGTERM")
	addUntilStdinCloses(cmd)
	h.addReadingFlags(flags)
	flags.Lookup("memory").Usage = "how much may be decoded ahead of all clients together (default 512MiB)"
	return cmd
}

func (s *serveCall) configure() (err error) {
	switch {
	case s.config.Root == "":
		return fault.New(fault.InvalidRequest, "`unspool serve` needs --root: the folder, file or s3:// prefix that clients may read")
	case s.service.Queue < 0 || s.service.StallTimeout <= 0 || s.drainTimeout < 0:
		return fault.New(fault.InvalidRequest, "--max-queue and --drain-timeout cannot be negative, and --stall-timeout must be positive")
	}
	if s.service.Access, err = s.access.load(); err != nil {
		return err
	}
	dirs := slices.Concat(s.pluginDirs())
	if s.service.Registries, err = serve.OpenRegistries(s.newRegistry, func() string { return pluginStamp(dirs) }); err != nil {
		return err
	}
	s.atExit(s.service.Registries.Close)
	s.service.Root, s.service.Options = s.config.Root, s.options
	s.service.Options.Memory = cmp.Or(s.options.Memory, 512<<20)
	if s.service.Log = slog.New(slog.NewTextHandler(s.log.out, nil)); s.log.json {
		s.service.Log = slog.New(slog.NewJSONHandler(s.log.out, nil))
	}
	return nil
}

// open listens on an address, if the access rules permit it. Every listener comes from here.
func (s *serveCall) open(address string) (net.Listener, error) {
	permitted, err := s.service.Access.Permit(address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", permitted)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "%w; choose another address, or port 0 for a free one", err)
	}
	s.atExit(func() { _ = listener.Close() })
	return listener, nil
}

func (s *serveCall) run(ctx context.Context, stdout io.Writer) error {
	if err := s.configure(); err != nil {
		return err
	}
	listener, err := s.open(s.listen)
	if err != nil {
		return err
	}
	grpcScheme, webScheme := "grpc", "http"
	if s.service.Access.Certificate != nil {
		grpcScheme, webScheme = "grpc+tls", "https"
	}
	server, ready := serve.New(s.service), fmt.Sprintf("listening on %s://%s\n", grpcScheme, listener.Addr())
	if s.listenMetrics != "" {
		metrics, err := s.open(s.listenMetrics)
		if err != nil {
			return err
		}
		defer server.ServeMetrics(metrics)()
		ready += fmt.Sprintf("metrics on %s://%s/metrics\n", webScheme, metrics.Addr())
	}
	failed := make(chan error, 2)
	if s.listenHTTP != "" {
		web, err := s.open(s.listenHTTP)
		if err != nil {
			return err
		}
		go func() { failed <- server.ServeAPI(web) }()
		ready += fmt.Sprintf("http on %s://%s\n", webScheme, web.Addr())
	}
	s.endsItself.Store(true)
	go func() { failed <- server.Serve(listener) }()
	s.service.Log.Info("listening", "address", listener.Addr().String(), "root", storage.Redact(s.config.Root))
	_, _ = io.WriteString(stdout, ready) // A service's stdout may well be closed.
	select {
	case err = <-failed:
		err = fault.New(fault.OutputError, "the server cannot accept connections: %w", err)
	case <-ctx.Done():
	}
	s.drain(server)
	return err
}

// drain waits for the running requests, until the timeout or a second signal.
func (s *serveCall) drain(server *serve.Server) {
	ctx, stop := secondSignal()
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, s.drainTimeout)
	defer cancel()
	s.service.Log.Info("draining")
	s.service.Log.Info("stopped", "drained", server.Drain(ctx))
}
