package core

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// A clock turns one file's stored times into the nanoseconds of the output.
type clock struct {
	scan.Clock
	offset int64
	// plus is the field that is added to Field, or nil.
	plus fieldpath.Path
	// terms are the scalar fields whose sum is the time of a [scan.FieldTime] clock.
	terms []term
}

// A term is a field that holds a time, or a part of one.
type term struct {
	path     fieldpath.Path
	dataType arrow.DataType
	// exponent is the power of ten that takes the field's unit to nanoseconds.
	exponent int
	// isUnsigned is set for an int32 that has [column.UnsignedMarker].
	isUnsigned bool
}

func newTerm(path fieldpath.Path, f arrow.Field, exponent int) term {
	return term{path, f.Type, exponent, f.Type.ID() == arrow.INT32 && Marked(f, column.UnsignedMarker)}
}

func unitExponent(unit string) (exponent int, known bool) {
	i := slices.Index([]string{"ns", "us", "ms", "s"}, cmp.Or(unit, "ns"))
	return 3 * i, i >= 0
}

func newClock(timestamp Timestamp, offset int64, stored StoredTopic) (*clock, *fault.Error) {
	c := &clock{Clock: scan.Clock{Kind: timestamp.Kind}, offset: offset}
	switch {
	case c.Kind == scan.LogTime && !stored.HasLogTime:
		return nil, fault.New(fault.UnsupportedTimestamp, "the file has no log time; take the time from a field or the row number")
	case c.Kind == scan.PublishTime && !stored.HasPublishTime:
		return nil, fault.New(fault.UnsupportedTimestamp, "the file has no publish time; take another clock")
	case c.Kind != scan.FieldTime:
		return c, nil
	}
	c.Field, c.Unit = timestamp.Field.Path, cmp.Or(timestamp.Unit, "ns")
	t, err := bindTerm(stored.Fields, c.Field, c.Unit)
	if err != nil {
		return nil, err
	}
	isDate := t.dataType.ID() == arrow.DATE32 || t.dataType.ID() == arrow.DATE64
	if !IsClockType(t.dataType) && (!isDate || timestamp.Plus == nil) {
		return nil, fault.New(fault.UnsupportedTimestamp,
			"%s is %s; a clock is a number, a timestamp, or a struct of seconds and nanoseconds", t.path, t.dataType).AtField(t.path)
	}
	if typed, ok := t.dataType.(arrow.TemporalWithUnit); ok {
		c.Unit = typed.TimeUnit().String()
	}
	if c.terms = t.scalars(); timestamp.Plus == nil {
		return c, nil
	}
	if t, err = bindTerm(stored.Fields, timestamp.Plus.Path, timestamp.PlusUnit); err != nil {
		return nil, err
	}
	if id := t.dataType.ID(); id == arrow.TIMESTAMP || id != arrow.STRING && !IsClockType(t.dataType) {
		return nil, fault.New(fault.UnsupportedTimestamp,
			"%s is %s; only a number, a duration or a time of day can be added to a clock", t.path, t.dataType).AtField(t.path)
	}
	c.plus, c.terms = t.path, append(c.terms, t.scalars()...)
	return c, nil
}

// bindTerm finds a field that has one value in each row. A type's own unit goes before the given one.
func bindTerm(stored []arrow.Field, path fieldpath.Path, unit string) (term, *fault.Error) {
	exponent, known := unitExponent(unit)
	if !known {
		return term{}, fault.New(fault.UnsupportedTimestamp, "the time unit is %q; it must be s, ms, us or ns", unit)
	}
	found := fieldpath.Lookup(stored, path)
	for _, parent := range found[:min(len(found), len(path)-1)] {
		if _, repeats := parent.Type.(arrow.ListLikeType); repeats {
			return term{}, fault.New(fault.UnsupportedTimestamp,
				"%s is inside the list or map %s, so a row has no one value of it; take another clock", path, parent.Name).AtField(path)
		}
	}
	if err := missingField(stored, path); err != nil {
		return term{}, err
	}
	dataType := found[len(found)-1].Type
	switch t := dataType.(type) {
	case arrow.TemporalWithUnit:
		exponent, _ = unitExponent(t.TimeUnit().String())
	case *arrow.Date64Type:
		exponent, _ = unitExponent("ms")
	}
	return newTerm(path, found[len(found)-1], exponent), nil
}

