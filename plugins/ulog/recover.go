package ulog

import (
	"bytes"
	"errors"

	"github.com/unspool/unspool/core/fault"
)

// A log has no checksums. Damage shows only as messages that make no sense, and ends
// where they make sense again: at a sync marker, or at this many valid messages in a row.
const runLength = 3

// errUnfinished ends the walk of a growing file where only more bytes can tell how to go on.
var errUnfinished = errors.New("the end is unfinished")

// isValid reports whether m is of a known kind, and has the form of that kind.
func (s *scanner) isValid(m message) bool {
	switch body := m.body(); m.kind() {
	case dataKind:
		return s.looksLikeData(m)
	case syncKind:
		return string(body) == syncMagic
	case dropoutKind, unsubscribeKind:
		return len(body) == 2
	case infoKind, multiInfoKind, parameterKind, defaultKind:
		e, ok := m.entry()
		return ok && e.isExact()
	case lineKind, taggedLineKind:
		l, ok := m.line()
		return ok && int(l.level) < len(levelNames)
	case subscribeKind:
		return len(body) > 3 && isName(cString(body[3:]))
	case formatKind:
		name, _, ok := bytes.Cut(body, []byte(":"))
		return ok && isName(name)
	}
	return false
}

// looksLikeData reports whether m has a subscription's id and the size of its format.
func (s *scanner) looksLikeData(m message) bool {
	if len(m) < valuesStart {
		return false
	}
	t := s.subscriber(m.id())
	return t != nil && t.layout != nil && t.layout.fitsSize(m[valuesStart:])
}

// isFramed reports whether m, with which data starts, is a message and not damage. It need
// not be valid: a reader must skip unknown kinds, and a misfit costs only its own row.
func (s *scanner) isFramed(m message, data []byte) bool {
	kind, offset, sound := m.kind(), s.open.end, s.isValid(m)
	switch {
	case sound && kind != lineKind && kind != taggedLineKind && kind != formatKind && kind != subscribeKind:
		return true // Its content has confirmed its size.
	case sound, kind == flagBitsKind && offset == fileHeaderBytes:
	case kind == 0, kind == subscribeKind, kind == dataKind && len(m) < valuesStart:
		return false
	case kind != dataKind && s.looksLikeData(m):
		return false // It is a row whose kind was hit.
	case !s.isFollowedByValid(m, data):
		return false
	}
	return !s.containsMessages(m, data, offset)
}

// containsMessages reports whether other messages start inside m, as they do if its size is wrong.
func (s *scanner) containsMessages(m message, data []byte, offset int64) bool {
	for i := 1; i < len(m); i++ {
		if s.startsRun(data[i:], offset+int64(i)) {
			return true
		}
	}
	return false
}

// isFollowedByValid checks an invalid message by those after it, which should lead to a valid
// one. If that is inconclusive, the next must at least have a likely kind.
func (s *scanner) isFollowedByValid(m message, data []byte) bool {
	const maxHops = 8
	// The result must not depend on how much happens to be in the window.
	rest, offset := data[len(m):min(len(data), lookAhead)], s.open.end+int64(len(m))
	if offset+headerBytes > s.zeros {
		return true
	}
	kind := message(rest).kind()
	for range maxHops {
		next := s.whole(rest, offset)
		if next == nil {
			break
		}
		if s.isValid(next) {
			return true
		}
		if next.kind() == 0 || s.containsMessages(next, rest, offset) {
			return false
		}
		rest, offset = rest[len(next):], offset+int64(len(next))
	}
	return kind == m.kind() || 'A' <= kind && kind <= 'z'
}

// startsRun reports whether reading can go on at offset, where data starts.
func (s *scanner) startsRun(data []byte, offset int64) bool {
	for range runLength {
		m := s.whole(data, offset)
		if m == nil || !s.isValid(m) {
			return false
		}
		data, offset = data[len(m):], offset+int64(len(m))
		if m.kind() == syncKind || offset == s.end || m.kind() == subscribeKind && s.formats.texts[string(m.body()[3:])] != "" {
			break // The data after a subscription would not look sound yet.
		}
	}
	return true
}

// recover goes on after the message at the end of the open segment, which is cut or broken.
func (s *scanner) recover(isCut bool) error {
	broken, mayGrow := s.open.end, s.config.Growing && s.end == s.src.Size()
	if isCut && mayGrow {
		return errUnfinished
	}
	next, err := s.findRun(broken + 1)
	if err != nil {
		return err
	}
	if isCut && next == s.end {
		s.warn(s.truncation(broken))
		s.startSegment(next)
		return nil
	}
	if s.held.topic != nil { // The damage may well have begun inside it.
		broken, s.open.end, s.held.topic = s.held.offset, s.held.offset, nil
	}
	if next == s.end && mayGrow {
		return errUnfinished
	}
	s.startSegment(next)
	s.open.damage = fault.New(fault.CorruptFile, "%d bytes are broken", next-broken).AtOffset(broken)
	return nil
}

// findRun returns the first offset from there on at which a run starts, or the section's end.
func (s *scanner) findRun(offset int64) (int64, error) {
	for ; offset < s.zeros; offset++ {
		data, err := s.from(offset, lookAhead)
		if err != nil || s.startsRun(data, offset) {
			return offset, err
		}
	}
	return s.end, nil
}

func (s *scanner) truncation(offset int64) *fault.Error {
	what := "the file"
	if s.end < s.src.Size() {
		what = "before its appended data, the log"
	}
	// Fewer zeros than this are more likely a cut message's own.
	if zeros := s.end - s.zeros; zeros >= 32 {
		return fault.New(fault.TruncatedFile, "%s ends in %d zeros, as after a power loss; a message that runs into them is left out", what, zeros).
			AtOffset(offset)
	}
	return fault.New(fault.TruncatedFile, "%s ends in the middle of a message, which is left out", what).AtOffset(offset)
}
