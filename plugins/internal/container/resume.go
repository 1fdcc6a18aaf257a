package container

import (
	"context"
	"errors"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// The first witnessBytes of a record hold its times, and its checksum or first values.
const witnessBytes = 256

// A Resumer is a [Reader] of a format whose files grow only at their end.
type Resumer interface {
	// Resume indexes the whole records from p on, and advances p.
	Resume(ctx context.Context, p *Progress) (*Index, error)
}

// Progress is how far a growing file has been scanned. Its exported fields are stored.
type Progress struct {
	// Offset is that of the next record, which may lie within an open chunk. It is zero
	// until the file's header is whole.
	Offset int64
	// Closed is set once the file has its end.
	Closed bool
	// Channels are those defined so far. A format whose schemas have ids of their own adds
	// them in Schemas, and the id of each channel's in SchemaIDs.
	Channels  []Channel
	Schemas   map[uint32]Schema
	SchemaIDs []uint32
	// First and Last are the starts of the first and the last record with messages.
	First, Last scan.Range
	// JoinsSpellings is set if two spellings of a topic's name count their rows as one topic.
	JoinsSpellings bool
}

// Close ends the progress of a file that has its end.
func (p *Progress) Close(size int64) { p.Offset, p.Closed = size, true }

// A Record is what a [Step] has indexed.
type Record uint8

// The kinds of record.
const (
	// OtherRecord holds no message.
	OtherRecord Record = iota
	// IndexRecord tells of the chunk before it.
	IndexRecord
	// DataRecord is a message or a whole chunk, and will never change.
	DataRecord
)

// A Step indexes the record at the scan's offset, and moves that past it. It returns
// [ErrCut] if the record is unfinished, and [ErrEnd] after the last.
type Step func() (Record, error)

// GrowingTail returns the zeros that end a growing file, which a writer may have set aside
// and not yet filled. A record that ends exactly with the file counts as whole, since a
// row that ends in zeros would otherwise wait for the next.
func (f File) GrowingTail(ctx context.Context) (Tail, error) {
	t, err := f.FindTail(ctx)
	t.suspect = false
	return t, err
}

// Advance indexes the whole records from *offset on, and brings p up to date.
func (b *Builder) Advance(p *Progress, offset *int64, step Step) error {
	// A broken chunk is left for later until the index records after it are there, since
	// they tell how many rows it had.
	before, holdBack := *p, false
	for {
		start := *offset
		record, err := step()
		switch {
		case errors.Is(err, errAgain):
			continue
		case errors.Is(err, ErrEnd):
			return nil
		case errors.Is(err, ErrCut) && holdBack:
			*p, b.index.Chunks = before, b.index.Chunks[:len(b.index.Chunks)-1]
			return nil
		case errors.Is(err, ErrCut):
			return nil
		case IsDamage(err):
			b.Warn(fault.New(fault.CorruptFile, "%v, so nothing after it can be followed", err).AtOffset(start))
			return nil
		case err != nil:
			return err
		}
		if record != IndexRecord {
			holdBack = record == DataRecord && b.last().Damage != nil
		}
		if record == DataRecord {
			if holdBack {
				before = *p
			}
			if p.Last = (scan.Range{Start: uint64(start), End: uint64(min(*offset, start+witnessBytes))}); p.First.Len() == 0 {
				p.First = p.Last
			}
		}
		p.Offset = *offset
	}
}

// FinishResumed returns the index of what Advance indexed. Damage that belongs to no known
// topic also becomes a warning, since no read may ever reach it.
func (b *Builder) FinishResumed() *Index {
	for _, c := range b.index.Chunks {
		if c.Damage != nil && c.Counts == nil {
			b.Warn(fault.New(fault.CorruptFile, "%d bytes are broken: %v; any rows in them are lost", c.Length, c.Damage).AtOffset(c.Offset))
		}
	}
	return b.Finish()
}
