package filter

import (
	"math/big"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/fieldindex"
)

// A binder turns expressions into conditions on fields of known types.
type binder struct {
	source string
	fields *fieldindex.Index
	paths  []fieldpath.Path
}

func (b binder) bind(e expr) (condition, error) {
	switch e := e.(type) {
	case junction:
		terms := make([]condition, len(e.terms))
		for i, term := range e.terms {
			var err error
			if terms[i], err = b.bind(term); err != nil {
				return nil, err
			}
		}
		if e.any {
			terms = withSets(terms)
		}
		return andOr{e.any, terms}, nil
	case negation:
		term, err := b.bind(e.term)
		return notCondition{term}, err
	case nullTest:
		index, _, err := b.field(e.field)
		return isNull{index}, err
	}
	return b.relation(e.(comparison))
}

func (b binder) field(o *operand) (index int, t arrow.DataType, err error) {
	found := b.fields.Lookup(o.path)
	for _, parent := range found[:min(len(found), len(o.path)-1)] {
		if _, repeats := parent.Type.(arrow.ListLikeType); repeats {
			return 0, nil, faultAt(b.source, o.span, "%s is a %s, so a row has no one value of %s", parent.Name, parent.Type.Name(), o.path)
		}
	}
	if len(found) < len(o.path) {
		missing := o.path[:len(found)+1]
		f := faultAt(b.source, o.span, "there is no field %s; text goes in 'single quotes'", missing).AtField(missing)
		f.Kind = fault.FieldNotInFile
		return 0, nil, f
	}
	index, _ = slices.BinarySearchFunc(b.paths, o.path, fieldpath.Compare)
	return index, found[len(found)-1].Type, nil
}

func (b binder) relation(c comparison) (condition, error) {
	left, t, err := b.field(c.left)
	if err != nil {
		return nil, err
	}
	if _, nested := t.(arrow.NestedType); nested {
		return nil, faultAt(b.source, c.left.span, "%s is a %s, and only scalars can be compared", c.left.path, t.Name())
	}
	r := relation{left: left, right: left, accepts: c.accepts}
	var ok bool
	if c.right.path == nil {
		if r.ordering, ok = againstLiteral(t, c.right.literal); !ok {
			return nil, faultAt(b.source, c.right.span, "%s is %s, so compare it with %s", c.left.path, t, literalFor(t))
		}
		return r, nil
	}
	var other arrow.DataType
	if r.right, other, err = b.field(c.right); err != nil {
		return nil, err
	}
	if r.ordering, ok = againstField(t, other); !ok {
		return nil, faultAt(b.source, c.right.span, "%s is %s and %s is %s, which cannot be compared", c.left.path, t, c.right.path, other)
	}
	return r, nil
}

func literalFor(t arrow.DataType) string {
	switch id := t.ID(); {
	case id == arrow.BOOL:
		return "true or false"
	case isText(t):
		return "'text in single quotes'"
	case id == arrow.TIMESTAMP || id == arrow.DATE32 || id == arrow.DATE64:
		return "a time like '2024-05-01T12:00:00Z', or a number in its stored unit"
	case isSigned(t) || isUnsigned(t) || arrow.IsFloating(id) || arrow.IsDecimal(id):
		return "a number"
	}
	return "nothing; it can only be tested for null"
}

func againstLiteral(t arrow.DataType, literal any) (_ ordering, ok bool) {
	if t.ID() == arrow.NULL {
		return neverKnown, true
	}
	switch v := literal.(type) {
	case bool:
		return againstBool(v), t.ID() == arrow.BOOL
	case string:
		if isText(t) {
			return againstValue(textValues, v), true
		}
		if ticks := ticksOf(v, t); ticks != nil {
			return againstNumber(t, number{exact: ticks})
		}
	case number:
		return againstNumber(t, v)
	}
	return ordering{}, false
}

// ticksOf returns a time in the stored unit of a timestamp or date type, or nil.
func ticksOf(text string, t arrow.DataType) *big.Rat {
	var tick time.Duration
	switch t := t.(type) {
	case *arrow.TimestampType:
		tick = t.Unit.Multiplier()
	case *arrow.Date32Type:
		tick = 24 * time.Hour
	case *arrow.Date64Type:
		tick = time.Millisecond
	default:
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if moment, err := time.Parse(layout, text); err == nil {
			nanos := new(big.Int).Mul(big.NewInt(moment.Unix()), big.NewInt(int64(time.Second)))
			return new(big.Rat).SetFrac(nanos.Add(nanos, big.NewInt(int64(moment.Nanosecond()))), big.NewInt(int64(tick)))
		}
	}
	return nil
}