// scalars takes a struct apart into its seconds and their fraction.
func (t term) scalars() []term {
	stamp, isStruct := t.dataType.(*arrow.StructType)
	if !isStruct {
		return []term{t}
	}
	return stampTerms(t.path, stamp)
}

// IsClockType reports whether a field of that type can be a partition's clock.
//
// Deprecated: Only for unspool's own packages.
func IsClockType(t arrow.DataType) bool {
	switch t := t.(type) {
	case arrow.TemporalWithUnit:
		return true
	case *arrow.StructType:
		return stampTerms(nil, t) != nil
	}
	return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) || arrow.IsDecimal(t.ID())
}

// stampTerms returns a struct's seconds and their fraction, or nil if it lacks either.
func stampTerms(path fieldpath.Path, t *arrow.StructType) []term {
	child := func(exponent int, names ...string) *term {
		for _, name := range names {
			// JSON without a schema has float64, which holds either count exactly.
			if f, ok := t.FieldByName(name); ok && (arrow.IsInteger(f.Type.ID()) || f.Type.ID() == arrow.FLOAT64) {
				return new(newTerm(path.Child(name), f, exponent))
			}
		}
		return nil
	}
	seconds := child(9, "sec", "secs", "seconds", "tv_sec")
	fraction := cmp.Or(
		child(0, "nanosec", "nsec", "nsecs", "nanos", "nanoseconds", "tv_nsec"),
		child(3, "microsec", "usec", "usecs", "micros", "microseconds", "tv_usec"))
	if seconds == nil || fraction == nil {
		return nil
	}
	return []term{*seconds, *fraction}
}

// columns returns the scalar fields that the clock reads.
func (c *clock) columns() (paths []fieldpath.Path) {
	for _, t := range c.terms {
		paths = append(paths, t.path)
	}
	return paths
}

// storedWindow takes the offset out of a window, for a clock in nanoseconds.
func (c *clock) storedWindow(w scan.Window) scan.Window {
	// The offset itself may have no negative in int64; its complement does.
	subtract := func(t int64) int64 { return fromInt(t).add(^c.offset).add(1).clamped() }
	return scan.Window{Start: subtract(w.Start), End: subtract(w.End)}
}

// span bounds a split's times, given the bounds of the clock's columns.
func (c *clock) span(split scan.Split, bounds []scan.Bounds) (span scan.Window, known bool) {
	var first, last nanos
	switch stored := c.messageTimeSpan(split); {
	case stored != nil:
		first, last, known = fromInt(stored.Start), fromInt(stored.End), true
	case c.Kind == scan.RowNumber:
		first, last, known = nanos{lo: split.Rows.Start}, nanos{lo: split.Rows.End - 1}, true
	case c.Kind != scan.FieldTime || len(bounds) == 0:
	default:
		first, last, known = c.terms[0].span(bounds[0])
		for i, t := range c.terms[1:] {
			least, most, alsoKnown := t.span(bounds[1+i])
			first, last, known = first.add(least.clamped()), last.add(most.clamped()), known && alsoKnown
		}
	}
	return scan.Window{Start: first.add(c.offset).clamped(), End: last.add(c.offset).clamped()}, known
}

func (c *clock) messageTimeSpan(split scan.Split) *scan.Window {
	switch c.Kind {
	case scan.LogTime:
		return split.LogTime
	case scan.PublishTime:
		return split.PublishTime
	}
	return nil
}

// span is not known for text, whose order is not that of its times.
func (t term) span(b scan.Bounds) (first, last nanos, known bool) {
	convert := func(bound any) (nanos, bool) {
		switch v := bound.(type) {
		case int64:
			if t.dataType.ID() == arrow.DATE32 {
				return fromDays(int32(v)), true
			}
			// Bounds are in signed order, so a negative one says nothing of unsigned values.
			return fromInt(v).shift(t.exponent), v >= 0 || !t.isUnsigned
		case uint64:
			return nanos{lo: v}.shift(t.exponent), true
		case float64:
			return fromFloat(v, t.exponent), isFinite(v)
		}
		return nanos{}, false
	}
	first, firstKnown := convert(b.Min)
	last, lastKnown := convert(b.Max)
	return first, last, firstKnown && lastKnown
}
