package json

import (
	"cmp"
	"math"

	"github.com/unspool/unspool/core/scan"
)

// traits are what some value at one place is, or is not. The bits are stored.
type traits uint8

const (
	large traits = 1 << iota // an integer that a float may round
	notInt
	notUint
	notFloat
	notTime
	notNonFinite // a string other than "NaN", "Infinity" and "-Infinity"
	notPlain     // a number with a point or an exponent
)

// observed is what the samples hold at one place.
type observed struct {
	// name and literal are those of a [field].
	name, literal string

	types   types
	traits  traits
	strings stringKinds
	item    *observed
	fields  []*observed
	byName  map[string]int
	// low and high bound the numbers and times at the top level.
	low, high float64
}

func newObserved(name string) *observed {
	return &observed{name: name, literal: keyLiteral(name), low: math.Inf(1), high: math.Inf(-1)}
}

// An inference scans most payloads once. Only one that shows something new is checked
// first, so that a malformed one leaves no trace in the types.
type inference struct {
	scanner
	limits  scan.Limits
	root    observed
	columns int
	// checked is set once the current payload is known to be well formed.
	checked    bool
	transcoded Writer
}

// checkSyntax makes a payload the next to be scanned, if it is well formed.
func (s *scanner) checkSyntax(payload []byte, limits scan.Limits) error {
	s.start(payload)
	if err := s.skip(limits.Nesting); err != nil {
		return withLimits(err, limits)
	}
	err := s.finish()
	s.start(payload)
	return err
}

func (in *inference) add(payload []byte) error {
	in.start(payload)
	in.checked = false
	if err := in.observe(&in.root, in.limits.Nesting); err != nil {
		return withLimits(err, in.limits)
	}
	return in.finish()
}

// check comes before any change to the types.
func (in *inference) check() error {
	if in.checked {
		return nil
	}
	in.checked = true
	return new(scanner).checkSyntax(in.data, in.limits)
}

// observe adds the next value to o.
func (in *inference) observe(o *observed, levels int) (err error) {
	t, isColumn := typeAt(in.peek()), levels == in.limits.Nesting-1
	var found traits
	switch t {
	case objectType:
		err = in.observeObject(o, levels)
	case arrayType:
		err = in.observeArray(o, levels)
	case numberType:
		found, err = in.observeNumber(o, isColumn)
	case stringType:
		o.strings |= in.transcoded.stringKindAt(in.at)
		found, err = in.observeString(o, isColumn)
	default:
		err = in.skip(0)
	}
	if err == nil && (t&^o.types != 0 || found&^o.traits != 0) {
		if err = in.check(); err == nil {
			o.types, o.traits = o.types|t, o.traits|found
		}
	}
	return err
}

func (in *inference) observeNumber(o *observed, isColumn bool) (found traits, err error) {
	var n number
	if !in.number(&n) {
		return 0, in.expected("a value")
	}
	if isColumn {
		o.include(n.estimate())
	}
	if n.isLargeInteger() {
		found |= large
	}
	if !n.plain {
		found |= notPlain
	}
	if !n.fitsFloat() {
		found |= notFloat
	}
	if o.traits&notInt == 0 {
		if _, ok := n.int64(); !ok {
			found |= notInt
		}
	}
	if o.traits&notUint == 0 {
		if _, ok := n.uint64(); !ok {
			found |= notUint
		}
	}
	return found, nil
}

func (in *inference) observeString(o *observed, isColumn bool) (traits, error) {
	text, err := in.string()
	if value, ok := nonFinite(text); ok {
		o.include(value, true)
		return notTime, nil
	}
	if err == nil && isColumn && o.traits&notTime == 0 {
		if nanos, ok := parseTime(text); ok {
			o.include(float64(nanos), int64(float64(nanos)) == nanos)
			return notNonFinite, nil
		}
	}
	return notTime | notNonFinite, err
}

// include widens the bounds to v, unless that is NaN.
func (o *observed) include(v float64, exact bool) {
	const maxError = 1e-15
	low, high := v, v
	if !exact {
		slack := math.Copysign(maxError, v)
		low, high = v*(1-slack), v*(1+slack)
	}
	if low < o.low {
		o.low = low
	}
	if high > o.high {
		o.high = high
	}
}

func (in *inference) observeArray(o *observed, levels int) (err error) {
	if levels <= 0 {
		return errTooDeep
	}
	if o.item == nil {
		if err := in.check(); err != nil {
			return err
		}
		o.item = newObserved("")
	}
	for more := in.open(']'); more && err == nil; {
		if err = in.observe(o.item, levels-1); err == nil {
			more, err = in.next(']')
		}
	}
	return err
}

func (in *inference) observeObject(o *observed, levels int) (err error) {
	if levels <= 0 {
		return errTooDeep
	}
	for i, more := 0, in.open('}'); more && err == nil; i++ {
		if in.peek(); i >= len(o.fields) || o.fields[i].literal == "" || !in.take(o.fields[i].literal) {
			if i, err = in.observeKey(o); err != nil {
				return err
			}
		}
		if err = in.observe(o.fields[i], levels-1); err == nil {
			more, err = in.next('}')
		}
	}
	return err
}

// observeKey reads a key, and returns its place among o's fields.
func (in *inference) observeKey(o *observed) (int, error) {
	key, err := in.key()
	if err != nil {
		return 0, err
	}
	if i, ok := o.byName[string(key)]; ok {
		return i, nil
	}
	if err := in.check(); err != nil {
		return 0, err
	}
	return in.addField(o, string(key))
}

func (in *inference) addField(o *observed, name string) (int, error) {
	if in.columns++; in.columns > in.limits.Columns {
		return 0, tooWide(in.limits)
	}
	if o.byName == nil {
		o.byName = map[string]int{}
	}
	o.byName[name], o.fields = len(o.fields), append(o.fields, newObserved(name))
	return len(o.fields) - 1, nil
}

func (o *observed) node() *node {
	switch t := o.types &^ nullType; {
	case t == objectType && len(o.fields) > 0:
		return o.object()
	case t == arrayType:
		return newArray(o.item.node())
	case t == stringType:
		return newLeaf(cmp.Or(o.strings, textString).kind()) // A survey keeps no kinds.
	case t == boolType:
		return newLeaf(boolKind)
	case t == numberType:
		return newLeaf(o.numberKind())
	}
	return newLeaf(textKind)
}

func (o *observed) object() *node {
	n := newObject()
	for _, f := range o.fields {
		n.add(f.name, f.node())
	}
	return n
}

// numberKind prefers floats. Many writers drop the point from a whole float, so a
// sample of zeros is no promise that 0.5 will not follow.
func (o *observed) numberKind() kind {
	switch {
	case o.traits&(large|notFloat) == 0:
		return floatKind
	case o.traits&notInt == 0:
		return intKind
	case o.traits&notUint == 0:
		return uintKind
	}
	return textKind
}
