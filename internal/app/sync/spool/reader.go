package spool

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
)

// stallTime is how long a read may wait for an input, and get nothing done, before the pass goes
// on without it. Waiting alone says little, since inputs are read ahead. The value decides only
// how much goes to disk, never which rows come.
const stallTime = 20 * time.Millisecond

// A Reader is the [core.FileDecoderOpener] of one plan.
type Reader struct {
	*pass
	member          core.FileDecoderOpener
	ownTopicIsInput bool

	// waiting counts the replays that are at the end of a growing tape.
	waiting atomic.Int32
	busy    atomic.Bool
	// progress is the time from the start of the pass to the last sign of work.
	progress atomic.Int64
}

// Open implements [core.FileDecoderOpener].
func (r *Reader) Open(ctx context.Context, req core.OpenRequest) (core.FileDecoder, error) {
	in := r.inputs[keyOf(req)]
	switch {
	case in != nil:
		decoder, err := in.open()
		if err != nil {
			return nil, new(*fault.From(err, fault.CorruptFile))
		}
		return &inputDecoder{decoder, in, r}, nil
	case req.URI != r.uri:
		return r.registry.Open(ctx, req)
	}
	decoder, err := r.member.Open(ctx, req)
	if err != nil || len(r.inputs) == 0 {
		return decoder, err
	}
	return &queuedDecoder{FileDecoder: decoder, reader: r}, nil
}

// Busy runs work on the plan's result, such as writing it. The pass waits for that however
// long it takes, so it must not wait for the pass.
func (r *Reader) Busy(work func() error) error {
	r.busy.Store(true)
	defer r.busy.Store(false)
	defer r.noteProgress()
	return work()
}

func (r *Reader) noteProgress() { r.progress.Store(int64(time.Since(r.start))) }

func (r *Reader) isStalled() bool {
	return r.waiting.Load() > 0 && !r.busy.Load() && time.Since(r.start)-time.Duration(r.progress.Load()) > stallTime
}

// await reports whether a tape changed before there was enough of waiting.
func (r *Reader) await(ctx context.Context, changed <-chan struct{}, enough <-chan time.Time) (bool, error) {
	r.waiting.Add(1)
	defer r.waiting.Add(-1)
	select {
	case <-changed:
		return true, nil
	case <-enough:
		return false, nil
	case <-ctx.Done():
		return false, fault.From(context.Cause(ctx), fault.Canceled)
	}
}
