package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// Traffic sums up the messages of all files.
type Traffic struct {
	// Topics are in the order of their names.
	Topics []TopicTraffic
	// Compression names the methods that decoders have found within the files.
	Compression []string
	// Damage has the truncated-file and corrupt-file warnings so far.
	Damage []*fault.Error
}

// TopicTraffic sums up a topic on its default clock. Its Span is always exact.
type TopicTraffic struct {
	Topic
	// Rate is in rows per second within recordings, or zero if no time passes between rows.
	Rate float64
	// LargestGap has the two neighbouring times of one recording that lie furthest apart, or is nil.
	LargestGap *scan.Window
	// Bytes counts the payloads, uncompressed. It is nil if a decoder does not tell.
	Bytes *uint64
}

// A measured is the traffic of one topic in one file.
type measured struct {
	topicFile
	// timed counts the rows that have a time.
	timed uint64
	gap   *scan.Window
	bytes *uint64
}

// A fileTraffic is the traffic of one file.
type fileTraffic struct {
	*file
	topics      []*measured
	compression []string
	failure     error

	mu     sync.Mutex
	damage []*fault.Error
}

// Traffic finds each topic's exact times, rate and largest gap. It asks the decoders that
// declare [sdk.CanMeasureTraffic], and passes once over any other file, for the times alone.
func (c *Catalog) Traffic(ctx context.Context) (*Traffic, error) {
	if c.config.narrower != nil {
		return nil, fault.New(fault.InvalidRequest, "the catalog has only the topics of one query; open one without OnlyQueried")
	}
	const maxFilesAtOnce = 4 // Each may be a pass over all of its topics.
	files := make([]*fileTraffic, len(c.files))
	for i, f := range c.files {
		files[i] = &fileTraffic{file: f}
	}
	forEach(min(c.config.parallel(), maxFilesAtOnce), files, func(f *fileTraffic) { f.failure = c.measureFile(ctx, f) })
	if ctx.Err() != nil {
		return nil, fault.From(context.Cause(ctx), fault.Canceled)
	}
	traffic, byName := new(Traffic), map[string][]*measured{}
	for _, f := range c.damaged {
		traffic.Damage = append(traffic.Damage, fault.From(f.err, fault.CorruptFile).InFile(f.Name))
	}
	for _, f := range files {
		if f.failure != nil {
			return nil, f.fault(f.failure)
		}
		if err := c.report(f.file, f.damage); err != nil {
			return nil, err
		}
		for _, warning := range slices.Concat(f.Warnings, f.damage) {
			if isDamage(warning) {
				traffic.Damage = append(traffic.Damage, warning.InFile(f.Name))
			}
		}
		traffic.Compression = append(traffic.Compression, f.compression...)
		for _, m := range f.topics {
			byName[m.topic.Name] = append(byName[m.topic.Name], m)
		}
	}
	slices.Sort(traffic.Compression)
	traffic.Compression = slices.Compact(traffic.Compression)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		traffic.Topics = append(traffic.Topics, c.sumUp(ctx, byName[name]))
	}
	return traffic, nil
}

func isDamage(warning *fault.Error) bool {
	return warning.Kind == fault.CorruptFile || warning.Kind == fault.TruncatedFile
}

// noteDamage keeps the first warning about each place, of which every topic's read may tell.
func (f *fileTraffic) noteDamage(warning *fault.Error) {
	const maxWarnings = 100
	f.mu.Lock()
	defer f.mu.Unlock()
	isSame := func(other *fault.Error) bool {
		return other.Error() == warning.Error() || other.Offset != nil && warning.Offset != nil && *other.Offset == *warning.Offset
	}
	if isDamage(warning) && len(f.damage) < maxWarnings && !slices.ContainsFunc(f.damage, isSame) && !slices.ContainsFunc(f.Warnings, isSame) {
		f.damage = append(f.damage, warning)
	}
}

func (c *Catalog) measureFile(ctx context.Context, f *fileTraffic) error {
	told, err := c.registry.Traffic(ctx, f.URI, f.format, f.options)
	if err != nil {
		return err
	}
	f.compression, f.damage = told.Compression, told.Warnings
	byName := make(map[string]*sdk.TopicTraffic, len(told.Topics))
	for i, t := range told.Topics {
		byName[t.Topic] = &told.Topics[i]
	}
	var reads []func(core.FileDecoderOpener)
	for _, t := range f.Topics {
		own := byName[t.Name]
		t.Name = f.nameOf(t)
		m := &measured{topicFile: topicFile{file: f.file, topic: t, err: t.Err, count: *cmp.Or(t.Rows, new(uint64))}}
		if f.topics = append(f.topics, m); own != nil {
			m.bytes = &own.Bytes
		}
		if own != nil && own.Span != nil {
			m.count, m.timed, m.span, m.gap = own.Rows, own.Rows, own.Span, own.LargestGap
		} else if c.needsTimes(ctx, m) {
			reads = append(reads, func(opener core.FileDecoderOpener) { m.err = c.readTimes(ctx, m, opener, f.noteDamage) })
		}
	}
	c.registry.Together(ctx, reads...)
	return nil
}

