package core

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// A clock turns one file's stored times into the nanoseconds of the output.
type clock struct {
	scan.Clock
	offset int64
	// exponent is the power of ten that takes the field's unit to nanoseconds.
	exponent int
	// seconds and nanoseconds name the children of a field that is a struct.
	seconds, nanoseconds string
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
	var known bool
	if c.exponent, known = unitExponent(c.Unit); !known {
		return nil, fault.New(fault.UnsupportedTimestamp, "the time unit is %q; it must be s, ms, us or ns", c.Unit)
	}
	if err := c.bindField(stored.Fields); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *clock) bindField(stored []arrow.Field) *fault.Error {
	path := fieldpath.Path(c.Field)
	found := fieldpath.Lookup(stored, path)
	for _, parent := range found[:min(len(found), len(path)-1)] {
		if _, repeats := parent.Type.(arrow.ListLikeType); repeats {
			return fault.New(fault.UnsupportedTimestamp,
				"%s is inside the list or map %s, so a row has no one value of it; take another clock", path, parent.Name).AtField(path)
		}
	}
	if err := missingField(stored, path); err != nil {
		return err
	}
	t := found[len(found)-1].Type
	if !IsClockType(t) {
		return fault.New(fault.UnsupportedTimestamp,
			"%s is %s; a clock is a number, a timestamp, or a struct of seconds and nanoseconds", path, t).AtField(path)
	}
	switch t := t.(type) {
	case arrow.TemporalWithUnit:
		c.Unit = t.TimeUnit().String()
		c.exponent, _ = unitExponent(c.Unit)
	case *arrow.StructType:
		c.seconds, c.nanoseconds = stampFields(t)
	}
	return nil
}

// IsClockType reports whether a field of that type can be a partition's clock.
func IsClockType(t arrow.DataType) bool {
	switch t := t.(type) {
	case arrow.TemporalWithUnit:
		return true
	case *arrow.StructType:
		seconds, nanoseconds := stampFields(t)
		return seconds != "" && nanoseconds != ""
	}
	return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) || arrow.IsDecimal(t.ID())
}

func stampFields(t *arrow.StructType) (seconds, nanoseconds string) {
	return numberChild(t, "sec", "secs", "seconds", "tv_sec"), numberChild(t, "nanosec", "nsec", "nsecs", "nanos", "nanoseconds", "tv_nsec")
}

// numberChild takes float64 too, which is what JSON without a schema has. It holds any
// count of seconds or nanoseconds that a stamp needs exactly.
func numberChild(t *arrow.StructType, names ...string) string {
	for _, name := range names {
		if f, ok := t.FieldByName(name); ok && (arrow.IsInteger(f.Type.ID()) || f.Type.ID() == arrow.FLOAT64) {
			return name
		}
	}
	return ""
}

// columns returns the scalar fields that the clock reads.
func (c *clock) columns() []fieldpath.Path {
	path := fieldpath.Path(c.Field)
	switch {
	case c.Kind != scan.FieldTime:
		return nil
	case c.seconds != "":
		return []fieldpath.Path{path.Child(c.seconds), path.Child(c.nanoseconds)}
	}
	return []fieldpath.Path{path}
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
	switch envelope := c.envelopeSpan(split); {
	case envelope != nil:
		first, last, known = fromInt(envelope.Start), fromInt(envelope.End), true
	case c.Kind == scan.RowNumber:
		first, last, known = nanos{lo: split.Rows.Start}, nanos{lo: split.Rows.End - 1}, true
	case c.Kind != scan.FieldTime || len(bounds) == 0:
	case c.seconds == "":
		first, last, known = boundsToNanos(bounds[0], c.exponent)
	default:
		first, last, known = boundsToNanos(bounds[0], 9)
		least, most, alsoKnown := boundsToNanos(bounds[1], 0)
		first, last, known = first.add(least.clamped()), last.add(most.clamped()), known && alsoKnown
	}
	return scan.Window{Start: first.add(c.offset).clamped(), End: last.add(c.offset).clamped()}, known
}

func (c *clock) envelopeSpan(split scan.Split) *scan.Window {
	switch c.Kind {
	case scan.LogTime:
		return split.LogTime
	case scan.PublishTime:
		return split.PublishTime
	}
	return nil
}

func boundsToNanos(b scan.Bounds, exponent int) (first, last nanos, known bool) {
	convert := func(bound any) (nanos, bool) {
		switch v := bound.(type) {
		case int64:
			return fromInt(v).shift(exponent), true
		case uint64:
			return nanos{lo: v}.shift(exponent), true
		case float64:
			return fromFloat(v, exponent), isFinite(v)
		}
		return nanos{}, false
	}
	first, firstKnown := convert(b.Min)
	last, lastKnown := convert(b.Max)
	return first, last, firstKnown && lastKnown
}
