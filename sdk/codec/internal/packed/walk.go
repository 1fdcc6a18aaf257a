package packed

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/unspool/unspool/core/fault"
)

// walkAll walks payloads up to the first that does not fit.
func (d *decoder) walkAll(payloads [][]byte) (int, error) {
	header, padding := cdrHeaderSize, maxPadding
	if d.plan.dialect == ros1 {
		header, padding = 0, 0
	}
	for i, payload := range payloads {
		body := payload[header:]
		if d.plan.isOpenEnded {
			body = withoutStatedPadding(payload)
		}
		if d.plan.hasParameters {
			if err := d.chooseOrigin(body, len(payload)); err != nil {
				return i, err
			}
		}
		d.begin(len(payload))
		end, err := d.walk(d.plan.root.steps, body, 0)
		if err != nil {
			return i, err
		}
		if left := len(body) - end; left > padding && !d.explainsTail(body, end) {
			return i, fmt.Errorf("%d of its %d bytes are left over after the last field", left, len(payload))
		}
	}
	return len(payloads), nil
}

// begin resets what is counted for each payload.
func (d *decoder) begin(payloadSize int) {
	d.hollowLeft, d.absentBytes, d.payloadSize = d.plan.limits.Expansion, 0, payloadSize
	d.shift, d.seen = 0, d.seen[:0]
}

// walk checks and notes the steps that start at data[at], and returns their end.
// Alignment counts from the start of data.
func (d *decoder) walk(steps []step, data []byte, at int) (int, error) {
	for i := range steps {
		s := &steps[i]
		at = d.align(at, s.align)
		if s.kind == runStep {
			if s.size > len(data)-at {
				return 0, s.cutShort()
			}
			d.addSpan(s, data[at:at+s.size])
			at += s.size
			continue
		}
		count := uint32(s.size)
		if s.kind < arrayStep {
			if len(data)-at < 4 {
				return 0, s.cutShort()
			}
			if count = binary.LittleEndian.Uint32(data[at:]); d.bigEndian {
				count = bits.ReverseBytes32(count)
			}
			at += 4
		}
		if s.kind > binaryStep {
			var err error
			if at, err = d.walkNested(s, count, data, at); err != nil {
				return 0, err
			}
			continue
		}
		if int64(count) > int64(len(data)-at) {
			return 0, s.tooLong(count, len(data)-at)
		}
		value := data[at : at+int(count)]
		at += len(value)
		if s.kind == cTextStep && len(value) > 0 {
			if value[len(value)-1] != 0 {
				return 0, fmt.Errorf("the string %s does not end with a zero byte", s.field)
			}
			value = value[:len(value)-1]
		}
		d.addSpan(s, value)
	}
	return at, nil
}

func (d *decoder) addSpan(s *step, span []byte) {
	if s.note != none {
		n := &d.notes[s.note]
		n.spans = append(n.spans, span)
	}
}

func (d *decoder) addCount(s *step, count uint32) {
	if s.note != none {
		n := &d.notes[s.note]
		n.counts = append(n.counts, count)
	}
}

// walkNested walks what follows the count of a step that is not a plain string.
func (d *decoder) walkNested(s *step, count uint32, data []byte, at int) (int, error) {
	switch s.kind {
	case wideTextStep:
		return d.walkWideText(s, count, data, at)
	case delimitedStep, appendableStep:
		return d.walkDelimited(s, count, data, at)
	case memberStep:
		return d.walkMember(s, data, at)
	case optionalStep:
		return d.walkOptional(s, data, at)
	case unionStep:
		return d.walkUnion(s, data, at)
	case mutableStep:
		return d.walkMutable(s, data, at)
	}
	if s.kind == sequenceStep {
		d.addCount(s, count)
	}
	switch {
	case count == 0: // Nothing is padded for items that are not there.
		return at, nil
	case s.items.least == 0:
		if d.hollowLeft -= int64(count); d.hollowLeft < 0 {
			return 0, fault.New(fault.LimitExceeded,
				"with %s, the message holds more than %d empty messages; raise --max-expansion", s.field, d.plan.limits.Expansion)
		}
	case uint64(count)*uint64(s.items.least) > uint64(len(data)-at):
		return 0, s.tooLong(count, len(data)-at)
	}
	return d.walkItems(s, int(count), data, at)
}

func (d *decoder) walkItems(s *step, count int, data []byte, at int) (int, error) {
	if len(s.items.steps) == 0 {
		return at, nil
	}
	if s.stride > 0 {
		run := &s.items.steps[0]
		at = d.align(at, run.align)
		size := (count-1)*s.stride + run.size
		if size > len(data)-at {
			return 0, s.cutShort()
		}
		d.addSpan(run, data[at:at+size])
		return at + size, nil
	}
	for range count {
		var err error
		if at, err = d.walk(s.items.steps, data, at); err != nil {
			return 0, err
		}
	}
	return at, nil
}

func (d *decoder) walkDelimited(s *step, size uint32, data []byte, at int) (int, error) {
	if int64(size) > int64(len(data)-at) {
		return 0, s.tooLong(size, len(data)-at)
	}
	end := at + int(size)
	at, err := d.walk(s.body, data[:end], at)
	if err == nil && end-at > maxPadding && s.kind != appendableStep {
		err = fmt.Errorf("%d bytes are left over at the end of %s", end-at, s.field)
	}
	return end, err
}

func (s *step) cutShort() error {
	if s.kind == runStep {
		return fmt.Errorf("it ends within the fixed-size fields from %s on", s.field)
	}
	return fmt.Errorf("it ends within %s", s.field)
}

func (s *step) tooLong(length uint32, left int) error {
	return fmt.Errorf("%s has a length of %d, and only %d bytes follow", s.field, length, left)
}
