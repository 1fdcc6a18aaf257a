package convert

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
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

// pieces returns what to write of a topic: what a player needs from before the window, and the rest.
func (c *conversion) pieces(ctx context.Context, tracks []*track, window scan.Window) (leadIn, rest []piece, err error) {
	start := window.Start
	switch name := tracks[0].Name; {
	case name == "tf_static" || strings.HasSuffix(name, "/tf_static"):
		window = scan.Window{Start: math.MinInt64, End: math.MaxInt64}
	case start == math.MinInt64:
	case slices.ContainsFunc(tracks, (*track).mayBeVideo):
		if window.Start, err = c.keyframeFor(ctx, tracks, window); err != nil {
			return nil, nil, err
		}
	}
	if window.Start == start && start > math.MinInt64 {
		leadIn, err = c.latchedBefore(ctx, tracks, start)
	}
	for _, t := range tracks {
		if window.Start < start && t.overlaps(scan.Window{Start: window.Start, End: start - 1}) {
			leadIn = append(leadIn, piece{track: t, window: scan.Window{Start: window.Start, End: start - 1}})
		}
		if own := (scan.Window{Start: start, End: window.End}); t.overlaps(own) {
			rest = append(rest, piece{track: t, window: own})
		}
	}
	return leadIn, rest, err
}

// isLatched reports whether a publisher offers its last message to late subscribers. ROS 2
// writes the durability as a name, or as its number in the middleware's interface.
func isLatched(channel sdk.Channel) bool {
	profiles := channel.Metadata["offered_qos_profiles"]
	if profiles == "" {
		return channel.Metadata["latching"] == "1"
	}
	return regexp.MustCompile(`durability:\s*"?(1|transient_local)\b`).MatchString(profiles)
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
