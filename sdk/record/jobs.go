package record

import (
	"context"
	"slices"
	"sync"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A selection is what one request wants of a listed topic.
type selection struct {
	topic *topic
	req   *sdk.Request
	rows  scan.Mask
	// parts are the indexes of those that may have wanted rows.
	parts []int
	// codecs is a copy, since other reads may recover more of the topic's.
	codecs []codecFrom
	// sink is the index of the request.
	sink int
}

func newSelection(t *topic, req *sdk.Request, sink int) *selection {
	s := &selection{topic: t, req: req, sink: sink, rows: req.Rows.Intersect(scan.MaskOf(scan.Range{Start: t.firstRow, End: t.rows}))}
	for i, p := range t.parts {
		if s.rows.Overlaps(t.rowsOf(i)) && (req.Window == nil || req.Window.Overlaps(p.Span)) {
			s.parts = append(s.parts, i)
		}
	}
	return s
}

// rowsIn returns the topic's rows from the start of a job to the end of its last wanted part.
func (s *selection) rowsIn(j job) scan.Range {
	parts := s.topic.parts
	first, _ := slices.BinarySearchFunc(parts, j.first, func(p part, segment int) int { return p.Segment - segment })
	end, _ := slices.BinarySearchFunc(s.parts, j.end, func(i, segment int) int { return parts[i].Segment - segment })
	if end == 0 || s.parts[end-1] < first {
		return scan.Range{}
	}
	return scan.Range{Start: s.topic.rowsOf(first).Start, End: parts[s.parts[end-1]].End}
}

func (f *file) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	return f.ReadTopics(ctx, []*sdk.Request{req}, []sdk.Sink{out})
}

func (f *file) ReadTopics(ctx context.Context, reqs []*sdk.Request, outs []sdk.Sink) error {
	r := &read{file: f}
	if err := f.withListing(ctx, func(found *listing) error { return r.plan(ctx, found, reqs) }); err != nil {
		return err
	}
	if err := r.run(ctx, reqs, outs); err != nil || r.found.damage == nil {
		return err
	}
	for _, out := range outs {
		if err := out.Warn(r.found.damage); err != nil {
			return err
		}
	}
	return nil
}

// A read is one call of ReadTopics.
type read struct {
	file       *file
	found      *listing
	selections []*selection

	mu   sync.Mutex
	idle []*worker
}

func (r *read) plan(ctx context.Context, found *listing, reqs []*sdk.Request) error {
	r.found = found
	for i, req := range reqs {
		t, err := found.topic(req.Topic)
		if err != nil {
			return err
		}
		if err := t.describe().Err; err != nil && !req.Payloads {
			return err
		}
		if s := newSelection(t, req, i); len(s.parts) > 0 {
			r.selections = append(r.selections, s)
		}
	}
	if err := r.file.recoverCodecs(ctx, found, r.selections); err != nil {
		return err
	}
	for _, s := range r.selections {
		s.codecs = slices.Clone(s.topic.codecs)
	}
	return nil
}

// A job is one pass over the segments from first to just before end.
type job struct{ first, end int }

const (
	// Jobs start small, since a consumer may leave after a few rows, and grow, since each
	// ends the batches of all of its topics.
	minJobBytes      = 1 << 20
	maxJobBytes      = 4 << 20
	jobBytesPerTopic = 32 << 10
	// Reading on over a gap of this size is cheaper than starting again behind it.
	maxGapBytes = 64 << 10
)

// jobs covers the wanted segments. For one worker, only gaps part them.
func (r *read) jobs(parallel bool) (jobs []job) {
	wanted := make([]bool, len(r.found.points))
	for _, s := range r.selections {
		for _, i := range s.parts {
			wanted[s.topic.parts[i].Segment] = true
		}
	}
	largest := max(maxJobBytes, jobBytesPerTopic*int64(len(r.selections)))
	var jobStart, jobEnd, planned int64
	for segment, isWanted := range wanted {
		if !isWanted {
			continue
		}
		start, end := r.found.bytesOf(segment)
		isFull := parallel && jobEnd-jobStart >= min(max(minJobBytes, planned/8), largest)
		if len(jobs) == 0 || isFull || start-jobEnd > maxGapBytes {
			jobs, jobStart = append(jobs, job{first: segment}), start
		}
		jobs[len(jobs)-1].end, jobEnd, planned = segment+1, end, planned+end-start
	}
	return jobs
}

func (r *read) run(ctx context.Context, reqs []*sdk.Request, outs []sdk.Sink) error {
	parallel := reqs[0].Workers != 1
	jobs := r.jobs(parallel)
	if parallel && len(jobs) > 1 {
		return sdk.InOrderTopics(ctx, reqs, outs, func(yield func(sdk.TopicsJob) bool) {
			for _, j := range jobs {
				if !yield(func(ctx context.Context, outs []sdk.Sink) error { return r.do(ctx, j, outs) }) {
					return
				}
			}
		})
	}
	for _, j := range jobs {
		if err := r.do(ctx, j, outs); err != nil {
			return err
		}
	}
	return nil
}

// A worker has the buffers and writers that one job after another uses.
type worker struct {
	buffer buffer
	// readings are by selection, and nil until a job has rows of it.
	readings []*reading
}

func (r *read) takeWorker() *worker {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.idle) == 0 {
		return &worker{readings: make([]*reading, len(r.selections))}
	}
	w := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	return w
}

func (r *read) do(ctx context.Context, j job, outs []sdk.Sink) error {
	w := r.takeWorker()
	log := r.file.newLog(ctx, r.found.points[j.first])
	log.reuse(w.buffer)
	log.end, log.readings = r.found.end, map[string]*reading{}
	if j.end < len(r.found.points) {
		log.stop = r.found.points[j.end].offset
	}
	var readings []*reading
	for i, s := range r.selections {
		rows := s.rowsIn(j)
		if rows.Len() == 0 {
			continue
		}
		if w.readings[i] == nil {
			w.readings[i] = newReading(s)
		}
		w.readings[i].begin(log, rows, cancelableSink{outs[s.sink], ctx})
		readings = append(readings, w.readings[i])
	}
	if err := log.feed(readings); err != nil {
		return err
	}
	w.buffer = log.buffer
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, w)
	return nil
}
