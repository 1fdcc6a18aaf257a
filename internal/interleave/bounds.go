package interleave

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

func allTime() *scan.Window { return &scan.Window{Start: math.MinInt64, End: math.MaxInt64} }

// A bound is a split that is read, and the earliest time in it and those after it.
type bound struct {
	rows      scan.Range
	watermark int64
}

// bounds are in the order of their rows.
type bounds []bound

// boundsOf returns those of the splits that can have wanted rows. It reports whether every split
// has a time span of its own. A failure gives no bounds, and the read then reports it.
func (p *part) boundsOf(ctx context.Context, opener core.FileDecoderOpener, wanted scan.Mask) (all bounds, timed bool) {
	everyRow := scan.Range{End: math.MaxUint64}
	decoder, err := opener.Open(ctx, p.request)
	if err != nil {
		return bounds{{everyRow, math.MinInt64}}, false
	}
	defer decoder.Close() //nolint:errcheck // It was only read.
	stored := decoder.Stored()
	splits, err := decoder.Splits(ctx, fieldpath.Selection{}, nil)
	if err != nil || len(splits) == 0 {
		splits = []scan.Split{{Rows: scan.Range{End: *cmp.Or(stored.Rows, &everyRow.End)}}}
	}
	timed = true
	for _, split := range splits {
		var own, whole *scan.Window
		switch p.Timestamp.Kind {
		case scan.LogTime:
			own, whole = split.LogTime, stored.LogSpan
		case scan.PublishTime:
			own = split.PublishTime
		default:
		}
		span := *allTime()
		if known := cmp.Or(own, whole); known != nil {
			span = scan.Window{Start: p.shifted(known.Start), End: p.shifted(known.End)}
		}
		timed = timed && own != nil
		if rows := wanted.Intersect(scan.MaskOf(split.Rows)); span.Overlaps(p.window) && rows.End() > 0 {
			all = append(all, bound{scan.Range{Start: split.Rows.Start, End: rows.End()}, span.Start})
		}
	}
	for i := len(all) - 2; i >= 0; i-- {
		all[i].watermark = min(all[i].watermark, all[i+1].watermark)
	}
	return all, timed
}

// from returns the bounds of that row and later ones.
func (b bounds) from(row uint64) bounds {
	if first := slices.IndexFunc(b, func(s bound) bool { return s.rows.End > row }); first >= 0 {
		return b[first:]
	}
	return nil
}

func (b bounds) watermark() int64 {
	if len(b) == 0 {
		return math.MaxInt64
	}
	return b[0].watermark
}

// shifted adds the partition's offset to a stored time, without overflow.
func (p *part) shifted(time int64) int64 {
	if p.TimeOffset > 0 {
		return min(time, math.MaxInt64-p.TimeOffset) + p.TimeOffset
	}
	return max(time, math.MinInt64-p.TimeOffset) + p.TimeOffset
}
