package registry

import (
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/sdk"
)

// A watchedSink fails a read once its file has been overwritten. It holds back warnings as
// well as rows, since a mix of old and new bytes looks like damage.
type watchedSink struct {
	sdk.Sink
	watch *storage.Watch
}

func (s watchedSink) Write(b scan.Batch) error {
	if err := s.watch.Check(); err != nil {
		b.Release()
		return err
	}
	return s.Sink.Write(b)
}

func (s watchedSink) Warn(warning *fault.Error) error {
	if err := s.watch.Check(); err != nil {
		return err
	}
	return s.Sink.Warn(warning)
}
