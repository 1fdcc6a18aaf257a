package spool

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// A tape records one read of a topic. Any number of readers replay it, also while it grows.
type tape struct {
	ctx   context.Context
	store *store
	req   core.ReadRequest

	mu      sync.Mutex
	entries []entry
	ended   bool
	err     error
	// changed is closed, and replaced, whenever the above change.
	changed chan struct{}
}

func newTape(ctx context.Context, s *store, req core.ReadRequest) *tape {
	// These hints would differ from one reader to the next.
	req.Window, req.Filter = nil, ""
	return &tape{ctx: ctx, store: s, req: req, changed: make(chan struct{})}
}

func (t *tape) record(decoder core.FileDecoder) {
	err := decoder.Read(t.ctx, t.req, t)
	t.update(func() { t.ended, t.err = true, err })
}

func (t *tape) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	close(t.changed)
	t.changed = make(chan struct{})
}

func (t *tape) Credit() int64 { return t.store.limit }

func (t *tape) Write(b scan.Batch) error {
	if b.Len() == 0 {
		b.Release()
		return nil
	}
	e, err := t.store.put(t.ctx, b, false)
	if err == nil {
		t.update(func() { t.entries = append(t.entries, e) })
	}
	return err
}

// Warn ends the tape at damage, which may lie in rows that a reader has not asked for.
func (t *tape) Warn(warning *fault.Error) error {
	if warning.Kind == fault.CorruptFile {
		return warning
	}
	t.update(func() { t.entries = append(t.entries, entry{warning: warning}) })
	return nil
}

// covers reports whether the tape is going to hold all that a request asks for.
func (t *tape) covers(req core.ReadRequest, stored []arrow.Field) bool {
	both := fieldpath.Select(append(t.req.Fields.Paths(), req.Fields.Paths()...)...)
	return req.Clock.Kind == t.req.Clock.Kind && slices.Equal(req.Clock.Field, t.req.Clock.Field) &&
		(t.req.LogTime || !req.LogTime) && (t.req.PublishTime || !req.PublishTime) &&
		slices.Equal(req.Rows.Intersect(t.req.Rows).Ranges(), req.Rows.Ranges()) &&
		reflect.DeepEqual(both.Apply(stored), t.req.Fields.Apply(stored))
}

// replay reads a request from the tape. If the tape has failed, it reads on from the decoder,
// and so meets only the faults that are its own.
func (t *tape) replay(ctx context.Context, d *inputDecoder, req core.ReadRequest, out core.Sink) error {
	var next uint64
	for i := 0; ; {
		t.mu.Lock()
		entries, ended, failure, changed := t.entries[i:], t.ended, t.err, t.changed
		t.mu.Unlock()
		for _, e := range entries {
			if e.warning != nil || req.Rows.Overlaps(e.rows) {
				if err := e.sendTo(out); err != nil {
					return err
				}
			}
			i, next = i+1, max(next, e.rows.End)
		}
		if ended && failure != nil {
			return d.FileDecoder.Read(ctx, req, resumed{out, next})
		} else if ended {
			return nil
		}
		// A latched topic is complete long before the pass is. Only warnings can follow, and a
		// step does not wait long for those.
		var enough <-chan time.Time
		if rows := d.Stored().Rows; rows != nil && next >= min(*rows, req.Rows.End()) && !d.reader.ownTopicIsInput {
			enough = time.After(stallTime)
		}
		if more, err := d.reader.await(ctx, changed, enough); !more {
			return err
		}
	}
}

// A resumed sink drops the rows before next, which it has had.
type resumed struct {
	core.Sink
	next uint64
}

func (r resumed) Write(b scan.Batch) error {
	defer b.Release()
	if b.Len() == 0 {
		return nil
	}
	first, _ := slices.BinarySearch(b.RowNumbers.Uint64Values(), r.next)
	return r.Sink.Write(rowsFrom(b, first))
}
