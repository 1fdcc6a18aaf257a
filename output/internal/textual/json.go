package textual

import (
	"bytes"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/internal/util/printable"
)

// compileJSON returns the JSON form of a type's values, null included.
func compileJSON(t arrow.DataType) Binder { return OrElse("null", CompileValidJSON(t)) }

// CompileValidJSON returns the JSON form of a type's values that are not null.
func CompileValidJSON(t arrow.DataType) Binder {
	switch t := t.(type) {
	case *arrow.StructType:
		object := CompileObject(t.Fields())
		return func(a arrow.Array) Appender { return object(a.(*array.Struct).Field) }
	case arrow.ListLikeType:
		if m, ok := t.(*arrow.MapType); ok && m.KeyType().ID() == arrow.STRING {
			return compileSequence('{', compileMember(m), '}')
		}
		return reuseRepeats(t.Elem(), compileSequence('[', compileJSON(t.Elem()), ']'))
	}
	bind, shape := CompileScalar(t)
	switch shape {
	case Bare:
		return bind
	case Floating:
		return quoteNonFinite(bind)
	case Token:
		return func(a arrow.Array) Appender {
			value := bind(a)
			return func(dst []byte, i int) []byte { return append(value(append(dst, '"'), i), '"') }
		}
	default:
		return Rewrite(bind, appendJSONString)
	}
}

// CompileObject is the binder of a struct or a whole row, given its fields' arrays.
func CompileObject(fields []arrow.Field) func(child func(int) arrow.Array) Appender {
	keys, binders := make([][]byte, len(fields)), make([]Binder, len(fields))
	for k, f := range fields {
		if k > 0 {
			keys[k] = []byte{','}
		}
		keys[k] = append(appendJSONString(keys[k], []byte(f.Name)), ':')
		binders[k] = compileJSON(f.Type)
	}
	return func(child func(int) arrow.Array) Appender {
		values := make([]Appender, len(binders))
		for k, bind := range binders {
			values[k] = bind(child(k))
		}
		return func(dst []byte, i int) []byte {
			dst = append(dst, '{')
			for k, value := range values {
				dst = value(append(dst, keys[k]...), i)
			}
			return append(dst, '}')
		}
	}
}

func compileSequence(opening byte, bindItems Binder, closing byte) Binder {
	return func(a arrow.Array) Appender {
		list := a.(array.ListLike)
		item := bindItems(list.ListValues())
		return func(dst []byte, i int) []byte {
			dst = append(dst, opening)
			start, end := list.ValueOffsets(i)
			for j := start; j < end; j++ {
				if j > start {
					dst = append(dst, ',')
				}
				dst = item(dst, int(j))
			}
			return append(dst, closing)
		}
	}
}

// reuseRepeats copies the text of a short list of floats that is the same from row to row,
// as a covariance or a calibration is.
func reuseRepeats(item arrow.DataType, bind Binder) Binder {
	if !arrow.IsFloating(item.ID()) {
		return bind
	}
	const maxListBytes = 1 << 10
	width := int64(item.(arrow.FixedWidthDataType).Bytes())
	return func(a arrow.Array) Appender {
		list, value := a.(array.ListLike), bind(a)
		items := list.ListValues()
		if items.Len() == 0 || items.NullN() > 0 {
			return value
		}
		all := items.Data().Buffers()[1].Bytes()[int64(items.Data().Offset())*width:]
		// text is that of previous, once it has come twice.
		var previous, text []byte
		return func(dst []byte, i int) []byte {
			start, end := list.ValueOffsets(i)
			if current := all[start*width : end*width]; len(current) > maxListBytes || !bytes.Equal(current, previous) {
				previous, text = current, text[:0]
				return value(dst, i)
			}
			if len(text) == 0 {
				text = value(text, i)
			}
			return append(dst, text...)
		}
	}
}

// compileMember writes a map's entries as the members of an object.
func compileMember(t *arrow.MapType) Binder {
	bindKeys, bindValues := CompileValidJSON(t.KeyType()), compileJSON(t.ItemType())
	return func(a arrow.Array) Appender {
		entries := a.(*array.Struct)
		key, value := bindKeys(entries.Field(0)), bindValues(entries.Field(1))
		return func(dst []byte, i int) []byte { return value(append(key(dst, i), ':'), i) }
	}
}

// quoteNonFinite makes strings of the floats that JSON has no number for, which
// are those that end in a letter.
func quoteNonFinite(bind Binder) Binder {
	return func(a arrow.Array) Appender {
		value := bind(a)
		return func(dst []byte, i int) []byte {
			start := len(dst)
			if dst = value(dst, i); dst[len(dst)-1] <= '9' {
				return dst
			}
			return append(value(append(dst[:start], '"'), i), '"')
		}
	}
}

// appendJSONString escapes all that [printable.String] does, which is more than JSON
// requires, so that the output is safe on a terminal.
func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c <= '~' && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if r < utf8.RuneSelf || r == utf8.RuneError || printable.IsControl(r) {
			dst = appendJSONEscape(append(dst, text[copied:i]...), r)
			copied = i + size
		}
		i += size
	}
	return append(append(dst, text[copied:]...), '"')
}

func appendJSONEscape(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	switch r {
	case '"', '\\':
		return append(dst, '\\', byte(r))
	case '\n':
		return append(dst, `\n`...)
	case '\r':
		return append(dst, `\r`...)
	case '\t':
		return append(dst, `\t`...)
	}
	return append(dst, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
