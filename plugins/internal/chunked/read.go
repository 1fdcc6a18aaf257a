package chunked

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
)

// The bounds on a job, in bytes of chunks. Less is not worth a goroutine and a
// batch, and more would keep the first rows of a sparse topic waiting.
const (
	minWork = 64 << 10
	maxWork = 64 << 20
)

// maxOutput bounds the bytes of batches that a job for many topics aims at.
const maxOutput = 8 << 20

// A read is the state that the jobs of one pass share. Its slices are by topic.
type read struct {
	file     *file
	topics   []*topic
	reqs     []*sdk.Request
	programs []func() []codec.Program // by variant
	// output is how many bytes of batches a job aims at.
	output int
	// sparse is nil if all chunks are read whole.
	sparse *container.SparseReader
	wants  map[uint32]container.Want

	// The input and output of finished jobs, from which the next ones are sized.
	rowsIn, bytesOut atomic.Int64

	mu   sync.Mutex
	idle []*worker
}

func (f *file) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	return f.ReadTopics(ctx, []*sdk.Request{req}, []sdk.Sink{out})
}

func (f *file) ReadTopics(ctx context.Context, reqs []*sdk.Request, outs []sdk.Sink) error {
	r := &read{file: f, reqs: reqs}
	for _, req := range reqs {
		t, err := f.readable(ctx, req.Topic, req.Payloads)
		if err != nil {
			return err
		}
		r.topics = append(r.topics, t)
		r.programs = append(r.programs, sync.OnceValue(func() []codec.Program { return compile(t.variants, req.Fields) }))
		r.output = max(req.BatchSize(), min(r.output+req.BatchSize(), maxOutput))
	}
	if err := checkDisjoint(r.topics); err != nil {
		return err
	}
	chunkReads := slices.Collect(f.chunkReads(r.topics, reqs))
	if len(chunkReads) == 0 {
		return context.Cause(ctx)
	}
	if err := r.planSparse(ctx, chunkReads); err != nil {
		return err
	}
	return sdk.InOrderTopics(ctx, reqs, outs, r.jobs(chunkReads))
}

// compile returns programs that all fill the same columns.
func compile(variants []*variant, fields fieldpath.Selection) []codec.Program {
	programs := make([]codec.Program, len(variants))
	for i, v := range variants {
		programs[i] = v.codec.Compile(fields)
	}
	for _, p := range programs[1:] {
		if !column.EqualSchemas(p.Schema(), programs[0].Schema()) { // A codec may give more than is selected.
			for i, v := range variants {
				programs[i] = v.codec.Compile(fieldpath.Selection{})
			}
			break
		}
	}
	return programs
}

// jobs groups the chunks so that each job gives about one batch, and so that even a
// small file has work for every worker.
func (r *read) jobs(chunkReads []chunkRead) iter.Seq[sdk.TopicsJob] {
	var work int64
	for _, p := range chunkReads {
		work += p.work()
	}
	workPerJob := min(work/int64(2*max(1, cmp.Or(r.reqs[0].Workers, runtime.GOMAXPROCS(0)))), maxWork)
	return func(yield func(sdk.TopicsJob) bool) {
		for rest := chunkReads; len(rest) > 0; {
			own := rest[:r.jobLength(rest, workPerJob)]
			rest = rest[len(own):]
			if !yield(func(ctx context.Context, outs []sdk.Sink) error { return r.run(ctx, outs, own) }) {
				return
			}
		}
	}
}

// jobLength returns how many chunks the next job takes. An index does not say how
// large a topic's rows are, so jobs stay small until the first ones have shown it.
func (r *read) jobLength(chunkReads []chunkRead, workPerJob int64) int {
	var rowBytes float64
	if rows := r.rowsIn.Load(); rows > 0 {
		rowBytes = float64(r.bytesOut.Load()) / float64(rows)
	} else {
		workPerJob = 0
	}
	var work int64
	var output float64
	for i, p := range chunkReads {
		more := rowBytes * float64(p.rows())
		if i > 0 && (work >= max(workPerJob, minWork) || output+more/2 > float64(r.output)) {
			return i
		}
		work, output = work+p.work(), output+more
	}
	return len(chunkReads)
}

func (r *read) run(ctx context.Context, outs []sdk.Sink, chunkReads []chunkRead) error {
	w := r.takeWorker()
	var bytes int64
	measured := make([]sdk.Sink, len(outs))
	for i, out := range outs {
		measured[i] = measuringSink{out, &bytes}
	}
	fetcher := r.newFetcher(ctx, chunkReads)
	defer fetcher.close()
	var rows uint64
	for _, p := range chunkReads {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := w.decode(measured, p, fetcher.load); err != nil {
			// The rows before a failure are the same however jobs are cut.
			return cmp.Or(w.flush(outs), err)
		}
		rows += p.rows()
	}
	if err := w.flush(measured); err != nil {
		return err
	}
	r.bytesOut.Add(bytes)
	r.rowsIn.Add(int64(rows))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, w)
	return nil
}

func (r *read) takeWorker() *worker {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.idle) - 1; last >= 0 {
		w := r.idle[last]
		r.idle = r.idle[:last]
		return w
	}
	return &worker{gatherer: newGatherer(r.file, r.topics), read: r, topics: make([]*topicWorker, len(r.topics))}
}

// A measuringSink counts the bytes of batches.
type measuringSink struct {
	sdk.Sink
	bytes *int64
}

func (s measuringSink) Write(batch scan.Batch) error {
	*s.bytes += column.BatchSize(batch.Values) + 16*int64(batch.Len())
	return s.Sink.Write(batch)
}
