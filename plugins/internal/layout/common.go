package layout

import (
	"encoding/binary"

	"github.com/unspool/unspool/sdk/record"
)

// A stream is what one pass knows of the records of one topic.
type stream struct {
	// key is the masked word of a head that had this topic's type and length.
	key uint64
	// next is the stream that followed this one last. Logs repeat their order, and testing
	// a guess lets the processor run ahead, which a look-up by type does not.
	next *stream
	size int
	// unwanted is set if the records need no more than a look at their type and length.
	unwanted bool
	topic    *topic
	out      *record.PayloadTopic
}

// findKey returns the offset of the word that holds a record's type and length, and their
// bits in it. The mask is zero if no word holds both.
func (f *framing) findKey() (at int, mask uint64) {
	head := make([]byte, f.headSize+8)
	for bit := 8 * f.structAt; bit < 8*f.headSize; bit++ {
		head[bit/8] = 1 << (bit % 8)
		counts := f.typeOf(head) != 0 || f.lengthField != nil && f.lengthField.Int(head[f.structAt:]) != 0
		if head[bit/8] = 0; !counts {
			continue
		}
		if mask == 0 {
			at = bit / 8
		}
		if bit >= 8*at+64 {
			return 0, 0
		}
		mask |= 1 << (bit - 8*at)
	}
	return at, mask
}

// isAt reports whether s, which may be nil, is known to be the stream of the record at an offset.
func (p *pass) isAt(s *stream, data []byte, at int) bool {
	return s != nil && binary.LittleEndian.Uint64(data[at+p.keyAt:])&p.keyMask == s.key
}

// lookUp returns the stream of the record that follows one of previous, or nil unless its
// type is listed and its length right.
func (p *pass) lookUp(previous *stream, data []byte) *stream {
	head, t := data[p.structAt:], p.small[0]
	if p.typeField != nil {
		t = p.topicOf(p.typeField.PaddedInt(head) & p.typeMask)
	}
	if t == nil || p.lengthField != nil && p.lengthField.PaddedInt(head) != t.length {
		return nil
	}
	s := &p.streams[t.index]
	if p.keyMask != 0 {
		s.key, previous.next = binary.LittleEndian.Uint64(data[p.keyAt:])&p.keyMask, s
	}
	return s
}

// maxLook bounds the unwanted records that are passed over as one.
const maxLook = 16 << 10

// readCommon takes the records that are sound, of a listed type and well within what the
// log has read, as nearly all are. It is readRecord with one look at the log and few calls, for
// speed. It reports whether it has begun a record that it cannot take.
func (p *pass) readCommon() bool {
	f, log, look := p.framing, p.log, int(min(maxLook, p.log.Limits().RecordBytes))
	// Each field can then be read as a whole word.
	margin := f.headSize + 8
	for previous := &p.start; log.Next(); {
		data, _ := log.Peek(min(log.Buffered(), look))
		if len(data) < margin {
			return true
		}
		s := previous.next
		if !p.isAt(s, data, 0) {
			s = p.lookUp(previous, data)
		}
		if s == nil || len(data) < s.size+margin {
			return true
		}
		var end int
		if end, previous = p.endOfUnwanted(s, data); s.unwanted {
			_, _ = log.Bytes(end)
			continue
		}
		if (f.sync != nil || f.checksum.size > 0) && !f.isIntact(data, s.size) {
			return true
		}
		t := s.topic
		time, ok := t.clock.scale(t.clock.field.PaddedInt(data[t.clock.structAt:]))
		if t.clock.field.IsFloat() {
			time, ok = t.clock.read(data)
		}
		if !ok || time == 0 {
			return true
		}
		_, _ = log.Bytes(end) // It cannot fail after Peek, and is faster than Skip.
		s.out.Add(time, data[t.rowAt:s.size-f.checksum.size])
	}
	return false
}

// endOfUnwanted passes over the first record, which is one of s, and the sound records of
// unwanted topics after it. It returns the stream of the last, too.
func (p *pass) endOfUnwanted(s *stream, data []byte) (int, *stream) {
	at := s.size
	for last := len(data) - p.headSize - 8; p.skips; {
		next := s.next
		if !p.isAt(next, data, at) {
			next = p.lookUp(s, data[at:])
		}
		if next == nil || !next.unwanted || at+next.size > last {
			break
		}
		at, s = at+next.size, next
	}
	return at, s
}

// isIntact checks the sync words of a record and of the next, and its checksum.
func (f *framing) isIntact(data []byte, size int) bool {
	return f.hasSync(data) && f.hasSync(data[size:]) && (f.checksum.size == 0 || f.checksum.matches(data[:size]))
}
