package packed

import (
	"fmt"
	"math"
)

// A memberHeader comes before each member of a mutable type, and in XCDR1 before an
// optional one.
type memberHeader struct {
	id uint64
	// start and end bound the member.
	start, end     int
	mustUnderstand bool
	// isLast marks the end of the members, and is not one.
	isLast bool
}

// The special ids and the flags of XCDR1's parameters.
const (
	pidExtended       = 0x3f01
	pidListEnd        = 0x3f02
	pidIgnore         = 0x3f03
	pidMask           = 0x3fff
	pidMustUnderstand = 0x4000
	pidVendorSpecific = 0x8000
)

const (
	memberIDMask = 1<<28 - 1
	// foreignID is that of no member.
	foreignID = math.MaxUint64
)

// nextHeader reads a header of the mutable type s. In XCDR2, data ends with s.
func (d *decoder) nextHeader(s *step, data []byte, at int) (memberHeader, error) {
	at = alignUp(at, 4)
	switch {
	case d.plan.dialect.isXCDR1():
		return d.parameterHeader(s, data, at)
	case at >= len(data):
		return memberHeader{end: len(data), isLast: true}, nil
	case len(data)-at < 4:
		return memberHeader{}, s.cutShort()
	}
	word := uint32At(data[at:], d.bigEndian)
	h := memberHeader{id: uint64(word & memberIDMask), start: at + 4, mustUnderstand: word>>31 != 0}
	lengthCode := word >> 28 & 7
	if lengthCode < 4 {
		return h.sized(s, 1<<lengthCode, data)
	}
	if len(data)-h.start < 4 {
		return h, s.cutShort()
	}
	next := int64(uint32At(data[h.start:], d.bigEndian))
	if lengthCode == 4 {
		h.start += 4
		return h.sized(s, next, data)
	}
	// The member's own first word counts its bytes, or its items of four or eight.
	return h.sized(s, 4+next*[...]int64{1, 4, 8}[lengthCode-5], data)
}

// parameterHeader reads a header of XCDR1, in the short or the extended form.
func (d *decoder) parameterHeader(s *step, data []byte, at int) (memberHeader, error) {
	if len(data)-at < 4 {
		return memberHeader{}, s.cutShort()
	}
	pid, size := d.unsigned(data[at:at+2]), int64(d.unsigned(data[at+2:at+4]))
	h := memberHeader{id: pid & pidMask, start: at + 4}
	flags := pid
	switch h.id {
	case pidListEnd:
		h.id, h.isLast, size = foreignID, true, 0
	case pidIgnore:
		h.id, flags = foreignID, 0
	case pidExtended:
		if len(data)-h.start < 8 {
			return h, s.cutShort()
		}
		word := uint64(uint32At(data[h.start:], d.bigEndian))
		h.id, flags, size = word&memberIDMask, word>>16, int64(uint32At(data[h.start+4:], d.bigEndian))
		h.start += 8
	}
	if flags&pidVendorSpecific != 0 {
		h.id = foreignID
	}
	h.mustUnderstand = flags&pidMustUnderstand != 0
	if d.moves && !h.isLast {
		d.shift = h.start & 4
	}
	return h.sized(s, size, data)
}

func (h memberHeader) sized(s *step, size int64, data []byte) (memberHeader, error) {
	if left := len(data) - h.start; size > int64(left) {
		return h, fmt.Errorf("a member header in %s has a length of %d, and only %d bytes follow", s.field, size, left)
	}
	h.end = h.start + int(size)
	return h, nil
}

// walkHeaded walks the member that h bounds, whose alignment counts from its start.
func (d *decoder) walkHeaded(member *step, h memberHeader, data []byte) error {
	if h.start == h.end && member.items.least > 0 {
		return d.passAbsent(member)
	}
	d.shift = 0
	size := h.end - h.start
	end, err := d.walkPresent(member, data[h.start:h.end], 0)
	if d.moves {
		d.shift ^= h.start & 4
	}
	if err == nil && size-end > maxPadding && !member.isOpenEnded {
		return fmt.Errorf("%d bytes are left over at the end of %s", size-end, member.field)
	}
	return err
}

// An origin is where XCDR1's alignment counts from. A parameter moves it to its own
// start. Some writers leave it there for the fields that follow, and others put it back.
type origin struct {
	moves bool
	// shift is its distance from the start of the data, modulo 8. It is 0 or 4.
	shift int
	// mattered is set once the shift has moved a field.
	mattered bool
}

func (o *origin) align(at, multiple int) int {
	if o.shift&(multiple-1) == 0 {
		return alignUp(at, multiple)
	}
	o.mattered = true
	return alignUp(at+o.shift, multiple) - o.shift
}

// chooseOrigin finds which kind of writer made a payload. Where the two differ they do
// so by four bytes, so only one reading ends with the payload.
func (d *decoder) chooseOrigin(body []byte, payloadSize int) error {
	trial := d.plan.decoders.Get().(*decoder)
	defer trial.release()
	leftOver := func(moves bool) int {
		trial.origin = origin{moves: moves}
		trial.begin(payloadSize)
		end, err := trial.walk(d.plan.root.steps, body, 0)
		if err != nil {
			return math.MaxInt
		}
		return len(body) - end
	}
	moved := leftOver(true)
	if d.moves = false; !trial.mattered {
		return nil
	}
	restored := leftOver(false)
	if max(moved, restored) < math.MaxInt && (moved <= maxPadding) == (restored <= maxPadding) && (moved <= maxPadding || d.plan.isOpenEnded) {
		return unsupported("in XCDR1, the alignment after an optional or mutable member differs by vendor, and the payload fits both")
	}
	d.moves = moved < restored
	return nil
}
