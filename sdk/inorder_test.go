package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A funcSink hands each batch or warning to a function, and releases the batches.
type funcSink struct {
	credit int64
	take   func(scan.Batch, *fault.Error) error
}

func (s *funcSink) Credit() int64                   { return s.credit }
func (s *funcSink) Warn(warning *fault.Error) error { return s.take(scan.Batch{}, warning) }

func (s *funcSink) Write(batch scan.Batch) error {
	defer batch.Release()
	return s.take(batch, nil)
}

// batchAt returns a batch of one row and about a kilobyte.
func batchAt(mem memory.Allocator, row int) scan.Batch {
	dtype := &arrow.FixedSizeBinaryType{ByteWidth: 1024}
	b := array.NewRecordBuilder(mem, arrow.NewSchema([]arrow.Field{{Name: "data", Type: dtype}}, nil))
	defer b.Release()
	b.Field(0).AppendEmptyValue()
	return scan.Batch{Values: b.NewRecordBatch(), FirstRow: uint64(row)}
}

func ExampleInOrder() {
	jobs := func(yield func(sdk.Job) bool) {
		for chunk := range 3 {
			decode := func(_ context.Context, out sdk.Sink) error {
				return out.Write(batchAt(memory.DefaultAllocator, chunk))
			}
			if !yield(decode) {
				return
			}
		}
	}
	out := &funcSink{credit: 1 << 20, take: func(batch scan.Batch, _ *fault.Error) error {
		fmt.Println("row", batch.FirstRow)
		return nil
	}}
	fmt.Println(sdk.InOrder(context.Background(), &sdk.Request{}, out, jobs))
	// Output:
	// row 0
	// row 1
	// row 2
	// <nil>
}

// inBubble runs test on a fake clock. It fails if test deadlocks, or leaves a
// goroutine or a batch behind.
func inBubble(t *testing.T, test func(t *testing.T, mem memory.Allocator)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
		test(t, mem)
		mem.AssertSize(t, 0)
	})
}

// A jobScript is a number of jobs that give numbered results, up to a mishap.
type jobScript struct {
	ends     []int // of each job's results
	mishap   string
	mishapAt int // the first result that must not arrive
	mem      memory.Allocator

	running, maxRunning atomic.Int64
}

func (s *jobScript) jobs(yield func(sdk.Job) bool) {
	from := 0
	for _, to := range s.ends {
		if s.mishap == "sequence panics" && from >= s.mishapAt {
			break
		}
		if !yield(s.job(from, to)) {
			return
		}
		from = to
	}
	if s.mishap == "sequence panics" {
		panic("in the sequence")
	}
}

func (s *jobScript) job(from, to int) sdk.Job {
	return func(_ context.Context, out sdk.Sink) (err error) {
		if running := s.running.Add(1); running > s.maxRunning.Load() {
			s.maxRunning.Store(running)
		}
		defer s.running.Add(-1)
		for i := from; i < to && err == nil; i++ {
			time.Sleep(time.Duration(i * 7919 % 13))
			switch {
			case s.mishap == "job fails" && i == s.mishapAt:
				return io.ErrUnexpectedEOF
			case s.mishap == "job fails" && i > s.mishapAt+3:
				return errors.New("a later failure, which may happen sooner")
			case s.mishap == "job panics" && i == s.mishapAt:
				panic("in a job")
			case i%5 == 0:
				err = out.Warn(fault.New(fault.CorruptFile, "damage").AtRow(uint64(i)))
			default:
				err = out.Write(batchAt(s.mem, i))
			}
		}
		return err
	}
}

