package record

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk/codec"
)

// A codecFrom is the codec of the rows from one on. A codec cannot be stored, so in a listing
// that was, Type is nil until the loop has been run over the site again.
type codecFrom struct {
	codec.Type
	row  uint64
	site site
}

// A site tells how to make the loop repeat a call of SetCodec.
type site struct {
	from point
	// stop is just past the start of the call's record, or never if it came after the last.
	stop int64
	// rowsBefore counts the topic's rows before from, and row is the first that the call covered.
	rowsBefore, row uint64
}

// codecHere returns what a call of SetCodec makes at this moment.
func (t *topic) codecHere(messages codec.Type, row uint64) codecFrom {
	l := t.log
	s := site{from: l.points[len(l.points)-1], stop: l.record + 1, rowsBefore: t.rowsBefore, row: row}
	if l.ended {
		s.stop = never
	}
	return codecFrom{messages, row, s}
}

// sameColumns allows that one of the schemas has been stored and loaded.
func sameColumns(a, b *arrow.Schema) bool {
	if column.EqualSchemas(a, b) {
		return true
	}
	storedA, errA := wire.MarshalSchema(a)
	storedB, errB := wire.MarshalSchema(b)
	return errA == nil && errB == nil && bytes.Equal(storedA, storedB)
}

// codecIndex returns which of the codecs, of which there is at least one, covers a row.
func codecIndex(codecs []codecFrom, row uint64) int {
	after, _ := slices.BinarySearchFunc(codecs, row, func(c codecFrom, row uint64) int {
		if c.row <= row {
			return -1
		}
		return 1
	})
	return max(after-1, 0)
}

// A missingCodec is one that a read needs, and its listing lacks.
type missingCodec struct {
	*codecFrom
	topic *topic
}

// recoverCodecs finds the codecs of the selected rows, with one short pass for each segment
// that set any. The caller holds the file's turn.
func (f *file) recoverCodecs(ctx context.Context, found *listing, selections []*selection) error {
	missing := map[point][]missingCodec{}
	for _, s := range selections {
		t := s.topic
		if len(t.codecs) == 0 || s.req.Payloads {
			continue
		}
		first, last := t.rowsOf(s.parts[0]).Start, t.rowsOf(s.parts[len(s.parts)-1]).End-1
		for i := codecIndex(t.codecs, first); i <= codecIndex(t.codecs, last); i++ {
			if c := &t.codecs[i]; c.Type == nil {
				missing[c.site.from] = append(missing[c.site.from], missingCodec{c, t})
			}
		}
	}
	for from, codecs := range missing {
		if err := f.replay(ctx, found, from, codecs); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) replay(ctx context.Context, found *listing, from point, codecs []missingCodec) error {
	log := f.newLog(ctx, from)
	log.end, log.stop = found.end, 0
	for _, c := range codecs {
		log.stop, log.topic(c.topic.name).rows = max(log.stop, c.site.stop), c.site.rowsBefore
	}
	// Damage was reported by the listing, and a codec may have been set in spite of it.
	if failure := log.run(); failure != nil && failure.Kind != fault.CorruptFile && failure.Kind != fault.TruncatedFile {
		return failure
	}
	for _, c := range codecs {
		again := log.byName[c.topic.name]
		if again == nil || len(again.codecs) == 0 || !sameColumns(again.schema, c.topic.schema) {
			return log.inconsistent("did not give " + c.topic.name + " the schema that it did")
		}
		c.Type = again.codecs[codecIndex(again.codecs, c.site.row)].Type
	}
	return nil
}
