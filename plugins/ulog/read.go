package ulog

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"sync"

	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
)

const (
	// The bounds on the bytes that a job reads. Less is not worth a goroutine and a batch,
	// and more would keep the first rows of a sparse topic waiting.
	minInput, maxInput = 64 << 10, 32 << 20
	// maxOutput bounds the bytes of batches that a job for many topics aims at.
	maxOutput = 8 << 20
)

// A pass is the state that the jobs of one read share. Its slices are by request.
type pass struct {
	*file
	reqs     []*sdk.Request
	wanted   []*topic
	programs []codec.Program
	workers  sync.Pool
}

// A segmentRead is a segment to load, and the rows that each request wants from it.
type segmentRead struct {
	segment    int
	selections []selection
}

// A selection is an extent, and the index of the request that wants it.
type selection struct {
	request int
	*extent
}

func (f *file) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	return f.ReadTopics(ctx, []*sdk.Request{req}, []sdk.Sink{out})
}

func (f *file) ReadTopics(ctx context.Context, reqs []*sdk.Request, outs []sdk.Sink) error {
	p := &pass{file: f, reqs: reqs}
	for _, req := range reqs {
		t, err := f.readable(req.Topic)
		if err != nil {
			return err
		}
		p.wanted, p.programs = append(p.wanted, t), append(p.programs, t.codec.Compile(req.Fields))
	}
	p.workers.New = func() any { return newWorker(p) }
	return sdk.InOrderTopics(ctx, reqs, outs, p.jobs())
}

// segmentReads yields the segments with a wanted row, and those with damage, which concerns every read.
func (p *pass) segmentReads() iter.Seq[segmentRead] {
	return func(yield func(segmentRead) bool) {
		passed := make([]int, len(p.wanted))
		for i := range p.segments {
			s := segmentRead{segment: i}
			for request, t := range p.wanted {
				if rest := t.extents[passed[request]:]; len(rest) > 0 && rest[0].segment == i {
					passed[request]++
					if rest[0].isWanted(p.reqs[request]) {
						s.selections = append(s.selections, selection{request, &rest[0]})
					}
				}
			}
			if (s.selections != nil || p.segments[i].damage != nil) && !yield(s) {
				return
			}
		}
	}
}

func (p *extent) isWanted(req *sdk.Request) bool {
	return (req.Window == nil || p.span.Overlaps(*req.Window)) && req.Rows.Overlaps(p.rows)
}

// jobs groups the segments so that each job gives about a batch for each topic. No job
// is larger than all before it, so that a read which stops early has loaded little.
func (p *pass) jobs() iter.Seq[sdk.TopicsJob] {
	workers := cmp.Or(max(0, p.reqs[0].Workers), runtime.GOMAXPROCS(0))
	maxIn := min(max(p.src.Size()/int64(2*workers), minInput), maxInput)
	batch := int64(p.reqs[0].BatchSize())
	maxOut := max(batch, min(batch*int64(len(p.reqs)), maxOutput))
	return func(yield func(sdk.TopicsJob) bool) {
		var group []segmentRead
		var in, out, before int64
		for s := range p.segmentReads() {
			moreIn, moreOut := p.cost(s)
			if group != nil && (in+moreIn > min(max(before, minInput), maxIn) || out+moreOut > maxOut) {
				if !yield(p.job(group)) {
					return
				}
				group, in, out, before = nil, 0, 0, before+in
			}
			group, in, out = append(group, s), in+moreIn, out+moreOut
		}
		if group != nil {
			yield(p.job(group))
		}
	}
}

// cost returns the bytes that s loads, and an upper estimate of the bytes that it produces.
func (p *pass) cost(s segmentRead) (in, out int64) {
	for _, selected := range s.selections {
		const timeAndRowBytes, eventBytes = 16, 64
		rowBytes := eventBytes
		if l := p.wanted[selected.request].layout; l != nil {
			rowBytes = l.used
		}
		out += int64(selected.rows.Len()) * int64(timeAndRowBytes+rowBytes)
	}
	return p.segments[s.segment].end - p.segments[s.segment].start, out
}

func (p *pass) job(segmentReads []segmentRead) sdk.TopicsJob {
	return func(ctx context.Context, outs []sdk.Sink) error {
		w := p.workers.Get().(*worker)
		for _, s := range segmentReads {
			if err := cmp.Or(context.Cause(ctx), w.decode(outs, s)); err != nil {
				// The rows before a failure are the same however jobs are cut.
				return cmp.Or(w.flush(outs), err)
			}
		}
		if err := w.flush(outs); err != nil {
			return err
		}
		p.workers.Put(w)
		return nil
	}
}
