package bagfile

import (
	"context"
	"errors"

	"github.com/unspool/unspool/plugins/internal/container"
)

func (r reader) Resume(ctx context.Context, p *container.Progress) (*container.Index, error) {
	// A position that has numbered the rows of tf and /tf apart must go on doing so.
	p.JoinsSpellings = p.JoinsSpellings || joinSpellings(p.Channels) == nil
	index, err := r.resume(ctx, p)
	if p.JoinsSpellings {
		index = withOneSpelling(index)
	}
	return index, err
}

func (r reader) resume(ctx context.Context, p *container.Progress) (*container.Index, error) {
	cursor := r.NewCursor(ctx, headBytes)
	defer cursor.Close()
	s := &scanner{reader: reader{cursor.Buffered()}, cursor: cursor}
	var err error
	if s.Tail, err = r.GrowingTail(ctx); err != nil {
		return nil, err
	}
	if s.Tail.Start < int64(len(magic)+lengthBytes) {
		return new(container.Index), nil
	}
	if err := checkMagic(cursor); err != nil {
		return nil, err
	}
	// The header is read each time, since closing the bag rewrites it.
	if s.header, err = readBagHeader(cursor); errors.Is(err, container.ErrCut) {
		return new(container.Index), nil
	} else if err != nil {
		return nil, err
	}
	own, err := readIndex(cursor, s.header)
	if err != nil && !isJunk(err) {
		return nil, err
	}
	if s.closed = err == nil; s.closed && p.Offset == 0 {
		p.Close(r.Size)
		return own, nil
	}
	p.Offset = max(p.Offset, s.header.end)
	s.offset, cursor.Ahead = p.Offset, container.ScanAhead
	for _, c := range p.Channels {
		s.AddChannel(c)
	}
	ended := false
	err = s.Advance(p, &s.offset, func() (container.Record, error) {
		record, err := s.stepGrowing()
		// Junk may lie between the last chunk and the index.
		if ended = s.closed && isJunk(err) && !hasChunkFrom(own, s.offset); ended {
			err = container.ErrEnd
		}
		return record, err
	})
	if err != nil {
		return nil, err
	}
	index := s.FinishResumed()
	if p.Channels = index.Channels; ended {
		p.Close(r.Size)
	}
	return index, nil
}

func hasChunkFrom(index *container.Index, offset int64) bool {
	return len(index.Chunks) > 0 && index.Chunks[len(index.Chunks)-1].Offset >= offset
}

// stepGrowing is step for a bag that is still being written.
func (s *scanner) stepGrowing() (container.Record, error) {
	p, err := place(s.cursor, s.offset)
	switch {
	case s.offset >= s.Tail.Start, container.IsDamage(err) && p.dataOffset > s.Tail.Start:
		return 0, container.ErrCut
	case err != nil:
		return 0, err
	case p.op == opChunk && (s.Tail.Tears(p.end) || p.end == p.dataOffset):
		// An open chunk has zeros for its lengths. If it is compressed, it has to be waited for.
		if f := (fields{list: p.header}); f.string("compression") != "none" || p.dataOffset >= s.Tail.Start {
			return 0, container.ErrCut
		}
		s.EndLooseRun()
		s.offset = p.dataOffset
		return container.OtherRecord, nil
	case s.Tail.Tears(p.end):
		return 0, container.ErrCut
	}
	if err := s.addRecord(p); err != nil {
		return 0, err
	}
	switch s.offset = p.end; p.op {
	case opMessage, opChunk:
		return container.DataRecord, nil
	case opIndexData:
		return container.IndexRecord, nil
	}
	return container.OtherRecord, nil
}
