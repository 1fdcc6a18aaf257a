package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/sdk"
)

// A Topic sums up one topic over all files that have it.
type Topic struct {
	Name, Type, Encoding string
	Files                int
	Rows                 uint64
	// Span has its first and last time on the default clock. It is nil if it has no time or no rows.
	Span *scan.Window
	// Err says why the topic cannot be read from one of the files.
	Err error
	// Bounds is set if Span may be wider than the rows, since their own times are costly to find.
	Bounds bool
}

// A topicFile is one topic in one file, with what planning learns about it.
type topicFile struct {
	*file
	topic     sdk.Topic
	timestamp core.Timestamp
	// assumed tells what was guessed about the clock.
	assumed *fault.Error
	// These are in stored time, and are set only where they are needed.
	begins int64
	count  uint64
	span   *scan.Window
	exact  bool
	err    error
}

// TopicNames returns the names that [Catalog.Topics] lists, and reads nothing. A table's
// own name is among them.
func (c *Catalog) TopicNames() []string { return c.namesIn(func(*file) bool { return true }) }

// Topics lists the topics by name. It answers from indexes and footers, and passes
// over the rows only of a file that has none.
func (c *Catalog) Topics(ctx context.Context) ([]Topic, error) {
	if c.config.narrower != nil {
		return nil, fault.New(fault.InvalidRequest, "the catalog has only the topics of one query; open one without OnlyQueried")
	}
	var topicFiles []*topicFile
	for _, f := range c.withExactSpans(ctx) {
		for _, t := range f.Topics {
			t.Name = f.nameOf(t)
			topicFiles = append(topicFiles, &topicFile{file: f, topic: t, exact: t.ExactSpan, err: t.Err})
		}
	}
	forEach(c.config.parallel(), topicFiles, func(p *topicFile) {
		if p.count, p.span = *cmp.Or(p.topic.Rows, new(uint64)), p.topic.LogSpan; p.err == nil {
			p.err = c.summarize(ctx, p)
		}
	})
	if ctx.Err() != nil {
		return nil, fault.From(context.Cause(ctx), fault.Canceled)
	}
	byName, reached := map[string]Topic{}, map[string]*scan.Window{}
	for _, p := range topicFiles {
		t, known := byName[p.topic.Name]
		if !known {
			t = Topic{Name: p.topic.Name, Type: p.topic.Type, Encoding: p.topic.Encoding}
		}
		if t.Err == nil && p.err != nil {
			t.Err = p.fault(p.err)
		}
		t.Files, t.Rows, t.Span = t.Files+1, t.Rows+p.count, spanning(t.Span, p.span)
		if p.exact {
			reached[t.Name] = spanning(reached[t.Name], p.span)
		}
		t.Bounds = t.Span != nil && (reached[t.Name] == nil || *reached[t.Name] != *t.Span)
		byName[t.Name] = t
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Topic) int { return cmp.Compare(a.Name, b.Name) }), nil
}

func spanning(a, b *scan.Window) *scan.Window {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &scan.Window{Start: min(a.Start, b.Start), End: max(a.End, b.End)}
}

// Schema returns a topic, named as in a [Query], with its stored value fields in the
// first file that has it.
func (c *Catalog) Schema(topic string) (sdk.Topic, error) {
	topicFiles, err := c.topicFiles(topic)
	if err != nil {
		return sdk.Topic{}, err
	}
	if len(topicFiles) == 0 {
		return sdk.Topic{}, suggest.NoTopic(topic, nil)
	}
	t := topicFiles[0].topic
	t.Schema = arrow.NewSchema(core.ValueFields(t.Schema.Fields()), nil)
	return t, nil
}

// topicFiles returns the topic in each file that has it. There are none only if every
// file was skipped as damaged.
func (c *Catalog) topicFiles(name string) ([]*topicFile, error) { return c.findTopic(name, false) }

// findTopic is topicFiles, perhaps with the files in which the topic cannot be read.
func (c *Catalog) findTopic(name string, unreadableToo bool) ([]*topicFile, error) {
	if name == "" {
		if ofLogs := c.logTopics(); len(ofLogs) == 1 {
			name = ofLogs[0]
		}
	}
	answers := c.otherTables(name)
	var topicFiles []*topicFile
	for _, f := range c.files {
		if !f.has(name) && (!f.Table || !answers(f)) {
			continue
		}
		t, err := f.Topic(name)
		if err != nil && (!unreadableToo || t.Err == nil) {
			return nil, f.fault(err)
		}
		t.Name = f.nameOf(t)
		topicFiles = append(topicFiles, &topicFile{file: f, topic: t})
	}
	switch {
	case len(topicFiles) > 0 || len(c.files) == 0:
		return topicFiles, checkOneOrigin(topicFiles, name)
	case len(c.files) == 1:
		return nil, c.files[0].fault(suggest.NoTopic(name, c.namesToSuggest(name)))
	}
	return nil, suggest.NoTopic(name, c.namesToSuggest(name))
}

// namesIn returns the sorted names of the topics of some files.
func (c *Catalog) namesIn(counts func(*file) bool) []string {
	names := map[string]bool{}
	for _, f := range c.files {
		for _, t := range f.Topics {
			if counts(f) {
				names[f.nameOf(t)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}
