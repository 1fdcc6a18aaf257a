package sdk

import (
	"context"
	"io"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/wire"
)

// A hostedSource asks the host for its bytes.
type hostedSource struct {
	host wire.SourcesClient
	*wire.Source
}

func (s hostedSource) Size() int64  { return s.GetSize() }
func (s hostedSource) Name() string { return string(s.GetName()) }

func (s hostedSource) ReadCost() ReadCost {
	if s.GapBytes <= 0 || s.ReadsInFlight <= 0 {
		return diskSource{}.ReadCost()
	}
	return ReadCost{GapBytes: s.GapBytes, InFlight: int(s.ReadsInFlight)}
}

func (s hostedSource) ReadAt(p []byte, offset int64) (int, error) { return s.read(p, offset, false) }

func (s hostedSource) ReadExactAt(p []byte, offset int64) (int, error) {
	return s.read(p, offset, true)
}

func (s hostedSource) read(p []byte, offset int64, exact bool) (n int, err error) {
	for n < len(p) {
		length := min(len(p)-n, wire.MaxRangeBytes)
		request := &wire.ReadRangeRequest{SourceId: s.Id, Offset: offset + int64(n), Length: int64(length), Exact: exact}
		response, err := s.host.ReadRange(context.Background(), request)
		if err := hostFault(response.GetError(), err); err != nil {
			return n, err
		}
		if n += copy(p[n:], response.Data); len(response.Data) < length {
			return n, io.EOF
		}
	}
	return n, nil
}

func (s hostedSource) CurrentSize(ctx context.Context) (int64, error) {
	response, err := s.host.GetSize(ctx, &wire.SourceRequest{SourceId: s.Id})
	return response.GetSource().GetSize(), hostFault(response.GetError(), err)
}

func (s hostedSource) Sibling(ctx context.Context, name string) (Source, error) {
	response, err := s.host.OpenSibling(ctx, &wire.SourceRequest{SourceId: s.Id, Name: []byte(name)})
	if err := hostFault(response.GetError(), err); err != nil {
		return nil, err
	}
	return hostedSource{s.host, response.Source}, nil
}

func (s hostedSource) LocalPath(ctx context.Context) (string, error) {
	response, err := s.host.GetPath(ctx, &wire.SourceRequest{SourceId: s.Id})
	return string(response.GetSource().GetPath()), hostFault(response.GetError(), err)
}

func hostFault(answer *wire.Fault, callErr error) error {
	if callErr != nil {
		return fault.New(fault.StorageError, "the host did not answer for the file: %w", callErr)
	}
	return answer.Err()
}
