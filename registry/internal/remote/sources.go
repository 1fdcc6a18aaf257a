package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// A sourceServer answers a plugin for the sources that it cannot open by itself.
// It starts with the first of them.
type sourceServer struct {
	wire.UnimplementedSourcesServer

	mu      sync.Mutex
	closed  bool
	server  *grpc.Server
	address *wire.Address
	// offered has each sibling under an id that extends its source's.
	offered map[string]offered
}

type offered struct {
	sdk.Source
	// serving counts the requests under way, for a source and its siblings together.
	serving *atomic.Int64
}

// offer returns how a plugin reaches src until withdraw is called.
func (s *sourceServer) offer(src offered) (source *wire.Source, withdraw func(), err error) {
	id := rand.Text()
	source, err = s.add(id, src)
	return source, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for other := range s.offered {
			if strings.HasPrefix(other, id) {
				delete(s.offered, other)
			}
		}
	}, err
}

func (s *sourceServer) add(id string, src offered) (*wire.Source, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed()
	}
	if s.server == nil {
		if err := s.start(); err != nil {
			return nil, fault.New(fault.StorageError, "the host cannot listen for a plugin: %w", err)
		}
	}
	s.offered[id] = src
	cost := sdk.Sparse(src.Source).ReadCost()
	return &wire.Source{
		Id: id, Name: []byte(src.Name()), Size: src.Size(), Host: s.address,
		GapBytes: cost.GapBytes, ReadsInFlight: int32(cost.InFlight),
	}, nil
}

func (s *sourceServer) start() error {
	folder, err := os.MkdirTemp(wire.SocketBase(), "unspool-")
	if err != nil {
		return err
	}
	listener, err := net.Listen("unix", filepath.Join(folder, "sources"))
	if err != nil {
		return errors.Join(err, os.RemoveAll(folder))
	}
	s.server, s.offered = grpc.NewServer(grpc.WriteBufferSize(256<<10)), map[string]offered{}
	s.address = &wire.Address{Network: "unix", Address: listener.Addr().String()}
	wire.RegisterSourcesServer(s.server, s)
	go s.server.Serve(listener) //nolint:errcheck // A plugin that gets no answer reports it.
	return nil
}

func (s *sourceServer) close() {
	s.mu.Lock()
	server, address := s.server, s.address
	s.closed = true
	s.mu.Unlock()
	if server != nil {
		server.Stop()
		_ = os.RemoveAll(filepath.Dir(address.Address))
	}
}

// with runs use on an offered source, and returns the failure for the response.
func (s *sourceServer) with(id string, use func(offered) error) *wire.Fault {
	s.mu.Lock()
	src := s.offered[id]
	s.mu.Unlock()
	if src.Source == nil {
		return wire.NewFault(fault.New(fault.StorageError, "the source is no longer open"))
	}
	src.serving.Add(1)
	defer src.serving.Add(-1)
	if err := use(src); err != nil {
		return wire.NewFault(fault.From(err, fault.StorageError))
	}
	return nil
}

func (s *sourceServer) ReadRange(_ context.Context, req *wire.ReadRangeRequest) (*wire.ReadRangeResponse, error) {
	response := new(wire.ReadRangeResponse)
	response.Error = s.with(req.SourceId, func(src offered) error {
		if req.Length < 0 || req.Length > wire.MaxRangeBytes {
			return fault.New(fault.PluginProtocol, "a range of %d bytes was asked for; the most is %d", req.Length, wire.MaxRangeBytes)
		}
		data := make([]byte, req.Length)
		read := src.ReadAt
		if req.Exact {
			read = sdk.Sparse(src.Source).ReadExactAt
		}
		n, err := read(data, req.Offset)
		if response.Data = data[:n]; errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return response, nil
}

func (s *sourceServer) GetSize(ctx context.Context, req *wire.SourceRequest) (*wire.SourceResponse, error) {
	response := &wire.SourceResponse{Source: new(wire.Source)}
	response.Error = s.with(req.SourceId, func(src offered) (err error) {
		response.Source.Size, err = src.CurrentSize(ctx)
		return err
	})
	return response, nil
}

func (s *sourceServer) GetPath(ctx context.Context, req *wire.SourceRequest) (*wire.SourceResponse, error) {
	response := &wire.SourceResponse{Source: new(wire.Source)}
	response.Error = s.with(req.SourceId, func(src offered) error {
		path, err := src.LocalPath(ctx)
		response.Source.Path = []byte(path)
		return err
	})
	return response, nil
}

func (s *sourceServer) OpenSibling(ctx context.Context, req *wire.SourceRequest) (*wire.SourceResponse, error) {
	response := new(wire.SourceResponse)
	response.Error = s.with(req.SourceId, func(src offered) error {
		sibling, err := src.Sibling(ctx, string(req.Name))
		if err == nil {
			response.Source, err = s.add(req.SourceId+"/"+rand.Text(), offered{sibling, src.serving})
		}
		return err
	})
	return response, nil
}
