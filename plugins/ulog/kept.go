package ulog

import (
	"context"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const (
	keptIndexVersion = 1
	// PX4's definitions take about 100 KiB. A log with more than this has no kept index.
	maxKeptDefinitionBytes = 16 << 20
)

// A keptIndex is the stored form of an index.
type keptIndex struct {
	FileSize, DataStart int64
	// Definitions are the messages of formats and subscriptions, from which the topics follow.
	Definitions []byte
	Topics      map[string]keptTopic
	Segments    []keptSegment
	TimeMarks   []keptTimeMark
	Warnings    []*fault.Error
}

type keptTopic struct {
	Bindings []keptBinding
	Extents  []keptExtent
	Err      *fault.Error
}

type keptBinding struct {
	ID       uint16
	Segments scan.Range
}

type keptExtent struct {
	Segment int
	Rows    scan.Range
	Span    scan.Window
}

type keptSegment struct {
	Start, End int64
	Damage     *fault.Error
}

type keptTimeMark struct{ Offset, Time int64 }

// Index implements [sdk.Indexer].
func (f *file) Index(context.Context) ([]byte, error) {
	if len(f.definitionMessages) > maxKeptDefinitionBytes {
		return nil, nil
	}
	kept := keptIndex{
		FileSize: f.src.Size(), DataStart: f.dataStart, Definitions: f.definitionMessages,
		Topics: make(map[string]keptTopic, len(f.topics)), Warnings: f.warnings,
	}
	for _, t := range f.topics {
		kept.Topics[t.name] = t.kept()
	}
	for _, s := range f.segments {
		kept.Segments = append(kept.Segments, keptSegment{s.start, s.end, s.damage})
	}
	for _, mark := range f.timeMarks {
		kept.TimeMarks = append(kept.TimeMarks, keptTimeMark{mark.offset, mark.time})
	}
	return sdk.MarshalState(keptIndexVersion, kept)
}

func (t *topic) kept() (kept keptTopic) {
	if t.err != nil {
		kept.Err = fault.From(t.err, fault.UnsupportedEncoding)
	}
	for _, b := range t.bindings {
		kept.Bindings = append(kept.Bindings, keptBinding{b.id, *b.segments})
	}
	for _, e := range t.extents {
		kept.Extents = append(kept.Extents, keptExtent{e.segment, e.rows, e.span})
	}
	return kept
}

// parseKeptIndex returns nil for data that is empty, damaged or of another file.
func parseKeptIndex(data []byte, fileSize int64) *keptIndex {
	var kept keptIndex
	if sdk.UnmarshalState(keptIndexVersion, data, &kept) != nil || kept.FileSize != fileSize || len(kept.TimeMarks) == 0 {
		return nil
	}
	return &kept
}

// adopt completes the index without a walk.
func (s *scanner) adopt(kept *keptIndex) {
	rest := kept.Definitions
	for m := firstMessage(rest); m != nil; m = firstMessage(rest) {
		if rest = rest[len(m):]; m.kind() == formatKind {
			s.formats.define(m.body())
		} else {
			s.subscribe(m)
		}
	}
	s.finishTopics()
	for _, t := range s.topics {
		t.adopt(kept.Topics[t.name])
	}
	s.dataStart, s.definitionMessages, s.segments, s.timeMarks = kept.DataStart, kept.Definitions, nil, nil
	for _, k := range kept.Segments {
		s.segments = append(s.segments, segment{k.Start, k.End, k.Damage})
	}
	for _, k := range kept.TimeMarks {
		s.timeMarks = append(s.timeMarks, timeMark{k.Offset, k.Time})
	}
	for _, warning := range kept.Warnings {
		s.warn(warning)
	}
}

func (t *topic) adopt(kept keptTopic) {
	if kept.Err != nil {
		t.err = kept.Err
	}
	t.bindings, t.extents = nil, make([]extent, len(kept.Extents))
	for _, k := range kept.Bindings {
		t.bindings = append(t.bindings, idBinding{k.ID, &k.Segments})
	}
	for i, k := range kept.Extents {
		t.extents[i] = extent{k.Segment, k.Rows, k.Span}
	}
}

// warn reports what the walk has found about the whole file.
func (s *scanner) warn(warning *fault.Error) {
	s.warnings = append(s.warnings, warning)
	s.config.Warn(warning)
}
