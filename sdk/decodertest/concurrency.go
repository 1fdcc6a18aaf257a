package decodertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

func (c *checker) checkConcurrency(ctx context.Context) error {
	topics := spread(c.chosen(), 3)
	if len(topics) == 0 {
		return noRows
	}
	expected := make([]*digest, len(topics))
	for i, t := range topics {
		digests, err := c.expect(ctx, t, sdk.Request{})
		if err != nil {
			return err
		}
		expected[i] = digests[0]
	}
	if err := c.readWithinRead(ctx, topics[0], expected[0]); err != nil {
		return err
	}
	// A file that has not been read yet shows the races in what it prepares lazily.
	f, err := c.openSample(ctx)
	if err != nil {
		return err
	}
	failures := make([]error, max(4, 2*len(topics)))
	var reads sync.WaitGroup
	for i := range failures {
		t, expected := topics[i%len(topics)], expected[i%len(topics)]
		reads.Go(func() { failures[i] = t.failed("beside other reads", t.verify(ctx, f, t.inSmallBatches(), expected)) })
	}
	reads.Wait()
	return ownBreach(cmp.Or(append(failures, f.close(ctx))...))
}

// readWithinRead makes a whole read while the consumer of another stands still, which
// shows shared state without the luck that a race needs.
func (c *checker) readWithinRead(ctx context.Context, t *topic, expected *digest) error {
	outer, inner, done := t.inSmallBatches(), t.inSmallBatches(), false
	inner.onBatch = func(scan.Batch) error {
		outer.showLife()
		return nil
	}
	outer.onBatch = func(scan.Batch) error {
		if done {
			return nil
		}
		done = true
		if err := t.verify(ctx, c.file, inner, expected); err != nil {
			return fmt.Errorf("in the second read: %w", err)
		}
		return nil
	}
	return ownBreach(t.failed("twice at once, with the first read waiting in Sink.Write", t.verify(ctx, c.file, outer, expected)))
}

// ownBreach charges an error to the rule being checked, where the rule that it names
// is only a symptom.
func ownBreach(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(err.Error())
}

func (c *checker) checkSinkErrors(ctx context.Context) error {
	return c.eachChosen(func(t *topic) error {
		// The first batch of a fine read, and the only one of a coarse read, which is its last.
		for _, r := range []*read{t.inSmallBatches(), {}} {
			if err := c.refuseBatch(ctx, t, r); err != nil {
				return t.failed("into a sink that fails", err)
			}
		}
		return c.stillReads(ctx, t)
	})
}

func (c *checker) refuseBatch(ctx context.Context, t *topic, r *read) error {
	refusal := fault.New(fault.OutputError, "the consumer has left")
	r.onBatch = func(scan.Batch) error { return refusal }
	switch err := r.run(ctx, c.file, t.Name); {
	case !errors.Is(err, refusal):
		return err
	case r.late > 0:
		return fmt.Errorf("the sink was called %d more times after its error", r.late)
	case r.returned == nil:
		return errors.New("the read reports success")
	case !errors.Is(r.returned, fault.OutputError):
		return fmt.Errorf("the read does not return the sink's error: %w", r.returned)
	}
	return nil
}

// Some batches may be on their way when a context ends. The sink takes each slowly, so
// that whatever watches the context has its turn.
const (
	maxBatchesAfterCancel = 32
	pauseAfterCancel      = 2 * time.Millisecond
)

func (c *checker) checkCancellation(ctx context.Context) error {
	return c.eachChosen(func(t *topic) error {
		if err := c.cancelRead(ctx, t); err != nil {
			return t.failed("with a context that ends at the first batch", err)
		}
		return c.stillReads(ctx, t)
	})
}

func (c *checker) cancelRead(ctx context.Context, t *topic) error {
	r, batches := t.inSmallBatches(), 0
	stillGoing := fmt.Errorf("it is still going after %d more batches", maxBatchesAfterCancel)
	r.onBatch = func(scan.Batch) error {
		r.cancel()
		if batches++; batches > maxBatchesAfterCancel+1 {
			return stillGoing
		}
		time.Sleep(pauseAfterCancel)
		return nil
	}
	switch err := r.run(ctx, c.file, t.Name); {
	case err == nil && r.rows < t.rows:
		return fmt.Errorf("it reports success after %d of %d rows", r.rows, t.rows)
	case err == nil || kindOf(err) == fault.Canceled:
		return nil
	case errors.Is(err, stillGoing) || isMisconduct(err):
		return err
	default:
		return fmt.Errorf("the cancellation becomes %s: %w", string(kindOf(err)), err)
	}
}

// stillReads makes sure that a read that was ended early has left the file usable.
func (c *checker) stillReads(ctx context.Context, t *topic) error {
	if err := t.repeat(ctx, c.file); err != nil {
		return fmt.Errorf("after a read that was ended early: %w", err)
	}
	return nil
}
