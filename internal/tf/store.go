package tf

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/timeline"
)

const (
	pageSamples = 512
	sampleBytes = int(unsafe.Sizeof(sample{}))
	// maxHeldBytes bounds the full pages in memory. Later ones go to a spill file.
	maxHeldBytes = 512 << 10
	maxFrames    = 100_000
)

var allTime = scan.Window{Start: math.MinInt64, End: math.MaxInt64}

// A sample is a frame's pose in its parent. It has no pointers, so that it spills as it is.
type sample struct {
	stamp, logged int64
	parent, topic int32
	pose          Pose
}

// A page is some samples of one frame, in memory or else at an offset of the spill file.
type page struct {
	stamps, logged scan.Window
	samples        []sample
	offset         int64
}

// A view is a frame's samples for the times within covers, sorted by stamp, with one for each.
type view struct {
	valid   bool
	covers  scan.Window
	samples []sample
}

type frame struct {
	name   string
	static *sample
	pages  []page
	// spare is the room for its next page.
	spare []sample
	// near is chosen by log time, and around by stamp.
	near, around view
	// group leads to one frame of all that are ever connected to this one.
	group int32
	// walk numbers the last walk that came by, and reached is the pose of its start in this frame.
	walk    uint64
	reached Pose
}

// A store has the transforms that have been read of one recording.
type store struct {
	ctx    context.Context
	env    op.Env
	ids    map[string]int32
	frames []*frame
	walks  uint64

	held    int
	file    timeline.File
	spilled int64
	scratch []sample
}

func tooManyFrames() error {
	return fault.New(fault.LimitExceeded, "the transforms name more than %d frames; leave out the topic that invents them, with --tf-topics", maxFrames)
}

func (s *store) id(name string) int32 {
	id, known := s.ids[name]
	if !known {
		id, name = int32(len(s.frames)), strings.Clone(name)
		s.ids[name], s.frames = id, append(s.frames, &frame{name: name, group: id})
	}
	return id
}

func (s *store) groupOf(id int32) int32 {
	for f := s.frames[id]; f.group != id; f = s.frames[id] {
		f.group = s.frames[f.group].group
		id = f.group
	}
	return id
}

func (s *store) add(t transform, topic int, static bool) error {
	parent, child := s.id(t.parent), s.id(t.child)
	if len(s.frames) > maxFrames {
		return tooManyFrames()
	}
	s.frames[s.groupOf(child)].group = s.groupOf(parent)
	f, next := s.frames[child], sample{t.stamp, t.logged, parent, int32(topic), t.pose}
	if static {
		if f.static == nil {
			f.static = new(next)
		} else if next.logged >= f.static.logged {
			*f.static = next
		}
		return nil
	}
	if n := len(f.pages); n == 0 || f.pages[n-1].isFull() {
		f.pages = append(f.pages, page{stamps: scan.Window{Start: t.stamp, End: t.stamp}, logged: scan.Window{Start: t.logged, End: t.logged}, samples: f.spare})
	}
	p := &f.pages[len(f.pages)-1]
	p.samples, p.stamps, p.logged = append(p.samples, next), widen(p.stamps, t.stamp), widen(p.logged, t.logged)
	if p.isFull() {
		return s.putAway(f, p)
	}
	return nil
}

func (p *page) isFull() bool { return p.samples == nil || len(p.samples) == pageSamples }

func widen(w scan.Window, t int64) scan.Window { return w.Hull(scan.Window{Start: t, End: t}) }

func bytesOf(samples []sample) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(samples))), len(samples)*sampleBytes) //nolint:gosec // A sample is plain numbers.
}

// putAway spills a full page, unless there is room for it.
func (s *store) putAway(f *frame, p *page) (err error) {
	data := bytesOf(p.samples)
	if int64(s.held+len(data)) <= min(s.env.Memory, maxHeldBytes) {
		s.held, f.spare = s.held+len(data), make([]sample, 0, pageSamples)
		return nil
	}
	if s.file == nil {
		if s.file, err = s.env.NewSpillFile(s.ctx); err != nil {
			s.file = nil
			return fault.From(err, fault.StorageError)
		}
	}
	if _, err := s.file.Write(data); err != nil {
		return fault.From(err, fault.StorageError)
	}
	f.spare, p.samples, p.offset = p.samples[:0], nil, s.spilled
	s.spilled += int64(len(data))
	return nil
}

// samplesOf returns a slice that lasts until the next call.
func (s *store) samplesOf(p *page) ([]sample, error) {
	if p.samples != nil {
		return p.samples, nil
	}
	s.scratch = slices.Grow(s.scratch[:0], pageSamples)[:pageSamples]
	if n, err := s.file.ReadAt(bytesOf(s.scratch), p.offset); n < pageSamples*sampleBytes {
		return nil, fault.From(err, fault.StorageError)
	}
	return s.scratch, nil
}

// fill puts in v the samples within both windows. Of two with one stamp the first logged stays, as in tf2.
func (s *store) fill(v *view, f *frame, stamps, logged scan.Window) error {
	v.valid, v.samples = false, v.samples[:0]
	for i := range f.pages {
		p := &f.pages[i]
		if !p.stamps.Overlaps(stamps) || !p.logged.Overlaps(logged) {
			continue
		}
		samples, err := s.samplesOf(p)
		if err != nil {
			return err
		}
		for _, one := range samples {
			if stamps.Contains(one.stamp) && logged.Contains(one.logged) {
				v.samples = append(v.samples, one)
			}
		}
	}
	slices.SortStableFunc(v.samples, func(a, b sample) int {
		return cmp.Or(cmp.Compare(a.stamp, b.stamp), cmp.Compare(a.logged, b.logged), cmp.Compare(a.topic, b.topic))
	})
	v.valid, v.samples = true, slices.CompactFunc(v.samples, func(a, b sample) bool { return a.stamp == b.stamp })
	return nil
}

// samplesFor returns a frame's samples that were logged within a window, all of which must have
// been added. For all time, it returns only some on each side of the stamp.
func (s *store) samplesFor(f *frame, stamp int64, logged scan.Window) (_ []sample, err error) {
	if logged != allTime {
		if !f.near.valid || f.near.covers != logged {
			f.near.covers, err = logged, s.fill(&f.near, f, allTime, logged)
		}
		return f.near.samples, err
	}
	if !f.around.valid || !f.around.covers.Contains(stamp) {
		// A page starts at a sample's stamp, so the neighbours lie between the two nearest starts.
		stamps := allTime
		for i := range f.pages {
			if start := f.pages[i].stamps.Start; start <= stamp {
				stamps.Start = max(stamps.Start, start)
			} else {
				stamps.End = min(stamps.End, start)
			}
		}
		f.around.covers, err = stamps, s.fill(&f.around, f, stamps, allTime)
	}
	return f.around.samples, err
}
