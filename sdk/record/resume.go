package record

import (
	"context"
	"errors"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// listGrowing lists the records from the config's position to the last whole one.
func (f *file) listGrowing(ctx context.Context) (*listing, error) {
	log, failure, err := f.passOn(ctx, f.source.Size())
	switch {
	case err != nil:
		return nil, err
	case failure == nil && log.ended:
		return log.listing(), nil
	case failure != nil && failure.Kind != fault.TruncatedFile && (failure.Kind != fault.CorruptFile || log.record < 0):
		return nil, failure
	case log.record < 0 && log.start.offset > 0:
		return nil, rewritten(0)
	case log.record < 0:
		return &listing{points: []point{{}}}, nil // The header is not whole yet.
	}
	// The last record is unfinished, and may already have changed the loop's state and added
	// rows. That shows only now, so the pass is made again, to just before it.
	again, failedAgain, err := f.passOn(ctx, log.record)
	switch {
	case err != nil:
		return nil, err
	case failedAgain != nil:
		return nil, failedAgain
	case !again.ended:
		return nil, again.inconsistent("did not reach the record that it did")
	}
	found := again.listing()
	if failure != nil && failure.Kind == fault.CorruptFile {
		found.warnings = append(found.warnings, endOfReading(failure))
	}
	return found, nil
}

// passOn runs the loop from the config's position. The failure is the loop's.
func (f *file) passOn(ctx context.Context, end int64) (_ *Log, failure *fault.Error, _ error) {
	before := &listing{points: []point{{}}, byName: map[string]*topic{}}
	if len(f.config.From) > 0 {
		var err error
		if before, err = unmarshalListing(f.config.From); errors.Is(err, fault.InvalidRequest) {
			return nil, nil, err
		} else if err != nil {
			return nil, nil, fault.New(fault.InvalidRequest, "its position is damaged (%v); restore the checkpoint, or start a new one", err)
		}
	}
	if before.end > end {
		return nil, nil, rewritten(end)
	}
	log := f.newLog(ctx, before.points[len(before.points)-1])
	log.end, log.makesPoints, log.topics, log.byName = end, true, before.topics, before.byName
	for _, t := range log.topics {
		t.log = log
	}
	return log, log.run(), nil
}

func rewritten(offset int64) error {
	return fault.New(fault.SourceChanged, "what was read of the file before has changed since; start a new checkpoint").AtOffset(offset)
}

const witnessBytes = 256

// Position implements [sdk.Resumer].
func (f *file) Position(ctx context.Context) (p sdk.Position, err error) {
	err = f.withListing(ctx, func(found *listing) (err error) {
		if p.Offset = found.last.offset; p.Offset == 0 {
			return nil
		}
		// The header is left out, since a writer may fill it in when it closes the file.
		start, end := uint64(found.headerEnd), uint64(p.Offset)
		if n := min(witnessBytes, end-start); n > 0 {
			p.Witness = scan.MaskOf(scan.Range{Start: start, End: start + n}, scan.Range{Start: end - n, End: end}).Ranges()
		}
		p.State, err = found.position().marshal()
		return err
	})
	return p, err
}

// position returns the listing that the next pass adds to: all rows so far are one segment,
// and the point after it is the last.
func (s *listing) position() *listing {
	next := &listing{points: []point{{}, s.last}, end: s.last.offset}
	for _, t := range s.topics {
		next.topics = append(next.topics, t.position())
	}
	return next
}

func (t *topic) position() *topic {
	next := *t
	next.parts, next.codecs = nil, nil
	if t.rows > 0 {
		next.parts = []part{{End: t.rows, Span: t.wholeSpan()}}
	}
	// The rows of a topic that could not be read yet stay on offer, for when its schema has come.
	if t.describe().Err == nil || t.isForPlugin() {
		next.firstRow = t.rows
	}
	// What the loop says after its last record, it says again in the next pass, knowing more.
	if t.errIsLate {
		next.err = nil
	}
	for _, c := range t.codecs {
		if c.site.stop != never {
			next.codecs = []codecFrom{{row: next.firstRow, site: c.site}}
		}
	}
	return &next
}
