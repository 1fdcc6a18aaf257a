package record

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// storedVersion is that of the kept index, and of a position's state.
const storedVersion = 1

// A storedListing is the kept index. A position's state is one too; see [listing.position].
type storedListing struct {
	End      int64
	States   []string
	Points   []storedPoint
	Topics   []storedTopic
	Warnings [][]byte
	// Damaged is set if the last warning is what ended the pass.
	Damaged bool
}

type storedPoint struct {
	Offset int64
	State  int
}

type storedTopic struct {
	Name, Type, Encoding string
	Schema, Err          []byte
	Untimed, Unsorted    bool
	FirstRow             uint64
	Parts                []part
	Codecs               []storedCodec
	HasPayloads          bool
	Channel              *sdk.Channel
}

type storedCodec struct {
	Row                 uint64
	From                storedPoint
	Stop                int64
	RowsBefore, SiteRow uint64
}

// Index implements [sdk.Indexer].
func (f *file) Index(ctx context.Context) (index []byte, err error) {
	if f.config.Growing {
		return nil, nil
	}
	err = f.withListing(ctx, func(found *listing) (err error) {
		index, err = found.marshal()
		return err
	})
	return index, err
}

// keptListing returns nil unless the index is sound, and is of this file.
func (f *file) keptListing() *listing {
	if len(f.config.Index) == 0 {
		return nil
	}
	kept, err := unmarshalListing(f.config.Index)
	if err != nil || kept.end != f.source.Size() || len(kept.topics) > f.config.Limits.Columns {
		return nil
	}
	return kept
}

func (s *listing) marshal() ([]byte, error) {
	stored, numbers := storedListing{End: s.end, Damaged: s.damage != nil}, map[string]int{}
	store := func(p point) storedPoint {
		number, known := numbers[p.state]
		if !known {
			number, numbers[p.state] = len(stored.States), len(stored.States)
			stored.States = append(stored.States, p.state)
		}
		return storedPoint{p.offset, number}
	}
	for _, p := range s.points {
		stored.Points = append(stored.Points, store(p))
	}
	for _, warning := range s.warnings {
		stored.Warnings = append(stored.Warnings, marshalFault(warning))
	}
	for _, t := range s.topics {
		stored.Topics = append(stored.Topics, t.store(store))
	}
	return sdk.MarshalState(storedVersion, stored)
}

func (t *topic) store(storePoint func(point) storedPoint) storedTopic {
	stored := storedTopic{
		Name: t.name, Type: t.typeName, Encoding: t.encoding, HasPayloads: t.hasPayloads, Channel: t.channel,
		Untimed: t.untimed, Unsorted: t.unsorted, FirstRow: t.firstRow, Parts: t.parts,
	}
	err := t.err
	if err == nil && len(t.codecs) > 0 {
		stored.Schema, err = wire.MarshalSchema(t.schema)
	}
	if err != nil {
		stored.Schema, stored.Err = nil, marshalFault(fault.From(err, fault.UnsupportedEncoding))
		return stored
	}
	for _, c := range t.codecs {
		stored.Codecs = append(stored.Codecs, storedCodec{c.row, storePoint(c.site.from), c.site.stop, c.site.rowsBefore, c.site.row})
	}
	return stored
}

func marshalFault(f *fault.Error) []byte {
	data, _ := proto.Marshal(wire.NewFault(f)) // It fails only for text that is not UTF-8, which NewFault mends.
	return data
}

func unmarshalFault(data []byte) (*fault.Error, error) {
	var f wire.Fault
	err := proto.Unmarshal(data, &f)
	return f.Value(), err
}

var errUnsound = errors.New("its parts do not fit together")

func unmarshalListing(data []byte) (*listing, error) {
	var stored storedListing
	if err := sdk.UnmarshalState(storedVersion, data, &stored); err != nil {
		return nil, err
	}
	if !stored.isSound() {
		return nil, errUnsound
	}
	s := &listing{end: stored.End, byName: map[string]*topic{}}
	for _, p := range stored.Points {
		s.points = append(s.points, stored.point(p))
	}
	for _, data := range stored.Warnings {
		warning, err := unmarshalFault(data)
		if err != nil {
			return nil, err
		}
		if s.warnings = append(s.warnings, warning); stored.Damaged {
			s.damage = warning
		}
	}
	for _, st := range stored.Topics {
		t, err := stored.topic(st)
		if err != nil {
			return nil, err
		}
		s.topics, s.byName[t.name] = append(s.topics, t), t
	}
	return s, nil
}

func (s *storedListing) point(p storedPoint) point { return point{p.Offset, s.States[p.State]} }

func (s *storedListing) topic(stored storedTopic) (t *topic, err error) {
	t = &topic{
		name: stored.Name, typeName: stored.Type, encoding: stored.Encoding, hasPayloads: stored.HasPayloads, channel: stored.Channel,
		untimed: stored.Untimed, unsorted: stored.Unsorted, firstRow: stored.FirstRow, parts: stored.Parts,
	}
	if n := len(t.parts); n > 0 {
		t.rows, t.rowsBefore = t.parts[n-1].End, t.parts[n-1].End
	}
	for _, c := range stored.Codecs {
		t.codecs = append(t.codecs, codecFrom{row: c.Row, site: site{s.point(c.From), c.Stop, c.RowsBefore, c.SiteRow}})
	}
	if len(stored.Err) > 0 {
		t.err, err = unmarshalFault(stored.Err)
	} else if len(t.codecs) > 0 {
		t.schema, err = wire.UnmarshalSchema(stored.Schema)
	}
	return t, err
}

// isSound checks what a read would index with.
func (s *storedListing) isSound() bool {
	isAstray := func(p storedPoint) bool {
		return p.State < 0 || p.State >= len(s.States) || p.Offset < 0 || p.Offset > s.End
	}
	if len(s.Points) == 0 || s.Points[0].Offset != 0 || slices.ContainsFunc(s.Points, isAstray) {
		return false
	}
	for _, t := range s.Topics {
		before := part{Segment: -1}
		for _, p := range t.Parts {
			if p.Segment <= before.Segment || p.Segment >= len(s.Points) || p.End <= before.End {
				return false
			}
			before = p
		}
		if slices.ContainsFunc(t.Codecs, func(c storedCodec) bool { return isAstray(c.From) }) {
			return false
		}
	}
	return true
}
