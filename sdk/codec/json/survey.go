package json

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
)

// A Survey finds the columns of a table whose rows are JSON objects. Unlike [Infer] it can
// be made in parts, merged and stored. It is not safe for concurrent use.
type Survey struct{ in inference }

// NewSurvey returns a survey of no rows.
func NewSurvey(limits scan.Limits) *Survey {
	return &Survey{inference{limits: limits.OrDefault()}}
}

var errNotObject = errors.New("not a JSON object")

// Add takes in one row, and keeps no reference to it. A row that is no well-formed object
// gets an error without a kind, and does not change the columns.
func (s *Survey) Add(row []byte) error {
	defer s.in.start(nil)
	if s.in.start(row); s.in.peek() != '{' {
		return errNotObject
	}
	return s.in.add(row)
}

// Merge adds the columns of the rows that another survey has seen, as if they came next.
func (s *Survey) Merge(other *Survey) error { return s.in.merge(&s.in.root, &other.in.root) }

func (in *inference) merge(o, other *observed) (err error) {
	o.types, o.traits = o.types|other.types, o.traits|other.traits
	o.low, o.high = min(o.low, other.low), max(o.high, other.high)
	if other.item != nil {
		if o.item == nil {
			o.item = newObserved("")
		}
		if err := in.merge(o.item, other.item); err != nil {
			return err
		}
	}
	for _, f := range other.fields {
		i, known := o.byName[f.name]
		if !known {
			if i, err = in.addField(o, f.name); err != nil {
				return err
			}
		}
		if err := in.merge(o.fields[i], f); err != nil {
			return err
		}
	}
	return nil
}

// A Column is what a survey has seen under one top-level key.
type Column struct {
	Name string
	// Empty is set if every value is null, and Integers if every other is an int64 with no
	// point or exponent. Exact is set unless some number is one that a float64 would change.
	Empty, Integers, Exact bool
	// No number, and no time in nanoseconds, is below Min or above Max. Min is above Max
	// if there is none.
	Min, Max float64
}

// Columns returns the top-level keys in the order of their first appearance.
func (s *Survey) Columns() []Column {
	columns := make([]Column, len(s.in.root.fields))
	for i, f := range s.in.root.fields {
		t := f.types &^ nullType
		columns[i] = Column{
			Name: f.name, Empty: t == 0, Integers: t == numberType && f.traits&(notInt|notPlain) == 0, Exact: f.traits&(large|notFloat) == 0,
			Min: f.low, Max: f.high,
		}
	}
	return columns
}

// Type returns the type that [Infer] would, except that a top-level key whose strings are
// all RFC 3339 times is a timestamp, and that the strings "NaN", "Infinity" and "-Infinity"
// count as floats. The fields at the dotted paths in chosen get those types instead:
// bool, int64, float64, timestamp[ns, UTC] or utf8.
//
// Decoding a value that its column cannot hold is invalid-request. A key that the survey
// has not seen is passed over, and leaves an unread-fields warning in the table.
func (s *Survey) Type(chosen map[string]arrow.DataType) (codec.Type, error) {
	kinds := map[string]kind{}
	for path, want := range chosen {
		for _, k := range []kind{boolKind, intKind, floatKind, timeKind, looseKind} {
			if arrow.TypeEqual(newLeaf(k).arrowType(), want) {
				kinds[path] = k
			}
		}
		if _, ok := kinds[path]; !ok {
			return nil, fault.New(fault.InvalidRequest, "%s cannot be read from JSON as %s", path, want)
		}
	}
	t, err := newType(s.in.root.columns("", kinds), s.in.limits, true)
	if err == nil {
		t.(*messageType).tabular = true
	}
	return t, err
}

func (o *observed) columns(prefix string, chosen map[string]kind) *node {
	n := newObject()
	for _, f := range o.fields {
		n.add(f.name, f.column(prefix+f.name, chosen))
	}
	return n
}

func (o *observed) column(path string, chosen map[string]kind) *node {
	if k, ok := chosen[path]; ok {
		return newLeaf(k)
	}
	switch t := o.types &^ nullType; {
	case t == 0:
		return newLeaf(looseKind)
	case t&^numberType == stringType && o.traits&(notNonFinite|large|notFloat) == 0:
		return newLeaf(floatKind)
	case t == stringType && o.traits&notTime == 0:
		return newLeaf(timeKind)
	case t == objectType && len(o.fields) > 0:
		return o.columns(path+".", chosen)
	case t == arrayType && o.item != nil:
		return newArray(o.item.column(path, chosen))
	}
	return o.node()
}

// Member returns the first value of a top-level key: the text of a string, or the JSON of
// anything else. It is nil for null, and if the row lacks the key or is malformed before
// the value's end. The result may be a part of row.
func Member(row []byte, key string, limits scan.Limits) []byte {
	var s scanner
	if s.start(row); s.peek() != '{' {
		return nil
	}
	for more := s.open('}'); more; more, _ = s.next('}') {
		name, err := s.key()
		if err != nil {
			return nil
		}
		found, first := string(name) == key, s.peek()
		if found && first == '"' {
			text, _ := s.string()
			return text
		}
		start := s.at
		if s.skip(limits.OrDefault().Nesting) != nil || found && first == 'n' {
			return nil
		} else if found {
			return s.data[start:s.at]
		}
	}
	return nil
}
