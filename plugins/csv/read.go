package csv

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const largestBlock = 16 << 20

func (t *table) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	if req.Rows.End() <= t.firstRow {
		return nil
	}
	if err := t.warnOfDoubts(req, out); err != nil {
		return err
	}
	schema := arrow.NewSchema(req.Fields.Apply(t.topic.Schema.Fields()), nil)
	workers := sync.Pool{New: func() any { return newWorker(t, req, schema) }}
	rows := &numberer{Sink: out, next: t.firstRow, end: req.Rows.End(), warned: map[fault.Kind]bool{}}
	err := sdk.InOrder(ctx, req, rows, func(yield func(sdk.Job) bool) {
		for b, err := range t.blocks(min(req.BatchSize(), largestBlock)) {
			job := func(_ context.Context, out sdk.Sink) error {
				if err != nil {
					return err
				}
				defer column.Free(b.data)
				w := workers.Get().(*worker)
				if err := w.decode(b, out); err != nil {
					return err
				}
				workers.Put(w)
				return nil
			}
			if !yield(job) {
				return
			}
		}
	})
	return rows.finish(err)
}

// A numberer numbers the rows of parallel jobs in order, and merges their warnings so
// that these do not depend on how the file was cut into jobs.
type numberer struct {
	sdk.Sink
	next, end uint64
	warned    map[fault.Kind]bool
	// damage is about the first of a run of damaged rows, of which there are more.
	damage *fault.Error
	more   int
}

// errEnough ends a read after the last row that it asks for.
var errEnough = errors.New("no more rows are wanted")

// maxDamagedRun bounds how many damaged rows are gathered into one warning.
const maxDamagedRun = 4096

func (n *numberer) Write(batch scan.Batch) error {
	if err := n.sendDamage(); err != nil {
		batch.Release()
		return err
	}
	batch.FirstRow = n.next
	rows := batch.Len()
	if err := n.Sink.Write(batch); err != nil {
		return err
	}
	return n.advance(rows)
}

// Warn takes each corrupt-file warning as one row that is left out.
func (n *numberer) Warn(warning *fault.Error) error {
	if warning.Kind != fault.CorruptFile {
		if n.warned[warning.Kind] {
			return nil
		}
		n.warned[warning.Kind] = true
		if err := n.sendDamage(); err != nil {
			return err
		}
		return n.Sink.Warn(warning.AtRow(n.next))
	}
	if n.damage == nil {
		n.damage = warning.AtRow(n.next)
	} else if n.more++; n.more == maxDamagedRun {
		if err := n.sendDamage(); err != nil {
			return err
		}
	}
	return n.advance(1)
}

func (n *numberer) advance(rows int) error {
	if n.next += uint64(rows); n.next >= n.end {
		return errEnough
	}
	return nil
}

func (n *numberer) sendDamage() error {
	warning := n.damage
	if warning == nil {
		return nil
	}
	if n.more > 0 {
		warning.Message += fmt.Sprintf("; the next %d rows are damaged too", n.more)
	}
	n.damage, n.more = nil, 0
	return n.Sink.Warn(warning)
}

// finish returns the outcome of a read whose jobs ended with err.
func (n *numberer) finish(err error) error {
	if refused := n.sendDamage(); refused != nil {
		return refused
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
