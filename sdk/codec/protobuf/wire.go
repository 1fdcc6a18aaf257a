package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/unspool/unspool/core/column"
)

// scan sorts one occurrence of the message s into its children's slots.
//
// Nearly all time is spent in this loop, so it reads the common shapes of a field
// itself, and leaves the others to readField.
func (s *slot) scan(b []byte, row int) error {
	for at := s.scanDoubles(b, row); at < len(b); {
		var number uint64
		var data []byte
		tag := uint64(b[at])
		switch shape, left := tag&0x87, len(b)-at; {
		case shape == uint64(protowire.Fixed64Type) && left >= 9:
			number, at = binary.LittleEndian.Uint64(b[at+1:at+9]), at+9
		case shape == uint64(protowire.BytesType) && left >= 2 && int(b[at+1]) < min(0x80, left-1):
			end := at + 2 + int(b[at+1])
			data, at = b[at+2:end], end
		case shape == uint64(protowire.Fixed32Type) && left >= 5:
			number, at = uint64(binary.LittleEndian.Uint32(b[at+1:at+5])), at+5
		default:
			var size int
			if tag, number, data, size = readField(b[at:]); size < 0 {
				return s.malformed(tag)
			}
			at += size
		}
		i := s.find(tag >> 3)
		if i < 0 {
			if tag>>3 == 0 {
				return s.malformed(tag)
			}
			continue
		}
		child := s.children[i]
		op := child.ops[tag&7]
		if child.choice != nil && op != opSkip {
			if err := child.choose(row); err != nil {
				return err
			}
		}
		switch op {
		case opSet:
			child.numbers[row], child.isSet[row] = number, true
		case opPart:
			child.occurrences = append(child.occurrences, occurrence{data, row})
		case opItem:
			child.addItem(number, row)
		case opPacked:
			if err := child.addPacked(data, row); err != nil {
				return err
			}
		case opCheck:
			if err := child.checkValue(data); err != nil {
				return err
			}
		case opSkip: // As in every protobuf library, another wire type makes a field unknown.
		}
	}
	return nil
}

// scanDoubles does scan's work for the 64-bit fields that b starts with, and returns
// their size. In a vector or a quaternion that is all of b.
func (s *slot) scanDoubles(b []byte, row int) (at int) {
	for ; at+9 <= len(b) && b[at]&0x87 == byte(protowire.Fixed64Type); at += 9 {
		child := s.doubles[b[at]>>3&15]
		if child == nil {
			break
		}
		child.numbers[row], child.isSet[row] = binary.LittleEndian.Uint64(b[at+1:at+9]), true
	}
	return at
}

// check finds what scan and the passes below it would, but keeps nothing.
func (f *field) check(b []byte) error {
	for len(b) > 0 {
		if tag := b[0]; tag&0x87 == byte(protowire.Fixed64Type) && tag>>3 != 0 && len(b) >= 9 {
			b = b[9:]
			continue
		}
		tag, _, data, size := readField(b)
		if size < 0 {
			return f.malformed(tag)
		}
		b = b[size:]
		if len(data) == 0 {
			continue
		}
		if i := f.find(tag >> 3); i >= 0 {
			child, wire := f.fields[i], protowire.Type(tag&7)
			if wire != child.wire && (wire != protowire.BytesType || !child.repeated || !child.isNumeric()) {
				continue
			}
			if err := child.checkValue(data); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkValue checks the bytes of a message, or of packed numbers.
func (f *field) checkValue(data []byte) error {
	switch {
	case f.isStruct:
		return f.check(data)
	case f.wire == protowire.Fixed64Type && len(data)%8 != 0, f.wire == protowire.Fixed32Type && len(data)%4 != 0:
		return f.badPacking()
	case f.wire == protowire.VarintType:
		for len(data) > 0 {
			_, size := protowire.ConsumeVarint(data)
			if size < 0 {
				return f.badPacking()
			}
			data = data[size:]
		}
	}
	return nil
}

// readField reads the field at the start of b, which is not empty. Its value is a
// number, or the data within a length or a group. size is negative if it is malformed.
func readField(b []byte) (tag, number uint64, data []byte, size int) {
	tag, at := uint64(b[0]), 1
	if tag >= 0x80 {
		tag, at = protowire.ConsumeVarint(b)
	}
	if at < 0 || tag>>3 == 0 || tag>>3 > uint64(protowire.MaxValidNumber) {
		return 0, 0, nil, -1
	}
	switch b = b[at:]; protowire.Type(tag & 7) {
	case protowire.VarintType:
		number, size = protowire.ConsumeVarint(b)
	case protowire.Fixed64Type:
		number, size = protowire.ConsumeFixed64(b)
	case protowire.Fixed32Type:
		var narrow uint32
		narrow, size = protowire.ConsumeFixed32(b)
		number = uint64(narrow)
	case protowire.BytesType:
		data, size = protowire.ConsumeBytes(b)
	case protowire.StartGroupType:
		data, size = protowire.ConsumeGroup(protowire.Number(tag>>3), b)
	default:
		return 0, 0, nil, -1
	}
	if size < 0 {
		return tag, 0, nil, -1
	}
	return tag, number, data, at + size
}

func (s *slot) addItem(number uint64, row int) {
	s.counts[row]++
	switch s.wire {
	case protowire.Fixed64Type:
		column.Append(s.items, number)
	case protowire.Fixed32Type:
		column.Append(s.items, uint32(number))
	default:
		s.scratch = append(s.scratch, number)
	}
}

func (s *slot) addPacked(data []byte, row int) error {
	if s.wire == protowire.VarintType {
		return s.addVarints(data, row)
	}
	shift := 3
	if s.wire == protowire.Fixed32Type {
		shift = 2
	}
	n := len(data) >> shift
	if n<<shift != len(data) {
		return s.badPacking()
	}
	s.counts[row] += n
	copy(s.items.Extend(n), data)
	return nil
}

func (s *slot) addVarints(data []byte, row int) error {
	numbers := s.scratch
	for len(data) > 0 {
		number, size := uint64(data[0]), 1
		if number >= 0x80 {
			if number, size = protowire.ConsumeVarint(data); size < 0 {
				return s.badPacking()
			}
		}
		numbers, data = append(numbers, number), data[size:]
	}
	s.counts[row] += len(numbers) - len(s.scratch)
	s.scratch = numbers
	return nil
}

// malformed returns the error for a field of the message f that cannot be read.
func (f *field) malformed(tag uint64) error {
	switch i := f.find(tag >> 3); {
	case i >= 0:
		return fmt.Errorf("%s is cut short or malformed", f.fields[i].path())
	case f.parent != nil:
		return fmt.Errorf("%s is not a protobuf message", f.path())
	}
	return errors.New("the payload is not a protobuf message")
}

func (f *field) badPacking() error {
	return fmt.Errorf("%s is not a whole number of packed %s values", f.path(), f.kind)
}
