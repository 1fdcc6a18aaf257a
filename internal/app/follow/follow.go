// Package follow is `unspool follow`: it moves the rows of a stream to an output, and
// commits how far it has come. docs/follow.md is its manual.
package follow

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/stream"
)

// commitEvery bounds the rows that a kill makes stdout repeat, and the writes to the disk.
const commitEvery = time.Second

// An Output takes the rows of a stream.
type Output interface {
	// write borrows the batch.
	write(batch arrow.RecordBatch, topic string) error
	// due returns when what has been written should be committed, or zero for the default.
	due() time.Time
	// commit durably stores what has been written, together with the offset after it.
	commit(stream.Offset) error
	// end is told the schema, which may be nil, and whether the stream has failed.
	end(schema *arrow.Schema, failed bool) error
}

// A Follower runs a stream into an output.
type Follower struct {
	Stream     *stream.Stream
	Checkpoint *stream.Checkpoint
	// Start counts only if the checkpoint has no offset yet.
	Start     stream.Start
	Output    Output
	Once      bool
	OnWarning func(*fault.Error)

	// Rows counts what has been written.
	Rows        int64
	committedAt time.Time
}

// An outputFailure means that rows which the offset covers may not have been written.
type outputFailure struct{ error }

func (f outputFailure) Unwrap() error { return f.error }

// Run follows until ctx ends, which is no failure. Unless the output has failed, every row
// that it was given is committed, even if the stream then fails.
func (f *Follower) Run(ctx context.Context) (err error) {
	if warning := f.Checkpoint.Warning(); warning != nil {
		f.OnWarning(warning)
	}
	offset := f.Checkpoint.Offset()
	if offset.IsZero() {
		if offset, err = f.Stream.InitialOffset(ctx, f.Start); err != nil {
			return unlessStopped(ctx, err)
		}
		// A restart must not look for the latest row again. Another start is committed with
		// the first rows, so that a mistaken query leaves no checkpoint behind.
		if f.Start.Latest {
			if err := f.commit(offset); err != nil {
				return err
			}
		}
	}
	offset, err = f.follow(ctx, offset)
	if _, lost := errors.AsType[outputFailure](err); !lost {
		if err = unlessStopped(ctx, err); err == nil || f.Rows > 0 {
			err = cmp.Or(f.commit(offset), err)
		}
	}
	return cmp.Or(err, f.Output.end(offset.Schema(), err != nil))
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Being stopped is how a follower ends.
	}
	return err
}

func (f *Follower) follow(ctx context.Context, offset stream.Offset) (stream.Offset, error) {
	f.committedAt = time.Now()
	for !f.Stream.LimitReached() {
		epoch, err := f.Stream.Plan(ctx, offset)
		if err != nil {
			return offset, err
		}
		// This records the output's name before it has any file.
		if f.Rows == 0 && len(epoch.Partitions) > 0 {
			if err := f.commit(offset); err != nil {
				return offset, err
			}
		}
		err = f.copy(ctx, epoch)
		if offset = epoch.Offset(); err != nil || f.Stream.LimitReached() {
			return offset, err
		}
		if f.Once && !epoch.Stale() {
			f.warnOfUnread(epoch)
			break
		}
		if err := f.wait(ctx, offset); err != nil {
			return offset, err
		}
	}
	return offset, nil
}

func (f *Follower) copy(ctx context.Context, epoch *stream.Epoch) error {
	topic := epoch.Offset().Topic()
	for batch, err := range epoch.Batches(ctx) {
		if err != nil {
			return err
		}
		err = f.Output.write(batch, topic)
		f.Rows += batch.NumRows()
		if batch.Release(); err != nil {
			return outputFailure{err}
		}
		if time.Now().After(f.due()) {
			if err := f.commit(epoch.Offset()); err != nil {
				return err
			}
		}
	}
	return nil
}

// wait returns when there may be more to read. It commits meanwhile, when that is due.
func (f *Follower) wait(ctx context.Context, offset stream.Offset) error {
	if due := f.due(); time.Now().Before(due) {
		until, cancel := context.WithDeadline(ctx, due)
		defer cancel()
		if err := f.Stream.Wait(until); err == nil || ctx.Err() != nil {
			return err
		}
	}
	if err := f.commit(offset); err != nil {
		return err
	}
	return f.Stream.Wait(ctx)
}

func (f *Follower) due() time.Time { return cmp.Or(f.Output.due(), f.committedAt.Add(commitEvery)) }

func (f *Follower) commit(offset stream.Offset) error {
	if err := f.Output.commit(offset); err != nil {
		return outputFailure{err}
	}
	f.committedAt = time.Now()
	return nil
}

// warnOfUnread warns of what a run with --once leaves for the next.
func (f *Follower) warnOfUnread(epoch *stream.Epoch) {
	for _, name := range epoch.Unfinished {
		f.OnWarning(fault.New(fault.TruncatedFile,
			"its end is unfinished, and is left for the next run; if nobody writes to it any more, --finished-after 0s reads it as `unspool read` does").InFile(name))
	}
	if epoch.Offset().Schema() == nil {
		f.OnWarning(fault.New(fault.EmptyWindow, "no row of the topic has come so far; `unspool topics` lists those that are there"))
	}
}
