package tf

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
)

// period is as long as tf2 keeps transforms by default.
const period = int64(10 * time.Second)

// nearTo returns the period of a row's time, and one on each side. It depends on the row alone,
// which is why no window, slice or batch changes a pose.
func nearTo(t int64) scan.Window {
	start := t - t%period
	if t%period < 0 {
		start = max(start, math.MinInt64+period) - period
	}
	return op.Reach{Before: uint64(period), After: uint64(2 * period)}.Around(scan.Window{Start: start, End: start})
}

// A Lookup gives the poses for an operator's rows.
//
// It reads the transforms beside the rows, and answers from those that were logged near each.
// Only if they give no pose, as for a slow edge or stamps on another clock, does it read all of
// the recording's.
type Lookup struct {
	ctx    context.Context
	env    op.Env
	topics Topics

	batch     op.Batch
	times     []int64
	recording *op.Recording
	store     *store
	// feeds add the moving transforms that were logged from start on.
	feeds    []*feed
	start    int64
	complete bool

	ignored ignored
	// missing counts the rows without a pose, and lastMissing keeps one from counting twice.
	missing, lastMissing int
	example              string
}

// A feed is a topic that has been added up to a log time.
type feed struct {
	topic   int
	stream  op.Stream
	reached int64
	ended   bool
}

// NewLookup is for an operator whose inputs are the topics.
func NewLookup(ctx context.Context, env op.Env, topics Topics) *Lookup {
	return &Lookup{ctx: ctx, env: env, topics: topics}
}

// Map is [op.Map] for a function that calls [Lookup.Pose] for the rows of its batch. When the
// stream ends or is closed, it warns of the rows that had none.
func (l *Lookup) Map(in op.Stream, change func(op.Batch) (arrow.RecordBatch, error)) op.Stream {
	return posed{l, op.Map(in, func(b op.Batch) (arrow.RecordBatch, error) {
		l.batch, l.times, l.lastMissing = b, b.Times(), -1
		return change(b)
	})}
}

type posed struct {
	lookup *Lookup
	op.Stream
}

func (p posed) Next() (op.Batch, error) {
	b, err := p.Stream.Next()
	if b.Rows == nil && err == nil {
		err = p.lookup.finish()
	}
	return b, err
}

// Close comes before the end under a limit, when it is too late to fail.
func (p posed) Close() { _ = p.lookup.finish() }

// Pose returns that of child in parent at a stamp, for a row of the batch. It is not found
// outside the times of an edge. Frames that never connect are an error.
func (l *Lookup) Pose(row int, parent, child string, stamp int64) (_ Pose, found bool, _ error) {
	if parent, child = frameName(parent), frameName(child); parent == child {
		return identity, true, nil
	}
	near := nearTo(l.times[row])
	for _, logged := range [...]scan.Window{near, allTime} {
		if err := l.load(logged); err != nil {
			return Pose{}, false, err
		}
		if pose, found, err := l.store.pose(parent, child, stamp, logged); found || err != nil {
			return pose, found, err
		}
	}
	// One recording of a fleet may have no transforms at all.
	if len(l.store.frames) > 0 && !l.store.everConnects(parent, child) {
		return Pose{}, false, l.unconnected(parent, child)
	}
	if l.missing == 0 {
		l.example = fmt.Sprintf("%q at the stamp %d in %s", parent+":"+child, stamp, l.batch.File)
	}
	if row != l.lastMissing {
		l.missing, l.lastMissing = l.missing+1, row
	}
	return Pose{}, false, nil
}

// load sees that the store has the static transforms, and the others that were logged within a window.
func (l *Lookup) load(logged scan.Window) error {
	switch {
	case l.store == nil || l.recording != l.batch.Recording:
		if err := l.begin(); err != nil {
			return err
		}
	case l.complete:
		return nil
	}
	if logged.Start < l.start {
		if err := l.addAll(false, scan.Window{Start: math.MinInt64, End: l.start - 1}); err != nil {
			return err
		}
		l.start = math.MinInt64
	}
	for _, f := range l.feeds {
		if err := l.advance(f, logged.End); err != nil {
			return err
		}
	}
	l.complete = logged == allTime
	return nil
}

func (l *Lookup) begin() error {
	l.endRecording()
	l.recording, l.store = l.batch.Recording, &store{ctx: l.ctx, env: l.env, ids: map[string]int32{}}
	l.start = nearTo(slices.Min(l.times)).Start
	for i, topic := range l.topics {
		if !isStatic(topic) {
			l.feeds = append(l.feeds, l.open(i, scan.Window{Start: l.start, End: math.MaxInt64}))
		}
	}
	return l.addAll(true, allTime)
}

// addAll adds what the static topics, or else the others, logged within a window.
func (l *Lookup) addAll(static bool, logged scan.Window) error {
	for i, topic := range l.topics {
		if isStatic(topic) != static {
			continue
		}
		f := l.open(i, logged)
		err := l.advance(f, math.MaxInt64)
		if f.stream.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lookup) open(topic int, logged scan.Window) *feed {
	return &feed{topic: topic, stream: l.env.Inputs[topic].Read(l.ctx, l.recording.Name, logged), reached: math.MinInt64}
}

// advance adds a topic's transforms until all that were logged up to a time are in.
func (l *Lookup) advance(f *feed, until int64) error {
	for !f.ended && f.reached <= until {
		b, err := f.stream.Next()
		if b.Rows == nil {
			f.ended = err == nil
			return err
		}
		topic := l.topics[f.topic]
		static := isStatic(topic)
		f.reached = b.Times()[b.Rows.NumRows()-1]
		err = eachTransform(topic, b.Rows, func(t transform) error {
			if !t.valid {
				l.ignored.add(t)
				return nil
			}
			return l.store.add(t, f.topic, static)
		})
		if b.Rows.Release(); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lookup) unconnected(parent, child string) error {
	const maxListed = 60
	names := slices.Sorted(maps.Keys(l.store.ids))
	list := strings.Join(names[:min(len(names), maxListed)], ", ")
	if len(names) > maxListed {
		list += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	return fault.New(fault.InvalidRequest, "no transforms in %s connect the frames %q and %q; the frames are %s, and `unspool tf` shows their tree",
		strings.Join(l.topics, " or "), parent, child, list).InFile(l.batch.File)
}

func (l *Lookup) endRecording() {
	for _, f := range l.feeds {
		f.stream.Close()
	}
	if l.store != nil && l.store.file != nil {
		_ = l.store.file.Close() // What it holds is no longer wanted.
	}
	l.store, l.feeds, l.complete = nil, nil, false
}

func (l *Lookup) finish() error {
	l.endRecording()
	warning, missing := l.ignored.warning, l.missing
	l.ignored, l.missing = ignored{}, 0
	if warning != nil {
		if err := l.env.Warn(warning); err != nil {
			return err
		}
	}
	if missing == 0 {
		return nil
	}
	rows := fmt.Sprintf("%d rows have", missing)
	if missing == 1 {
		rows = "1 row has"
	}
	return l.env.Warn(fault.New(fault.MissingPoses, "%s no pose, first %s: a pose is null outside the times of its transforms, which `unspool tf` shows", rows, l.example))
}
