package mcapfile

import (
	"context"
	"encoding/binary"
	"maps"
	"math"

	"github.com/unspool/unspool/plugins/internal/container"
)

func (r reader) Resume(ctx context.Context, p *container.Progress) (*container.Index, error) {
	cursor := r.NewCursor(ctx, magicBytes)
	defer cursor.Close()
	s := newScanner(cursor, false)
	var err error
	if s.Tail, err = r.GrowingTail(ctx); err != nil {
		return nil, err
	}
	if p.Offset == 0 {
		if s.Tail.Start < magicBytes {
			return new(container.Index), nil
		}
		if err := checkMagic(cursor); err != nil {
			return nil, err
		}
		if footer, err := readFooter(cursor); err != nil {
			return nil, err
		} else if footer != nil {
			p.Close(r.Size)
			return r.Index(ctx)
		}
		p.Offset = magicBytes
	}
	s.offset, cursor.Ahead = p.Offset, container.ScanAhead
	s.restore(p)
	if err := s.Advance(p, &s.offset, s.stepGrowing); err != nil {
		return nil, err
	}
	if s.closed {
		p.Close(r.Size)
	}
	s.store(p)
	s.addChannels()
	return s.FinishResumed(), nil
}

// stepGrowing is step for a file that is still being written.
func (s *scanner) stepGrowing() (container.Record, error) {
	start, err := s.cursor.Peek(s.offset, peekBytes)
	if err != nil {
		return 0, err
	}
	if len(start) < prefixBytes || s.offset >= s.Tail.Start {
		return 0, container.ErrCut
	}
	op, length := start[0], binary.LittleEndian.Uint64(start[1:])
	f := fields{rest: start[prefixBytes:]}
	end := s.offset + prefixBytes + int64(min(length, uint64(s.cursor.Size)))
	switch {
	case op == 0:
		return 0, errRecord()
	case op == opChunk && (s.Tail.Tears(end) || length == 0):
		return container.OtherRecord, s.enterChunk(f, length)
	case s.Tail.Tears(end):
		return 0, container.ErrCut
	case op == opFooter:
		return 0, s.closeAt(end)
	case op != opDataEnd: // Its checksum would cost the whole file.
		f.rest = f.rest[:min(length, uint64(len(f.rest)))]
		if err := s.addRecord(op, f, end); container.IsDamage(err) && end > s.Tail.Start {
			return 0, container.ErrCut
		} else if err != nil {
			return 0, err
		}
	}
	switch s.offset = end; op {
	case opMessage, opChunk:
		return container.DataRecord, nil
	case opMessageIndex:
		return container.IndexRecord, nil
	}
	return container.OtherRecord, nil
}

// enterChunk moves to the records of an unfinished chunk, if they can be read one by one
// and have no checksum that could reject them later.
func (s *scanner) enterChunk(f fields, length uint64) error {
	peeked := len(f.rest)
	head := f.chunkHead()
	headBytes := int64(peeked - len(f.rest))
	isOpen := length == 0 || length == math.MaxUint64
	records := s.offset + prefixBytes + headBytes
	if f.short || head.compression != "" || records >= s.Tail.Start ||
		!isOpen && (head.checksum != 0 || length != uint64(headBytes)+head.storedSize) {
		return container.ErrCut
	}
	s.EndLooseRun()
	s.offset = records
	return nil
}

// closeAt looks for the magic after a footer.
func (s *scanner) closeAt(end int64) error {
	next, err := s.cursor.Peek(end, magicBytes)
	switch {
	case err != nil:
		return err
	case end+magicBytes > s.Tail.Start:
		return container.ErrCut
	case string(next) != Magic || end+magicBytes < s.Tail.Start:
		return container.Damaged("the file goes on after a footer")
	case s.Tail.Len() > 0: // The writer has yet to truncate the space that it preallocated.
		return container.ErrCut
	}
	s.closed = true
	return container.ErrEnd
}

func (d *definitions) store(p *container.Progress) {
	p.Schemas, p.Channels, p.SchemaIDs = d.schemas, nil, nil
	for _, c := range d.channels {
		p.Channels = append(p.Channels, container.Channel{
			ID: c.id, Topic: c.topic, Schema: container.Schema{MessageEncoding: c.encoding, MD5: c.md5}, Metadata: c.metadata,
		})
		p.SchemaIDs = append(p.SchemaIDs, c.schema)
	}
}

func (d *definitions) restore(p *container.Progress) {
	maps.Copy(d.schemas, p.Schemas)
	for i, schema := range p.SchemaIDs {
		c := p.Channels[i]
		d.places[c.ID], d.channels = i, append(d.channels, channel{c.ID, schema, c.Topic, c.Schema.MessageEncoding, c.Schema.MD5, c.Metadata})
	}
}
