package mcapfile

import (
	"encoding/binary"
	"math"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
)

// This much of a record holds the fixed fields of every type.
const peekBytes = 128

// A scanner makes an index from the records themselves.
type scanner struct {
	container.Builder
	definitions
	reader reader
	cursor *container.Cursor
	// closed is set if the file has its footer.
	closed        bool
	stopAtSummary bool

	offset   int64 // of the current record
	hasLoose bool
}

func newScanner(cursor *container.Cursor, closed bool) *scanner {
	return &scanner{definitions: newDefinitions(), reader: reader{cursor.Buffered()}, cursor: cursor, closed: closed, offset: magicBytes}
}

func (s *scanner) scan() (*container.Index, error) {
	s.cursor.Ahead = container.ScanAhead
	if err := s.Scan(&s.offset, s.closed, s.step); err != nil {
		return nil, err
	}
	s.addChannels()
	return s.Finish(), nil
}

func (s *scanner) addChannels() {
	for _, c := range s.resolve() {
		s.AddChannel(c)
	}
	if s.redefinedKind != "" {
		s.Redefined(s.redefinedKind, s.redefined)
	}
}

// step indexes one record and moves past it. After the last it returns ErrEnd.
func (s *scanner) step() error {
	start, err := s.cursor.Peek(s.offset, peekBytes)
	if err != nil {
		return err
	}
	if len(start) < prefixBytes {
		return container.ErrCut
	}
	op, length := start[0], binary.LittleEndian.Uint64(start[1:])
	f := fields{rest: start[prefixBytes:]}
	end := s.offset + prefixBytes + int64(min(length, uint64(s.cursor.Size)))
	torn := s.Tail.Tears(end)
	if op == opMessageIndex { // Its entries end in zeros, and are not read.
		torn = end > s.cursor.Size
	} else if torn && op == opChunk {
		if torn, err = s.isUnverified(f, end); err != nil {
			return err
		}
	}
	switch {
	case op == 0:
		return errRecord()
	case op == opChunk && !s.closed && (torn || length == 0):
		return s.addCutChunk(f, length != 0 && length != math.MaxUint64)
	case torn:
		return container.ErrCut
	}
	f.rest = f.rest[:min(length, uint64(len(f.rest)))]
	if err := s.addRecord(op, f, end); container.IsDamage(err) && end > s.Tail.Start {
		return container.ErrCut
	} else if err != nil {
		return err
	}
	if s.offset = end; op == opFooter || op == opDataEnd && s.stopAtSummary {
		return s.checkEnd(op)
	}
	return nil
}

// isUnverified reports whether the chunk that ends at end lacks a matching checksum.
func (s *scanner) isUnverified(f fields, end int64) (bool, error) {
	if end > s.cursor.Size || f.chunkHead().checksum == 0 {
		return true, nil
	}
	records, err := s.reader.Records(&container.Chunk{Offset: s.offset, Length: end - s.offset})
	if records.Free(); container.IsDamage(err) {
		return true, nil
	}
	return false, err
}

// checkEnd returns ErrEnd, unless a closed file goes on after what seems its end.
func (s *scanner) checkEnd(op byte) error {
	if op == opFooter && s.offset+magicBytes < s.cursor.Size {
		next, err := s.cursor.Peek(s.offset, magicBytes)
		if err != nil {
			return err
		}
		if s.closed || string(next) != Magic {
			return container.Damaged("the file goes on after a footer")
		}
	}
	return container.ErrEnd
}

// addRecord indexes a whole record, of whose body f has the start.
func (s *scanner) addRecord(op byte, f fields, end int64) error {
	switch op {
	case opSchema, opChannel:
		body, err := s.cursor.Record(s.offset+prefixBytes, end-s.offset-prefixBytes)
		if err != nil {
			return err
		}
		return s.add(op, body)
	case opMessage:
		channel, _, logTime, _ := f.id(), f.uint32(), f.uint64(), f.uint64()
		if !f.short {
			s.AddLoose(s.offset, end, channel, int64(logTime))
			s.hasLoose = true
		}
		return f.err("message")
	case opChunk:
		return s.ScanChunk(s.reader, container.Chunk{Offset: s.offset, Length: end - s.offset}, s.addContent)
	case opMessageIndex:
		if channel, length := f.id(), f.uint32(); !f.short {
			s.AddIndexed(channel, uint64(length/indexEntryBytes))
		}
	case opDataEnd:
		return s.verifyData(f.uint32())
	}
	return nil
}

func (s *scanner) addContent(records []byte) error {
	for len(records) > 0 {
		op, body, rest, err := nextRecord(records)
		switch {
		case err != nil:
		case op == opSchema || op == opChannel:
			err = s.add(op, body)
		case op == opMessage && len(body) < messageHeaderBytes:
			err = errRecord()
		case op == opMessage:
			s.AddMessage(uint32(binary.LittleEndian.Uint16(body)), int64(binary.LittleEndian.Uint64(body[6:])))
		}
		if err != nil {
			return err
		}
		records = rest
	}
	return nil
}

// addCutChunk indexes the written part of the chunk that was being written.
func (s *scanner) addCutChunk(f fields, hasLength bool) error {
	peeked := len(f.rest)
	head := f.chunkHead()
	if f.short {
		return container.ErrCut
	}
	if head.compression == "" { // Its records are as good as any outside a chunk.
		s.EndLooseRun()
		s.offset += prefixBytes + int64(peeked-len(f.rest))
		return nil
	}
	if err := s.ScanChunk(s.reader, s.Tail.CutChunk(s.offset, hasLength), s.addContent); err != nil {
		return err
	}
	return container.ErrCut
}

// verifyData checks the data section's checksum, if there are messages outside
// chunks: no other covers those.
func (s *scanner) verifyData(want uint32) error {
	if want == 0 || !s.hasLoose {
		return nil
	}
	sum, err := checksum(s.cursor, 0, s.offset)
	if err == nil && sum != want {
		s.Warn(fault.New(fault.CorruptFile, "the checksum of the data section is wrong, so any message in it may be").AtOffset(s.offset))
	}
	return err
}
