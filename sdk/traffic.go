package sdk

import (
	"cmp"
	"context"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
)

// CanMeasureTraffic declares that the decoder's files implement [TrafficMeter].
const CanMeasureTraffic Capability = "traffic"

// A TrafficMeter is a [File] that can sum up its topics for `unspool info` without decoding
// them. Of any other the host reads the times, and knows no sizes. Its descriptor declares
// [CanMeasureTraffic].
type TrafficMeter interface {
	Traffic(ctx context.Context) (Traffic, error)
}

// Traffic sums up a file's messages.
type Traffic struct {
	// Topics may leave some out. The host then reads their times.
	Topics []TopicTraffic
	// Compression names the methods that the file uses, such as "zstd".
	Compression []string
	// Warnings tell of damage that kept messages from being counted.
	Warnings []*fault.Error
}

// TopicTraffic sums up one topic's messages.
type TopicTraffic struct {
	Topic string
	// Bytes counts the payloads, uncompressed.
	Rows, Bytes uint64
	// Span and LargestGap are of log times, as a [GapFinder] gives them. If Span is nil, only
	// Bytes counts, and the host reads the times.
	Span, LargestGap *scan.Window
}

// A GapFinder finds the largest gap among times that come in any order, in bounded memory.
// The zero value is ready to use.
type GapFinder struct {
	// runs cover all times. Of the gaps within them, none is wider than closed.
	runs   []scan.Window
	closed uint64
}

// Add takes in a time.
func (g *GapFinder) Add(t int64) {
	const maxRuns = 2048
	if g.runs = append(g.runs, scan.Window{Start: t, End: t}); len(g.runs) >= maxRuns {
		g.compact()
	}
}

// compact joins the runs across all but the widest gaps. Of equal ones, the earliest stay.
func (g *GapFinder) compact() {
	const keptGaps = 64
	g.join()
	if len(g.runs) <= keptGaps+1 {
		return
	}
	widths := make([]uint64, len(g.runs)-1)
	for i := range widths {
		widths[i] = uint64(g.runs[i+1].Start - g.runs[i].End)
	}
	slices.Sort(widths)
	widest := widths[len(widths)-keptGaps:]
	least, kept := widest[0], g.runs[:1]
	ties := 0
	for ties < keptGaps && widest[ties] == least {
		ties++
	}
	for _, run := range g.runs[1:] {
		last := &kept[len(kept)-1]
		switch width := uint64(run.Start - last.End); {
		case width > least:
			kept = append(kept, run)
		case width == least && ties > 0:
			kept, ties = append(kept, run), ties-1
		default:
			last.End, g.closed = run.End, max(g.closed, width)
		}
	}
	g.runs = kept
}

// join sorts the runs, and makes one of those that touch.
func (g *GapFinder) join() {
	slices.SortFunc(g.runs, func(a, b scan.Window) int { return cmp.Compare(a.Start, b.Start) })
	joined := g.runs[:1]
	for _, run := range g.runs[1:] {
		if last := &joined[len(joined)-1]; run.Start <= last.End {
			last.End = max(last.End, run.End)
		} else {
			joined = append(joined, run)
		}
	}
	g.runs = joined
}

// Result returns the first and last time, and the two neighbouring times that lie furthest
// apart. Both are nil without times. Exact is false if late times have filled the gaps that
// were kept, so that a wider one may have been forgotten. That never happens to rising times.
func (g *GapFinder) Result() (span, largestGap *scan.Window, exact bool) {
	if len(g.runs) == 0 {
		return nil, nil, true
	}
	g.join()
	span = &scan.Window{Start: g.runs[0].Start, End: g.runs[len(g.runs)-1].End}
	gap := scan.Window{Start: span.Start, End: span.Start}
	for i, run := range g.runs[1:] {
		if before := g.runs[i].End; uint64(run.Start-before) > uint64(gap.End-gap.Start) {
			gap = scan.Window{Start: before, End: run.Start}
		}
	}
	return span, &gap, uint64(gap.End-gap.Start) >= g.closed
}

func (s *server) MeasureTraffic(ctx context.Context, req *wire.MeasureTrafficRequest) (*wire.MeasureTrafficResponse, error) {
	response := new(wire.MeasureTrafficResponse)
	response.BytesRead, response.Error = s.files.use(ctx, req.File, func(f *cachedFile) error {
		meter, ok := f.File.(TrafficMeter)
		if !ok {
			return nil
		}
		traffic, err := meter.Traffic(ctx)
		response.Compression, response.Warnings = each.Map(traffic.Compression, wire.Text), each.Map(traffic.Warnings, warningMessage)
		response.Topics = each.Map(traffic.Topics, func(t TopicTraffic) *wire.TopicTraffic {
			return &wire.TopicTraffic{
				Topic: wire.Text(t.Topic), Rows: t.Rows, Bytes: t.Bytes, Span: wire.NewWindow(t.Span), LargestGap: wire.NewWindow(t.LargestGap),
			}
		})
		return err
	})
	return response, nil
}
