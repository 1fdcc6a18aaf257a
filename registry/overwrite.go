package registry

import (
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/sdk"
)

// A watchedSink lets nothing through that a decoder may have taken from an overwritten file:
// no rows, and no warning of the damage that two files' bytes look like.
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
