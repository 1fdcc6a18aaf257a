package bagfile

import (
	"github.com/unspool/unspool/plugins/internal/container"
)

// A scanner makes an index from the records themselves.
type scanner struct {
	container.Builder
	reader reader
	cursor *container.Cursor
	header bagHeader
	// closed is set if the bag has an index, though a broken one.
	closed bool

	offset int64 // of the current record
	chunks uint64
}

func (s *scanner) scan() (*container.Index, error) {
	s.cursor.Ahead = container.ScanAhead
	if err := s.Scan(&s.offset, s.closed, s.step); err != nil {
		return nil, err
	}
	return s.Finish(), nil
}

// step indexes one record and moves past it. After the last it returns ErrEnd.
func (s *scanner) step() error {
	if s.offset == s.cursor.Size || s.closed && s.offset == s.header.indexOffset && s.chunks >= s.header.chunks {
		return container.ErrEnd
	}
	p, err := place(s.cursor, s.offset)
	switch {
	case err == nil && p.op == opChunk && !s.closed && (s.Tail.Tears(p.end) || p.end == p.dataOffset):
		return s.addCutChunk(p)
	case err == nil && p.op == opIndexData && p.end <= s.cursor.Size: // Its entries end in zeros, and are not read.
	case err == nil && s.Tail.Tears(p.end), container.IsDamage(err) && p.dataOffset > s.Tail.Start:
		err = container.ErrCut
	}
	if isJunk(err) && s.isPastChunks() {
		s.EndLooseRun()
		s.offset = min(s.header.indexOffset, s.cursor.Size)
		return nil
	}
	if err == nil {
		err = s.addRecord(p)
	}
	if err == nil {
		s.offset = p.end
	}
	return err
}

// isPastChunks reports whether the header says that no message comes between
// here and the index.
func (s *scanner) isPastChunks() bool {
	return s.chunks > 0 && s.chunks == s.header.chunks && s.offset < s.header.indexOffset
}

func (s *scanner) addRecord(p placed) error {
	switch p.op {
	case opMessage:
		s.AddLoose(p.offset, p.end, p.connection, p.time)
	case opConnection:
		if err := p.load(s.cursor); err != nil {
			return err
		}
		return s.addConnection(&p.record)
	case opChunk:
		if err := s.ScanChunk(s.reader, container.Chunk{Offset: p.offset, Length: p.end - p.offset}, s.addContent); err != nil {
			return err
		}
		s.chunks++
	case opIndexData:
		s.AddIndexed(p.connection, uint64(p.end-p.dataOffset)/indexEntryBytes)
	}
	return nil
}

func (s *scanner) addConnection(r *record) error {
	c, err := r.channel()
	if err == nil {
		s.AddChannel(c)
	}
	return err
}

func (s *scanner) addContent(records []byte) error {
	var r record
	for len(records) > 0 {
		var ok bool
		switch records, ok = r.next(records); {
		case !ok:
			return errRecord()
		case r.op == opMessage:
			s.AddMessage(r.connection, r.time)
		case r.op == opConnection:
			if err := s.addConnection(&r); err != nil {
				return err
			}
		}
	}
	return nil
}

// addCutChunk indexes the written part of the chunk that was being written. Its
// lengths are zero if the recorder never came back to fill them in.
func (s *scanner) addCutChunk(p placed) error {
	if f := (fields{list: p.header}); f.string("compression") == "none" { // Its records can be read in place.
		s.EndLooseRun()
		s.offset = p.dataOffset
		return nil
	}
	if err := s.ScanChunk(s.reader, s.Tail.CutChunk(p.offset, p.end > p.dataOffset), s.addContent); err != nil {
		return err
	}
	return container.ErrCut
}