// needsTimes chooses the topic's clock, and reports whether a read would tell more than the listing.
func (c *Catalog) needsTimes(ctx context.Context, m *measured) bool {
	if m.err != nil || m.topic.Rows != nil && m.count == 0 {
		return false
	}
	m.err = c.chooseClock(ctx, &m.topicFile, Query{})
	return m.err == nil && (m.topic.Rows == nil || m.timestamp.Kind != scan.RowNumber)
}

func (c *Catalog) readTimes(ctx context.Context, m *measured, opener core.FileDecoderOpener, warn func(*fault.Error)) error {
	options := core.Options{OnDamage: c.config.OnDamage, OnWarning: warn, BatchBytes: 64 << 10, Memory: 1 << 20}
	var gaps sdk.GapFinder
	timed, err := addTimes(ctx, &gaps, m.timesPlan(nil), opener, options)
	if err != nil {
		return err
	}
	if m.timestamp.Kind != scan.RowNumber {
		var exact bool
		if m.span, m.gap, exact = gaps.Result(); !exact {
			m.gap = nil
		}
	}
	if m.timed = timed; m.timestamp.Kind != scan.FieldTime {
		m.count = timed
	} else if m.topic.Rows == nil {
		// Rows without a time count too.
		counted := m.topicFile
		counted.timestamp = core.Timestamp{Kind: scan.RowNumber}
		_, m.count, err = c.scanTimes(ctx, &counted, nil)
	}
	return err
}

func addTimes(ctx context.Context, gaps *sdk.GapFinder, plan *core.Plan, opener core.FileDecoderOpener, options core.Options) (rows uint64, _ error) {
	result, err := core.Execute(ctx, plan, opener, options)
	if err != nil {
		return 0, err
	}
	defer result.Close()
	for batch, err := range result.Batches() {
		if err != nil {
			return 0, err
		}
		for _, t := range batch.Column(1).(*array.Int64).Int64Values() {
			gaps.Add(t)
		}
		rows += uint64(batch.NumRows())
		batch.Release()
	}
	return rows, nil
}

// sumUp combines one topic's files.
func (c *Catalog) sumUp(ctx context.Context, files []*measured) TopicTraffic {
	first := files[0].topic
	t := TopicTraffic{Topic: Topic{Name: first.Name, Type: first.Type, Encoding: first.Encoding, Files: len(files)}, Bytes: new(uint64)}
	recordings := map[string][]*measured{}
	for _, m := range files {
		if t.Err == nil && m.err != nil {
			t.Err = m.fault(m.err)
		}
		if m.bytes == nil {
			t.Bytes = nil
		} else if t.Bytes != nil {
			*t.Bytes += *m.bytes
		}
		if t.Rows += m.count; m.span != nil {
			recordings[m.Recording] = append(recordings[m.Recording], m)
		}
	}
	var intervals, seconds float64
	for _, name := range slices.Sorted(maps.Keys(recordings)) {
		var span *scan.Window
		var timed uint64
		for _, m := range recordings[name] {
			span, timed = spanning(span, m.span), timed+m.timed
		}
		if t.Span = spanning(t.Span, span); timed < 2 {
			continue
		}
		intervals, seconds = intervals+float64(timed-1), seconds+float64(width(span))/1e9
		gap, err := c.largestGap(ctx, recordings[name])
		t.LargestGap, t.Err = wider(t.LargestGap, gap), cmp.Or(t.Err, err)
	}
	if seconds > 0 {
		t.Rate = intervals / seconds
	}
	return t
}

func width(w *scan.Window) uint64 { return uint64(w.End - w.Start) }

// wider returns a, unless b is wider. Either may be nil.
func wider(a, b *scan.Window) *scan.Window {
	if a == nil || b != nil && width(b) > width(a) {
		return b
	}
	return a
}

// largestGap looks within and between the pieces of a recording. It sorts the times only if
// a piece could not tell its own gap, or another piece may fill the largest.
func (c *Catalog) largestGap(ctx context.Context, pieces []*measured) (*scan.Window, error) {
	slices.SortStableFunc(pieces, func(a, b *measured) int { return cmp.Compare(a.span.Start, b.span.Start) })
	var largest *scan.Window
	reached := pieces[0].span.Start
	for _, m := range pieces {
		if m.span.Start > reached {
			largest = wider(largest, &scan.Window{Start: reached, End: m.span.Start})
		}
		largest, reached = wider(largest, m.gap), max(reached, m.span.End)
	}
	if !slices.ContainsFunc(pieces, func(m *measured) bool {
		return m.gap == nil || m.gap != largest && m.span.Start < largest.End && m.span.End > largest.Start
	}) {
		return largest, nil
	}
	recording := Catalog{registry: c.registry, config: c.config}
	for _, m := range pieces {
		recording.files = append(recording.files, m.file)
	}
	plan, err := recording.Plan(ctx, Query{Topic: pieces[0].topic.Name, Fields: []string{}, SchemaMode: Union, Flags: map[string][]string{"order": {"time"}}})
	if err != nil {
		return nil, err
	}
	var gaps sdk.GapFinder
	if _, err := addTimes(ctx, &gaps, plan, c.registry, core.Options{OnDamage: c.config.OnDamage, OnWarning: func(*fault.Error) {}}); err != nil {
		return nil, err
	}
	_, largest, _ = gaps.Result()
	return largest, nil
}
