package spool

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// An input is a topic of a file that steps read. The plans share its decoder and its tapes.
type input struct {
	partition core.Partition
	fields    []fieldpath.Path
	// isOutput is set if a plan has it as its own topic too.
	isOutput bool

	// open returns the same decoder each time.
	open func() (core.FileDecoder, error)
	// toClose is that decoder, once it is open, unless it belongs to the pass.
	toClose core.FileDecoder

	mu    sync.Mutex
	tapes []*tape
}

// likelyRequest returns what the steps are going to ask of the file that the pass reads, or more.
// A wrong guess costs another read.
func (in *input) likelyRequest(ctx context.Context, decoder core.FileDecoder, window scan.Window, options core.Options) core.ReadRequest {
	timestamp, stored := in.partition.Timestamp, decoder.Stored()
	req := core.ReadRequest{Clock: scan.Clock{Kind: timestamp.Kind}, BatchBytes: options.BatchBytes, Workers: options.Workers}
	paths := slices.Clone(in.fields)
	if timestamp.Field != nil {
		req.Clock.Field, req.Clock.Unit = timestamp.Field.Path, cmp.Or(timestamp.Unit, "ns")
		paths = append(paths, timestamp.Field.Path)
	}
	if timestamp.Plus != nil {
		paths = append(paths, timestamp.Plus.Path)
	}
	if in.isOutput {
		req.LogTime, req.PublishTime = stored.HasLogTime, stored.HasPublishTime
	} else {
		req.Fields = fieldpath.Select(paths...)
	}
	if splits, err := decoder.Splits(ctx, req.Fields, nil); err == nil {
		req.Rows = in.rowsAround(window, splits)
	}
	return req
}

// rowsAround returns the rows from the last split that ends before the window to the last that
// starts within it.
func (in *input) rowsAround(window scan.Window, splits []scan.Split) scan.Mask {
	rows, offset := scan.Range{End: scan.Mask{}.End()}, in.partition.TimeOffset
	spanOf := func(s scan.Split) *scan.Window {
		return map[scan.ClockKind]*scan.Window{scan.LogTime: s.LogTime, scan.PublishTime: s.PublishTime}[in.partition.Timestamp.Kind]
	}
	for _, s := range splits {
		if span := spanOf(s); span == nil || span.End+offset >= window.Start {
			break
		}
		rows.Start = s.Rows.Start
	}
	for _, s := range slices.Backward(splits) {
		if span := spanOf(s); span == nil || span.Start+offset <= window.End {
			break
		}
		rows.End = s.Rows.Start
	}
	return scan.MaskOf(rows)
}

// An inputDecoder reads an input from its tapes.
type inputDecoder struct {
	core.FileDecoder
	input  *input
	reader *Reader
}

// Close leaves the decoder to the other plans.
func (*inputDecoder) Close() error { return nil }

func (d *inputDecoder) Read(ctx context.Context, req core.ReadRequest, out core.Sink) error {
	// The pass cannot wait for a plan that waits for the pass.
	leave(d.reader.member)
	return d.tapeFor(req).replay(ctx, d, req, out)
}

// tapeFor starts another tape if none covers the request.
func (d *inputDecoder) tapeFor(req core.ReadRequest) *tape {
	in, p := d.input, d.reader.pass
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, t := range in.tapes {
		if t.covers(req, d.Stored().Fields) {
			return t
		}
	}
	t := newTape(p.ctx, &p.taped, req)
	in.tapes = append(in.tapes, t)
	p.recording.Go(func() { t.record(d.FileDecoder) })
	return t
}
