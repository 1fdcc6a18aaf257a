package ulog

import (
	"context"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const (
	stateVersion = 1
	witnessBytes = 256
)

// A state is what a position holds of the walk.
type state struct {
	Offset, Now, DataStart int64
	// Definitions are the runs of formats and subscriptions. They are read again and not
	// stored: no log shows that it is closed, so a checkpoint keeps the state of each forever.
	Definitions []scan.Range
	Orphans     []uint16
	Topics      []topicState
}

type topicState struct {
	Name     string
	Rows     uint64
	LastTime int64
}

// A growingFile is the whole messages that a log has gained since a position.
type growingFile struct {
	file
	// end is zero while the log has no more than its header.
	end state
}

func openGrowing(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	var from state
	if err := sdk.UnmarshalState(stateVersion, config.From, &from); err != nil {
		return nil, err
	}
	if from.Offset == 0 {
		if written, err := sdk.TrimZeros(ctx, src, src.Size()); err != nil {
			return nil, err
		} else if written <= fileHeaderBytes {
			return &growingFile{file: file{src, &index{}}}, nil
		}
	}
	h, err := readHeader(src, func(warning *fault.Error) {
		if from.Offset == 0 && warning.Kind != fault.TruncatedFile {
			config.Warn(warning)
		}
	})
	if err != nil {
		return nil, err
	}
	s := newScanner(ctx, src, config, h)
	defer s.free()
	if from.Offset != 0 {
		if err := s.restore(from); err != nil {
			return nil, err
		}
	}
	if err := s.scan(h.ends); err != nil {
		return nil, err
	}
	for _, segment := range s.segments {
		if d := segment.damage; d != nil { // No read meets it unless its topic has gained a row.
			config.Warn(fault.New(fault.CorruptFile, "%s; any rows there are lost", d.Message).AtOffset(*d.Offset))
		}
	}
	return &growingFile{file{src, s.index}, s.state()}, nil
}

func (g *growingFile) Position(context.Context) (p sdk.Position, err error) {
	if p.Offset = g.end.Offset; p.Offset == 0 {
		return p, nil
	}
	p.Witness = []scan.Range{{End: fileHeaderBytes}}
	// The flags are left out, since appending data changes them.
	if start := max(flagBitsEnd, p.Offset-witnessBytes); start < p.Offset {
		p.Witness = append(p.Witness, scan.Range{Start: uint64(start), End: uint64(p.Offset)})
	}
	p.State, err = sdk.MarshalState(stateVersion, g.end)
	return p, err
}

// noteDefinition remembers m, which is the next message, and where it lies.
func (s *scanner) noteDefinition(m message) {
	if len(s.definitionMessages) <= maxKeptDefinitionBytes {
		s.definitionMessages = append(s.definitionMessages, m...)
	}
	start := uint64(s.open.end)
	if last := len(s.definitions) - 1; last < 0 || s.definitions[last].End != start {
		s.definitions = append(s.definitions, scan.Range{Start: start})
	}
	s.definitions[len(s.definitions)-1].End = start + uint64(len(m))
}

func (s *scanner) state() state {
	now := state{Offset: s.open.end, Now: s.now, DataStart: s.dataStart, Definitions: s.definitions}
	for id, sub := range s.subscriptions {
		if sub.orphaned {
			now.Orphans = append(now.Orphans, uint16(id))
		}
	}
	for _, t := range s.topics {
		if t.rows() > 0 {
			now.Topics = append(now.Topics, topicState{t.name, t.rows(), t.lastTime})
		}
	}
	return now
}

func (s *scanner) restore(from state) error {
	if from.Offset > s.src.Size() {
		return rewritten(s.src.Size())
	}
	s.open = segment{start: from.Offset, end: from.Offset}
	s.now, s.timeMarks[0].time, s.dataStart, s.definitions = from.Now, from.Now, from.DataStart, from.Definitions
	for _, run := range from.Definitions {
		if err := s.redefine(int64(run.Start), int64(run.End)); err != nil {
			return err
		}
	}
	for _, id := range from.Orphans {
		s.subscription(id).orphaned = true
	}
	for _, stored := range from.Topics {
		t := s.named[stored.Name]
		if t == nil {
			return rewritten(from.Offset)
		}
		t.rowsBefore, t.lastTime = stored.Rows, stored.LastTime
	}
	return nil
}

// redefine applies a run of definitions that an earlier walk has found.
func (s *scanner) redefine(offset, end int64) error {
	for s.end = end; offset < end; {
		data, err := s.from(offset, largestMessage)
		if err != nil {
			return err
		}
		m := firstMessage(data)
		switch {
		case m != nil && m.kind() == formatKind:
			s.formats.define(m.body())
		case m != nil && m.kind() == subscribeKind && s.isValid(m):
			s.subscribe(m)
		default:
			return rewritten(offset)
		}
		offset += int64(len(m))
	}
	return nil
}

func rewritten(offset int64) error {
	return fault.New(fault.SourceChanged, "what was read of the file before has changed since; start a new checkpoint").AtOffset(offset)
}
