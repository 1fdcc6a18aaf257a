package spool

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A queuedDecoder puts a queue behind its first read, which is the one in the pass.
type queuedDecoder struct {
	core.FileDecoder
	reader *Reader
	used   atomic.Bool
}

func (d *queuedDecoder) Read(ctx context.Context, req core.ReadRequest, out core.Sink) (err error) {
	if d.used.Swap(true) {
		return d.FileDecoder.Read(ctx, req, out)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q := &queue{Sink: out, ctx: ctx, reader: d.reader, store: &d.reader.queued, added: make(chan struct{}, 1), taken: make(chan struct{}, 1)}
	var readErr error
	go func() {
		defer close(q.added)
		readErr = d.FileDecoder.Read(ctx, req, q)
	}()
	for range q.added {
		for e, ok := q.take(); ok; e, ok = q.take() {
			if err == nil {
				if err = e.sendTo(out); err != nil {
					cancel()
				}
			}
			q.store.drop(e)
		}
	}
	if err != nil {
		return err
	}
	return readErr
}

// A queue takes a topic's batches from the pass. It holds the pass up while its reader is at work,
// and grows once the reader is stalled on an input that only more of the pass can bring.
type queue struct {
	core.Sink
	ctx          context.Context
	reader       *Reader
	store        *store
	added, taken chan struct{}

	mu      sync.Mutex
	entries []entry
}

func (q *queue) Warn(warning *fault.Error) error {
	q.add(entry{warning: warning})
	return context.Cause(q.ctx)
}

func (q *queue) Write(b scan.Batch) error {
	for q.ctx.Err() == nil && !q.isEmpty() && !q.store.hasRoom(b) && !q.reader.isStalled() {
		select {
		case <-q.taken:
		case <-time.After(stallTime / 4):
		}
	}
	if err := context.Cause(q.ctx); err != nil || b.Len() == 0 {
		b.Release()
		return err
	}
	e, err := q.store.put(q.ctx, b, q.isEmpty())
	if err == nil {
		q.add(e)
	}
	return err
}

func (q *queue) isEmpty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.entries) == 0
}

func (q *queue) add(e entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.entries = append(q.entries, e)
	signal(q.added)
}

func (q *queue) take() (e entry, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.entries) == 0 {
		return e, false
	}
	e, q.entries[0] = q.entries[0], entry{}
	q.entries = q.entries[1:]
	q.reader.noteProgress()
	signal(q.taken)
	return e, true
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
