package frames

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
)

// WriteMovie writes the frames in time order as an MP4 file, and returns how many.
func (j Job) WriteMovie(ctx context.Context, path string) (int, error) {
	out, err := newEncoder(ctx, path, j.AtExit)
	if err != nil {
		return 0, err
	}
	defer out.abort()
	j.Query.Order = core.TimeOrder
	m := movie{out: out}
	for f, err := range j.read(ctx, j.Query) {
		if err == nil && m.extension == "" {
			err = m.begin(ctx, j, f)
		}
		if err == nil {
			err = m.add(f)
		}
		if err != nil {
			return 0, err
		}
	}
	switch {
	case m.written == 0 && m.leftOut > 0:
		return 0, fault.New(fault.InvalidRequest, "none of the %d frames follows a keyframe, so none can be played; select a longer window", m.leftOut)
	case m.written == 0:
		return 0, fault.New(fault.InvalidRequest, "the selection has no frames, and a movie needs one; see the topic's times with unspool topics")
	case m.leftOut > 0:
		warning := fault.New(fault.TruncatedFile, "%d frames are left out, since they build on frames that the log or the selection lacks", m.leftOut)
		if j.Options.OnDamage == core.FailOnDamage {
			return 0, warning
		}
		j.Options.OnWarning(warning)
	}
	return m.written, out.commit()
}

// A movie passes on the frames that can be played.
type movie struct {
	out              *encoder
	extension        string
	written, leftOut int

	// The rest is for video, in which a frame builds on those since the last keyframe.
	parameters []byte
	playing    bool
	last       frame
}

func (m *movie) begin(ctx context.Context, j Job, first frame) error {
	m.extension = strings.Clone(first.extension)
	if c := first.codec(); c == "" || c.HasKeyframe(first.data) && c.HasParameters(first.data) {
		return nil
	}
	// The selection's own read reports what is wrong within it.
	j.Options.OnWarning = func(*fault.Error) {}
	start, found, err := m.findKeyframe(ctx, j, first)
	if !found || err != nil {
		return err
	}
	for f, err := range j.read(ctx, j.between(start, first.time)) {
		if err != nil {
			return err
		}
		if f.time == first.time && f.row == first.row {
			break
		}
		if err := m.add(f); err != nil {
			return err
		}
	}
	m.leftOut = 0
	return nil
}

// findKeyframe looks ever further back for the time of the last keyframe up to first, and for
// parameter sets, which some writers send only once.
func (m *movie) findKeyframe(ctx context.Context, j Job, first frame) (start int64, found bool, _ error) {
	for _, reach := range []time.Duration{2 * time.Second, 30 * time.Second, math.MaxInt64} {
		from := max(first.time, math.MinInt64+int64(reach)) - int64(reach)
		for f, err := range j.read(ctx, j.between(from, first.time)) {
			if err != nil {
				return 0, false, err
			}
			if m.noteParameters(f); f.codec().HasKeyframe(f.data) {
				start, found = f.time, true
			}
			if f.time == first.time && f.row == first.row {
				break
			}
		}
		if found && m.parameters != nil {
			break
		}
	}
	return start, found, nil
}

// between selects every frame of a window, on the job's clock.
func (j Job) between(start, end int64) catalog.Query {
	q := j.Query
	return catalog.Query{
		Topic: q.Topic, Time: q.Time, TimeUnit: q.TimeUnit, TimeOffset: q.TimeOffset, SchemaMode: q.SchemaMode, Order: q.Order,
		Start: &catalog.Instant{Nanos: start}, End: &catalog.Instant{Nanos: end},
	}
}

func (m *movie) noteParameters(f frame) bool {
	parameters := f.codec().Parameters(f.data)
	if parameters != nil {
		m.parameters = bytes.Clone(parameters)
	}
	return parameters != nil
}

func (m *movie) add(f frame) error {
	if f.extension != m.extension {
		return fault.New(fault.InvalidRequest, "the frames change from %s to %s at %d, and a movie has one kind; end it before that with --end", m.extension, f.extension, f.time)
	}
	if c := f.codec(); c != "" {
		hasParameters := m.noteParameters(f)
		if m.playing, m.last = m.playing && f.follows(m.last), (frame{row: f.row, time: f.time}); !m.playing {
			if m.parameters == nil || !c.HasKeyframe(f.data) {
				m.leftOut++
				return nil
			}
			if m.playing = true; !hasParameters {
				f.data = slices.Concat(m.parameters, f.data)
			}
		}
	}
	m.written++
	return m.out.write(f)
}

// follows reports whether no message lies between the two. A recorder that starts its next
// file counts from 0 again.
func (f frame) follows(last frame) bool {
	return f.row == last.row+1 || f.row == 0 && f.time-last.time < int64(2*time.Second)
}
