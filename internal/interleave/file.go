package interleave

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
)

// A file is the partitions that one pass reads.
type file struct {
	parts []*part
	start int64
	// events is nil until the pass starts.
	events <-chan event
}

// A part is one partition of a plan.
type part struct {
	core.Partition
	file    *file
	plan    int
	request core.OpenRequest
	window  scan.Window

	// No row to come is earlier than watermark, and none of the topic's later parts than later.
	watermark, later int64
	hasRows          bool
}

func (p *part) name() string { return p.ScanTasks[0].Object.ID }

// maxSurveys is how many files are open at once to find their starts.
const maxSurveys = 8

// arrangeFiles groups the partitions by file, and orders the files by their starts.
func (m *merger) arrangeFiles(ctx context.Context) error {
	if err := m.groupByFile(ctx); err != nil {
		return err
	}
	if len(m.files) > 1 {
		var group errgroup.Group
		group.SetLimit(maxSurveys)
		for _, f := range m.files {
			group.Go(func() error { m.findStart(ctx, f); return nil })
		}
		_ = group.Wait()
		slices.SortStableFunc(m.files, func(a, b *file) int { return cmp.Compare(a.start, b.start) })
	}
	for _, f := range m.files {
		for _, p := range f.parts {
			m.topics[p.plan].parts = append(m.topics[p.plan].parts, p)
		}
	}
	for _, t := range m.topics {
		later := int64(math.MaxInt64)
		for _, p := range slices.Backward(t.parts) {
			p.later, later = later, min(later, p.watermark)
		}
	}
	return nil
}

func (m *merger) groupByFile(ctx context.Context) error {
	// A pass reads a topic once, so a plan's second partition of a file needs another.
	type key struct {
		uri    string
		repeat int
	}
	files := map[key]*file{}
	for i, plan := range m.plans {
		repeats := map[string]int{}
		for _, partition := range plan.Partitions {
			if len(partition.ScanTasks) == 0 {
				continue
			}
			task := partition.ScanTasks[0]
			uri, err := m.options.URI(ctx, task.Object)
			if err != nil {
				return err
			}
			p := &part{Partition: partition, plan: i, window: *cmp.Or(partition.Window, plan.Window, allTime())}
			p.request = core.OpenRequest{URI: uri, Format: task.Format, Topic: task.TopicName, Options: map[string]string{}, Pin: task.Object.Pin}
			for name, value := range task.Options {
				p.request.Options[strings.ToLower(name)] = value
			}
			p.watermark = p.window.Start
			k := key{uri, repeats[uri]}
			if repeats[uri]++; files[k] == nil {
				files[k] = new(file)
				m.files = append(m.files, files[k])
			}
			p.file, files[k].parts = files[k], append(files[k].parts, p)
		}
	}
	return nil
}

// maxPasses is how many files are read side by side.
const maxPasses = 8

// towards returns the file to receive from in order to get rows of the wanted one.
func (m *merger) towards(wanted *file) *file {
	if wanted.events != nil {
		return wanted
	}
	if i := slices.IndexFunc(m.open, (*file).isSpent); i >= 0 {
		return m.open[i]
	}
	// A topic's files are read in turn, so that its rows of equal time keep their order.
	mustWait := func(p *part) bool { return m.topics[p.plan].parts[0] != p }
	if len(m.open) == maxPasses || slices.ContainsFunc(wanted.parts, mustWait) {
		return m.oldest()
	}
	return wanted
}

func (m *merger) oldest() *file {
	if len(m.open) > 0 {
		return m.open[0]
	}
	return m.files[0]
}

// isSpent reports whether no row is to come.
func (f *file) isSpent() bool {
	return !slices.ContainsFunc(f.parts, func(p *part) bool { return p.watermark < math.MaxInt64 })
}

func without(files []*file, f *file) []*file {
	i := slices.Index(files, f)
	return slices.Delete(files, i, i+1)
}

// findStart decodes no row. A file that cannot be opened may hold any time, and its pass reports it.
func (m *merger) findStart(ctx context.Context, f *file) {
	m.together(ctx, f, func(p *part, opener core.FileDecoderOpener) {
		if p.Timestamp.Kind != scan.LogTime {
			return
		}
		decoder, err := opener.Open(ctx, p.request)
		if err != nil {
			return
		}
		defer decoder.Close() //nolint:errcheck // It was only read.
		if span := decoder.Stored().LogSpan; span != nil {
			p.watermark = max(p.watermark, p.shifted(span.Start))
		}
	})
	f.start = slices.Min(each.Map(f.parts, func(p *part) int64 { return p.watermark }))
}

// together calls read for each part at once, with openers that share the file and one pass over it.
func (m *merger) together(ctx context.Context, f *file, read func(*part, core.FileDecoderOpener)) {
	m.registry.Together(ctx, each.Map(f.parts, func(p *part) func(core.FileDecoderOpener) {
		return func(opener core.FileDecoderOpener) {
			if m.options.Wrap != nil {
				opener = m.options.Wrap(p.plan, opener)
			}
			read(p, opener)
		}
	})...)
}
