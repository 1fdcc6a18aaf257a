// Package payloads joins two plugins into one read: a format's decoder gives batches of a
// topic's payloads, and an encoding's plugin decodes several of them at a time.
package payloads

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/registry/internal/remote"
	"github.com/unspool/unspool/sdk"
)

// A Read is [sdk.File.Read], or stands in for it.
type Read = func(context.Context, *sdk.Request, sdk.Sink) error

// errEnough ends a read of payloads for which nobody waits any longer.
var errEnough = errors.New("no more payloads are needed")

// Decode answers req with the payloads from read, of a topic with so many channels.
func Decode(ctx context.Context, read Read, decoding *remote.Decoding, channels int, req *sdk.Request, out sdk.Sink) error {
	stored, decoded := *req, *req
	stored.Payloads, stored.Filter, stored.Fields = true, "", fieldpath.Select(fieldpath.Path{wire.DataColumn})
	if channels > 1 {
		stored.Fields = fieldpath.Select(fieldpath.Path{wire.DataColumn}, fieldpath.Path{wire.ChannelColumn})
	}
	if req.Clock.Kind == scan.FieldTime {
		stored.Clock = scan.Clock{Kind: scan.RowNumber}
	}
	if req.Window != nil {
		// A decoder may send more, and the encoding can leave those out only by their times.
		stored.LogTime = req.LogTime || req.Clock.Kind == scan.LogTime
		stored.PublishTime = req.PublishTime || req.Clock.Kind == scan.PublishTime
	}

	reading, stop := context.WithCancel(ctx)
	defer stop()
	rows := &sharedSink{Sink: out, stop: stop}
	rows.credit.Store(out.Credit() / 2)
	return sdk.InOrder(ctx, req, rows, func(yield func(sdk.Job) bool) {
		jobs := &jobSink{yield: yield, rows: rows, req: &stored, needsChannel: channels > 1}
		jobs.decode = func(ctx context.Context, batch scan.Batch, out sdk.Sink) error {
			return decoding.Decode(ctx, &decoded, batch, out)
		}
		if err := read(reading, &stored, jobs); err != nil && !jobs.ended {
			yield(func(context.Context, sdk.Sink) error { return err })
		}
	})
}

// A sharedSink parts its consumer's credit between the two plugins.
type sharedSink struct {
	sdk.Sink
	credit atomic.Int64
	// stop ends the read of payloads, which may be far from its next batch.
	stop func()
}

func (s *sharedSink) Write(batch scan.Batch) error    { return s.after(s.Sink.Write(batch)) }
func (s *sharedSink) Warn(warning *fault.Error) error { return s.after(s.Sink.Warn(warning)) }
func (s *sharedSink) Credit() int64                   { return s.credit.Load() }

func (s *sharedSink) after(err error) error {
	if s.credit.Store(s.Sink.Credit() / 2); err != nil {
		s.stop()
	}
	return err
}

// A jobSink makes a job of each batch of payloads, and of each warning, which so keeps its place.
type jobSink struct {
	yield        func(sdk.Job) bool
	decode       func(context.Context, scan.Batch, sdk.Sink) error
	rows         *sharedSink
	req          *sdk.Request
	needsChannel bool
	ended        bool
}

func (s *jobSink) Credit() int64 { return s.rows.Credit() }

func (s *jobSink) start(job sdk.Job) error {
	if s.ended = s.ended || !s.yield(job); s.ended {
		return errEnough
	}
	return nil
}

func (s *jobSink) Warn(warning *fault.Error) error {
	return s.start(func(_ context.Context, out sdk.Sink) error { return out.Warn(warning) })
}

func (s *jobSink) Write(batch scan.Batch) error {
	err := s.start(func(ctx context.Context, out sdk.Sink) error {
		defer batch.Release()
		_, err := check(&batch, s.req, s.needsChannel)
		if err == nil && batch.Len() > 0 {
			err = s.decode(ctx, batch, out)
		}
		if err != nil {
			s.rows.stop()
		}
		return err
	})
	if err != nil {
		batch.Release()
	}
	return err
}

// check validates a batch of payloads, and returns them.
func check(batch *scan.Batch, req *sdk.Request, needsChannel bool) (*array.Binary, error) {
	find := func(name string, id arrow.Type) arrow.Array {
		if found := batch.Values.Schema().FieldIndices(name); len(found) == 1 && batch.Values.Column(found[0]).DataType().ID() == id {
			return batch.Values.Column(found[0])
		}
		return nil
	}
	err := wire.Validate(batch)
	switch {
	case err != nil:
	case find(wire.DataColumn, arrow.BINARY) == nil || needsChannel && find(wire.ChannelColumn, arrow.UINT32) == nil:
		err = fmt.Errorf("it has the columns %v", batch.Values.Schema().Fields())
	case batch.Len() > 0 && (req.LogTime && batch.LogTime == nil || req.PublishTime && batch.PublishTime == nil):
		err = errors.New("it lacks a time that was asked for")
	default:
		return find(wire.DataColumn, arrow.BINARY).(*array.Binary), nil
	}
	return nil, fault.New(fault.PluginProtocol, "the file's decoder sent a batch of the payloads of %s that cannot be used: %v", req.Topic, err)
}

// The bounds on a sample.
const (
	sampleRows  = 1000
	sampleBytes = 16 << 20
)

// Sample returns a topic's first payloads, never nil. It passes over damage, which a read reports.
func Sample(ctx context.Context, file sdk.File, topic string) ([][]byte, error) {
	req := &sdk.Request{Topic: topic, Payloads: true, Rows: scan.MaskOf(scan.Range{End: sampleRows}), Workers: 1}
	s := &sampleSink{req: req, payloads: [][]byte{}}
	if err := file.Read(ctx, req, s); err != nil && !s.isFull() {
		return nil, err
	}
	return s.payloads, nil
}

type sampleSink struct {
	req      *sdk.Request
	payloads [][]byte
	bytes    int
}

func (s *sampleSink) isFull() bool { return len(s.payloads) == sampleRows || s.bytes >= sampleBytes }

func (*sampleSink) Warn(*fault.Error) error { return nil }
func (*sampleSink) Credit() int64           { return 0 }

func (s *sampleSink) Write(batch scan.Batch) error {
	defer batch.Release()
	data, err := check(&batch, s.req, false)
	if err != nil {
		return err
	}
	for i := range data.Len() {
		if s.isFull() {
			return errEnough
		}
		s.payloads, s.bytes = append(s.payloads, bytes.Clone(data.Value(i))), s.bytes+data.ValueLen(i)
	}
	return nil
}
