package decodertest

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// A read is one request, and the sink that holds its batches to the rules for every
// batch.
type read struct {
	sdk.Request
	// starved makes the sink give no credit.
	starved bool
	// onBatch borrows each valid batch that has rows. Its error ends the read.
	onBatch func(scan.Batch) error

	alive chan struct{}
	// cancel ends the decoder's context, while the checker goes on waiting for it.
	cancel context.CancelFunc

	mu     sync.Mutex
	schema *arrow.Schema
	// next is one past the last row number.
	rows, next uint64
	// damage is the first warning that tells of lost rows.
	damage *fault.Error
	// err is what the sink has answered, and late counts the calls that came after.
	err  error
	late int
	// returned is what the decoder's Read returned.
	returned error
}

// run reads the topic, and returns the sink's error, or else the decoder's.
func (r *read) run(ctx context.Context, f *file, topic string) error {
	r.Topic, r.alive = topic, make(chan struct{}, 1)
	request := r.Request
	returned := f.call(ctx, r.alive, func(ctx context.Context) error {
		ctx, r.cancel = context.WithCancel(ctx)
		return f.decoded.Read(ctx, &request, r)
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.err
	if err == nil {
		// A read that was given up must not reach onBatch later.
		err, r.err = returned, errors.New("the read is over")
	}
	if r.returned = returned; errors.Is(err, fault.PluginProtocol) {
		return broke(protocolRule, "%v", err)
	}
	return err
}

func (r *read) Credit() int64 {
	if r.starved {
		return 0
	}
	return 16 << 20
}

func (r *read) Warn(warning *fault.Error) error {
	return r.receive(func() error {
		if r.damage == nil && isDamage(warning) {
			r.damage = warning
		}
		return nil
	})
}

func (r *read) Write(b scan.Batch) error {
	defer func() { b.Release() }()
	return r.receive(func() error {
		if err := wire.Validate(&b); err != nil {
			return broke(arraysRule, "the batch after %d rows is invalid: %v", r.rows, err)
		}
		if b.Len() == 0 {
			return nil
		}
		r.showLife()
		if err := r.admit(b); err != nil || r.onBatch == nil {
			return err
		}
		return r.onBatch(b)
	})
}

func (r *read) receive(handle func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		r.late++
		return r.err
	}
	r.err = handle()
	return r.err
}

func (r *read) showLife() {
	select {
	case r.alive <- struct{}{}:
	default:
	}
}

// admit holds a valid batch against the request and the batches before it.
func (r *read) admit(b scan.Batch) error {
	if r.schema == nil {
		r.schema = b.Values.Schema()
	}
	switch {
	case !column.EqualSchemas(r.schema, b.Values.Schema()):
		return broke(schemaRule, "the columns change at row %d: %s", b.RowNumbers.Value(0), firstChange(r.schema.Fields(), b.Values.Schema().Fields()))
	case r.LogTime && (b.LogTime == nil || b.LogTime.NullN() > 0):
		return broke(timesRule, "a batch lacks log times that were asked for")
	case r.PublishTime && (b.PublishTime == nil || b.PublishTime.NullN() > 0):
		return broke(timesRule, "a batch lacks publish times that were asked for")
	case b.RowNumbers.NullN() > 0:
		return broke(rowNumbersRule, "a batch has null row numbers")
	}
	for _, row := range b.RowNumbers.Values() {
		if row < r.next || row == math.MaxUint64 {
			return broke(rowNumbersRule, "row %d comes after row %d", row, int64(r.next)-1)
		}
		r.next = row + 1
	}
	r.rows += uint64(b.Len())
	return nil
}
