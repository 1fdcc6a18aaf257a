package packed

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// This file reads samples from a writer that has another version of an appendable
// struct. Members that the definition lacks are passed over, and those that the
// sample lacks are null.

// isOpenEnded reports whether XCDR1 can tell the versions of a message apart. It
// gives a struct no length, so all that may vary must come last in the payload.
func isOpenEnded(t *rostype.Type) bool {
	if t.Extensibility != rostype.Appendable || t.IsUnion {
		return false
	}
	for i, f := range t.Fields {
		if holdsAppendable(f.Type) && (i < len(t.Fields)-1 || !isOpenEnded(f.Type)) {
			return false
		}
	}
	return true
}

func holdsAppendable(t *rostype.Type) bool {
	if t.Elem != nil {
		return holdsAppendable(t.Elem)
	}
	return t.Extensibility == rostype.Appendable ||
		slices.ContainsFunc(t.Fields, func(f rostype.Field) bool { return holdsAppendable(f.Type) })
}

// withoutStatedPadding returns the body of a payload less the padding that the last
// two bits of its header count, which would otherwise pass for small members.
func withoutStatedPadding(payload []byte) []byte {
	body := payload[cdrHeaderSize:]
	if len(body) == 0 || len(body)%4 != 0 {
		return body
	}
	return body[:len(body)-int(payload[cdrHeaderSize-1]&3)]
}

// walkMember walks a member of the struct that ends with data. One that would start
// at or past that end is absent. One that is cut by it is damaged.
func (d *decoder) walkMember(s *step, data []byte, at int) (int, error) {
	steps := s.items.steps
	if len(steps) == 0 || len(data)-at > maxPadding || d.align(at, leadingAlignment(steps)) < len(data) {
		d.addCount(s, 1)
		return d.walk(steps, data, at)
	}
	return len(data), d.passAbsent(s)
}

// passAbsent makes a member null.
func (d *decoder) passAbsent(s *step) error {
	if d.absentBytes += int64(s.size); d.absentBytes > d.plan.limits.Expanded(int64(d.payloadSize)) {
		return fault.New(fault.LimitExceeded,
			"with %s, the members that the message lacks would be too many times larger than its payload; raise --max-expansion", s.field)
	}
	d.noteAbsent(s)
	return nil
}

func leadingAlignment(steps []step) int {
	if first := &steps[0]; first.kind == arrayStep && len(first.items.steps) > 0 {
		return leadingAlignment(first.items.steps)
	}
	return steps[0].align
}

// noteAbsent notes zeros and empty values for a step, so that the fill keeps every
// column in step.
func (d *decoder) noteAbsent(s *step) {
	inner, times := s.body, 1
	switch {
	case s.body != nil:
	case s.note == none:
		return
	case s.kind == runStep:
		d.addZeros(s, s.size)
	case s.kind == sequenceStep:
		d.addCount(s, 0)
	case s.kind == memberStep:
		d.addCount(s, 0)
		inner = s.items.steps
	case s.kind == arrayStep && s.stride > 0:
		run := &s.items.steps[0]
		d.addZeros(run, (s.size-1)*s.stride+run.size)
	case s.kind == arrayStep:
		inner, times = s.items.steps, s.size
	default:
		d.addSpan(s, nil)
	}
	for range times {
		for i := range inner {
			d.noteAbsent(&inner[i])
		}
	}
}

func (d *decoder) addZeros(run *step, size int) {
	if len(d.zeros) < size {
		d.zeros = make([]byte, 2*size)
	}
	d.addSpan(run, d.zeros[:size])
}

func (d *decoder) fillMember(s *step, present []uint32) {
	b := d.builders[s.column]
	first := b.Len()
	d.fill(s.items, len(present), 0)
	for i, count := range present {
		if count == 0 {
			setNull(b, first+i)
		}
	}
}

// setNull makes a value null, and all the values within it.
func setNull(b *column.Builder, i int) {
	b.SetNull(i)
	switch t := b.Type().(type) {
	case *arrow.StructType:
		for k := range t.NumFields() {
			setNull(b.Child(k), i)
		}
	case *arrow.FixedSizeListType:
		for k := range int(t.Len()) {
			setNull(b.Child(0), i*int(t.Len())+k)
		}
	}
}
