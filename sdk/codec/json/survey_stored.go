package json

import (
	"encoding/binary"
	"errors"
	"math"
)

const surveyVersion = 1

var errBadSurvey = errors.New("the stored survey is damaged, or of another version")

// MarshalBinary returns the survey's columns, without their bounds.
func (s *Survey) MarshalBinary() ([]byte, error) {
	return s.in.root.appendTo([]byte{surveyVersion}), nil
}

// appendTo writes the types, the traits, the item of an array, and the named fields.
func (o *observed) appendTo(dst []byte) []byte {
	dst = append(dst, byte(o.types), byte(o.traits))
	if o.types&arrayType != 0 {
		dst = o.item.appendTo(dst)
	}
	dst = binary.AppendUvarint(dst, uint64(len(o.fields)))
	for _, f := range o.fields {
		dst = f.appendTo(append(binary.AppendUvarint(dst, uint64(len(f.name))), f.name...))
	}
	return dst
}

// UnmarshalBinary replaces the columns of a survey from [NewSurvey] by stored ones.
func (s *Survey) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != surveyVersion {
		return errBadSurvey
	}
	s.in = inference{limits: s.in.limits.OrDefault()}
	rest, err := s.in.restore(&s.in.root, data[1:], s.in.limits.Nesting)
	if err == nil && len(rest) > 0 {
		return errBadSurvey
	}
	return err
}

func (in *inference) restore(o *observed, data []byte, levels int) (rest []byte, err error) {
	if levels < 0 {
		return nil, tooDeep(in.limits)
	} else if len(data) < 2 {
		return nil, errBadSurvey
	}
	o.types, o.traits, rest = types(data[0]), traits(data[1]), data[2:]
	o.low, o.high = math.Inf(-1), math.Inf(1)
	if o.types&arrayType != 0 {
		o.item = newObserved("")
		if rest, err = in.restore(o.item, rest, levels-1); err != nil {
			return nil, err
		}
	}
	count, rest, err := cutCount(rest)
	for ; err == nil && count > 0; count-- {
		var size, i int
		if size, rest, err = cutCount(rest); err != nil {
			break
		}
		if i, err = in.addField(o, string(rest[:size])); err == nil {
			rest, err = in.restore(o.fields[i], rest[size:], levels-1)
		}
	}
	return rest, err
}

// cutCount reads a number that the bytes after it must be able to back.
func cutCount(data []byte) (count int, rest []byte, err error) {
	v, n := binary.Uvarint(data)
	if n <= 0 || v > uint64(len(data)-n) {
		return 0, nil, errBadSurvey
	}
	return int(v), data[n:], nil
}