func TestInOrderActsAsIfJobsRanInTurn(t *testing.T) {
	for mishap, want := range map[string]error{
		"none": nil, "job fails": io.ErrUnexpectedEOF, "job panics": fault.PluginCrashed,
		"sequence panics": fault.PluginCrashed, "sink fails": io.ErrClosedPipe, "canceled": io.ErrNoProgress,
	} {
		for seed := range uint64(50) {
			inBubble(t, func(t *testing.T, mem memory.Allocator) { //nolint:thelper // It is the test.
				r := rand.New(rand.NewPCG(seed, 1))
				s := &jobScript{ends: []int{1 + r.IntN(5)}, mishap: mishap, mem: mem}
				for i := range r.IntN(20) {
					s.ends = append(s.ends, s.ends[i]+r.IntN(6))
				}
				switch total := s.ends[len(s.ends)-1]; mishap {
				case "none":
					s.mishapAt = total
				case "sequence panics":
					s.mishapAt = s.ends[r.IntN(len(s.ends))]
				default:
					s.mishapAt = r.IntN(total)
				}
				workers := 1 + r.IntN(5)
				got, err := s.run(t.Context(), r, workers)
				if !errors.Is(err, want) || got != s.mishapAt || s.running.Load() != 0 || s.maxRunning.Load() > int64(workers) {
					t.Fatalf("%s, seed %d: got %d results and %v, want %d and %v; %d jobs ran on %d workers and %d still do",
						mishap, seed, got, err, s.mishapAt, want, s.maxRunning.Load(), workers, s.running.Load())
				}
			})
		}
	}
}

// run returns how many results arrive, at a sink whose pace and credit vary.
func (s *jobScript) run(ctx context.Context, r *rand.Rand, workers int) (arrived int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := &funcSink{credit: r.Int64N(2) * 8000}
	out.take = func(batch scan.Batch, warning *fault.Error) error {
		time.Sleep(time.Duration(r.IntN(8)))
		out.credit = r.Int64N(3) * 8000
		if warning != nil {
			batch.FirstRow = *warning.RowNumber
		}
		switch {
		case batch.FirstRow != uint64(arrived):
			return fmt.Errorf("result %d came in place of %d", batch.FirstRow, arrived)
		case s.mishap == "sink fails" && arrived == s.mishapAt:
			return io.ErrClosedPipe
		case s.mishap == "canceled" && arrived == s.mishapAt && ctx.Err() == nil:
			cancel(io.ErrNoProgress)
		default:
			arrived++
		}
		return nil
	}
	err = sdk.InOrder(ctx, &sdk.Request{Workers: workers}, out, s.jobs)
	return arrived, err
}

func endlessly(job sdk.Job) iter.Seq[sdk.Job] {
	return func(yield func(sdk.Job) bool) {
		for yield(job) {
			continue
		}
	}
}

func TestInOrderDecodesAheadWithinCredit(t *testing.T) {
	const workers = 4
	for _, batches := range []int64{0, 1, 20} {
		inBubble(t, func(t *testing.T, mem memory.Allocator) { //nolint:thelper // It is the test.
			var decoded atomic.Int64
			job := func(_ context.Context, out sdk.Sink) (err error) {
				for i := 0; i < 100 && err == nil; i++ {
					decoded.Add(1)
					err = out.Write(batchAt(mem, i))
				}
				return err
			}
			stalled := &funcSink{credit: batches * 1024, take: func(scan.Batch, *fault.Error) error {
				synctest.Wait()
				return io.ErrClosedPipe
			}}
			err := sdk.InOrder(t.Context(), &sdk.Request{Workers: workers}, stalled, endlessly(job))
			// Each worker learns that the credit is spent by writing one batch too many.
			if n := decoded.Load(); !errors.Is(err, io.ErrClosedPipe) || n < batches || n > batches+workers+1 {
				t.Errorf("with credit for %d batches: decoded %d, then %v", batches, n, err)
			}
		})
	}
}

func TestInOrderUsesItsWorkersUntilCanceled(t *testing.T) {
	inBubble(t, func(t *testing.T, _ memory.Allocator) { //nolint:thelper // It is the test.
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		var started atomic.Int64
		err := sdk.InOrder(ctx, &sdk.Request{Workers: 3}, &funcSink{credit: 1}, endlessly(func(ctx context.Context, _ sdk.Sink) error {
			// The first job runs alone, until it shows how large its results are.
			if started.Add(1) > 1 {
				<-ctx.Done()
			}
			return nil
		}))
		if !errors.Is(err, context.DeadlineExceeded) || started.Load() != 1+3 {
			t.Errorf("started %d jobs, then %v", started.Load(), err)
		}
	})
}

func TestInOrderWithoutJobs(t *testing.T) {
	if err := sdk.InOrder(t.Context(), &sdk.Request{}, &funcSink{}, slices.Values([]sdk.Job{})); err != nil {
		t.Error(err)
	}
}
