package convert

import (
	"context"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// A piece is a part of a track that is to be written.
type piece struct {
	*track
	window scan.Window
	// rows is nil for all.
	rows []uint64
}

// piecesWithin returns a piece for each track that may have rows in the window.
func piecesWithin(tracks []*track, window scan.Window) (pieces []piece) {
	for _, t := range tracks {
		if t.overlaps(window) {
			pieces = append(pieces, piece{track: t, window: window})
		}
	}
	return pieces
}

func (t *track) isStaticTransforms() bool { return path.Base(t.Name) == "tf_static" }

// leadIn returns what a player needs from before the window.
func (c *conversion) leadIn(ctx context.Context, tracks []*track, window scan.Window) (pieces []piece, _ error) {
	if window.Start == math.MinInt64 {
		return nil, nil
	}
	topics := map[string][]*track{}
	for _, t := range tracks {
		topics[t.Name] = append(topics[t.Name], t)
	}
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		own, err := c.leadInOfTopic(ctx, topics[name], window)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, own...)
	}
	return pieces, nil
}

func (c *conversion) leadInOfTopic(ctx context.Context, tracks []*track, window scan.Window) (_ []piece, err error) {
	from := int64(math.MinInt64)
	if !tracks[0].isStaticTransforms() {
		if from, err = c.keyframeFor(ctx, tracks, window); err != nil {
			return nil, err
		}
	}
	if from < window.Start {
		return piecesWithin(tracks, scan.Window{Start: from, End: window.Start - 1}), nil
	}
	return c.latchedBefore(ctx, tracks, window.Start)
}

// leadOut returns the static transforms that follow the window, since they hold for all time.
func leadOut(tracks []*track, window scan.Window) []piece {
	if window.End == math.MaxInt64 {
		return nil
	}
	static := slices.DeleteFunc(slices.Clone(tracks), func(t *track) bool { return !t.isStaticTransforms() })
	return piecesWithin(static, scan.Window{Start: window.End + 1, End: math.MaxInt64})
}

// transientLocal is the durability as ROS 2 writes it: a name, or its number in the middleware's interface.
var transientLocal = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`durability:\s*"?(1|transient_local)\b`) })

// isLatched reports whether a publisher offers its last message to late subscribers.
func isLatched(channel sdk.Channel) bool {
	profiles := channel.Metadata["offered_qos_profiles"]
	if profiles == "" {
		return channel.Metadata["latching"] == "1"
	}
	return transientLocal().MatchString(profiles)
}

// latchedBefore finds the last message before start on each latched channel of a topic.
func (c *conversion) latchedBefore(ctx context.Context, tracks []*track, start int64) ([]piece, error) {
	type message struct {
		track *track
		row   uint64
		time  int64
	}
	latched, last := map[*channel]bool{}, map[*channel]message{}
	tracks = slices.DeleteFunc(slices.Clone(tracks), func(t *track) bool {
		return !t.copied || !slices.ContainsFunc(t.Channels, isLatched) || !t.overlaps(scan.Window{Start: math.MinInt64, End: start - 1})
	})
	for _, t := range tracks {
		for _, stored := range t.Channels {
			if isLatched(stored) {
				latched[t.channels[stored.ID]] = true
			}
		}
	}
	err := lookBack(tracks, start, math.MinInt64, func(t *track, window scan.Window) error {
		return c.scan(ctx, t.plan(window, wire.ChannelColumn), payloadOpener{c.Registry}, func(batch arrow.RecordBatch) {
			rows, times, ids := batch.Column(0).(*array.Uint64), batch.Column(1).(*array.Int64), batch.Column(firstField).(*array.Uint32)
			for i := range rows.Len() {
				to := t.channels[ids.Value(i)]
				if known, found := last[to]; latched[to] && (!found || times.Value(i) >= known.time) {
					last[to] = message{t, rows.Value(i), times.Value(i)}
				}
			}
		})
	}, func() bool { return len(last) == len(latched) })

	rows := map[*track][]uint64{}
	for _, m := range last {
		rows[m.track] = append(rows[m.track], m.row)
	}
	var pieces []piece
	for _, t := range tracks {
		if slices.Sort(rows[t]); rows[t] != nil {
			pieces = append(pieces, piece{t, scan.Window{Start: math.MinInt64, End: start - 1}, rows[t]})
		}
	}
	return pieces, err
}

// lookBack visits ever longer windows, from just before start back to earliest, until done.
// What is near is so found without reading the whole past.
func lookBack(tracks []*track, start, earliest int64, visit func(*track, scan.Window) error, done func() bool) error {
	const growth = 4
	for length := int64(time.Second); start > earliest && !done(); length = min(length, math.MaxInt64/growth) * growth {
		window := scan.Window{Start: max(earliest, addClamped(start, -length)), End: start - 1}
		for _, t := range tracks {
			if !t.overlaps(window) {
				continue
			}
			if err := visit(t, window); err != nil {
				return err
			}
		}
		start = window.Start
	}
	return nil
}

// scan shows each batch of a plan to visit.
func (c *conversion) scan(ctx context.Context, plan *core.Plan, opener core.FileDecoderOpener, visit func(arrow.RecordBatch)) error {
	result, err := core.Execute(ctx, plan, opener, c.Options)
	if err != nil {
		return err
	}
	for batch, err := range result.Batches() {
		if err != nil {
			return err
		}
		visit(batch)
		batch.Release()
	}
	return nil
}

func addClamped(a, b int64) int64 {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}
