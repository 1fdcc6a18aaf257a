package ulog

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A layout says where the fields of a format lie. It is the [codec.Type] of its messages.
// Files share it, so it does not change once it is parsed.
type layout struct {
	name   string
	fields []field // without the hidden ones
	// A message has size bytes, or as few as used if it leaves out its last padding.
	size, used int
	// timestamp is that field's offset, or -1.
	timestamp      int
	depth, columns int
	asStruct       *arrow.StructType
	schema         *arrow.Schema
	// uses has the layouts of the nested fields, hidden or not.
	uses []*layout
}

// A field has either a basic or a nested type.
type field struct {
	name          string
	basic         *basic
	nested        *layout
	offset, count int
	isArray       bool
}

func (f field) itemSize() int {
	if f.nested != nil {
		return f.nested.size
	}
	return f.basic.size
}

// isHidden is true of padding, and of what holds no value.
func (f field) isHidden() bool {
	return strings.HasPrefix(f.name, "_padding") || f.count == 0 || f.nested != nil && len(f.nested.fields) == 0
}

func (f field) isList() bool { return f.isArray && f.basic != char }

func (l *layout) add(f field) {
	l.fields, l.used, l.columns = append(l.fields, f), f.offset+f.count*f.itemSize(), l.columns+1
	depth := 0
	if f.nested != nil {
		l.used -= f.nested.size - f.nested.used
		depth, l.columns = 1+f.nested.depth, l.columns+f.nested.columns
	}
	if f.isList() {
		depth++
	}
	l.depth = max(l.depth, depth)
	if f.name == "timestamp" && f.basic == basics["uint64_t"] && !f.isArray {
		l.timestamp = f.offset
	}
}

func (l *layout) arrowFields() []arrow.Field {
	fields := make([]arrow.Field, len(l.fields))
	for i, f := range l.fields {
		var t arrow.DataType
		if f.nested != nil {
			t = f.nested.asStruct
		} else {
			t = f.basic.arrow
		}
		if f.isList() {
			t = arrow.FixedSizeListOf(int32(f.count), t)
		}
		fields[i] = arrow.Field{Name: f.name, Type: t, Nullable: true}
	}
	return fields
}

func (l *layout) Schema() *arrow.Schema { return l.schema }

func (l *layout) fitsSize(values []byte) bool { return l.used <= len(values) && len(values) <= l.size }

// timeOf returns the log time of a message's values, and whether they fit l.
func (l *layout) timeOf(values []byte) (_ int64, fits bool) {
	if fits = l.fitsSize(values); !fits || l.timestamp < 0 {
		return 0, fits
	}
	return nanoseconds(values[l.timestamp:])
}

// misfit says why values do not fit.
func (l *layout) misfit(values []byte) error {
	if !l.fitsSize(values) {
		return fmt.Errorf("it has %d bytes, and %s takes %d", len(values), l.name, min(max(len(values), l.used), l.size))
	}
	return fmt.Errorf("its timestamp, %d µs, is beyond any clock", le.Uint64(values[l.timestamp:]))
}
