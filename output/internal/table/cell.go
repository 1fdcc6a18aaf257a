package table

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/unspool/unspool/internal/util/printable"
	"github.com/unspool/unspool/output/internal/textual"
)

const (
	nullCell  = "null"
	cellWidth = 60 // terminal columns, unless there are some to spare
	listBytes = 24 // of items, after which a list gives only its length
	blobBytes = 8
	// firstEpochTime is in 1973. A smaller time counts from a boot or a simulation's start.
	firstEpochTime = 1e17
)

// cellLimits say how much of a value a cell keeps.
type cellLimits struct {
	width int // terminal columns
	wide  bool
}

// textBytes is more than a cell shows, and bounds the work on a long string.
func (l cellLimits) textBytes() int {
	if l.wide {
		return math.MaxInt
	}
	return 8 * l.width
}

func (l cellLimits) cut(cell string) string {
	if l.wide {
		return cell
	}
	return cut(cell, l.width)
}

func isTimeColumn(f arrow.Field) bool {
	marked, _ := f.Metadata.GetValue("roboto.topic_data.timestamp")
	return marked == "true" && f.Type.ID() == arrow.INT64
}

// compileCell returns the short form of a field's values, null included. Unless it is wide, its
// cost does not grow with a value's size.
func (l cellLimits) compileCell(f arrow.Field) textual.Binder {
	if isTimeColumn(f) {
		return textual.OrElse(nullCell, textual.ViaSlice(appendRowTime))
	}
	return textual.OrElse(nullCell, l.compileValidCell(f.Type))
}

func (l cellLimits) compileValidCell(t arrow.DataType) textual.Binder {
	switch t := t.(type) {
	case *arrow.StructType:
		return l.compileStructCell(t)
	case arrow.ListLikeType:
		return l.compileListCell(t)
	case *arrow.StringType:
		return textual.ViaValue(func(dst []byte, v string) []byte { return append(dst, v[:min(len(v), l.textBytes())]...) })
	case *arrow.BinaryType, *arrow.FixedSizeBinaryType:
		return textual.ViaValue(l.appendBlob)
	}
	bind, shape := textual.CompileScalar(t)
	if shape == textual.Floating && !l.wide {
		return textual.Rewrite(bind, appendRounded)
	}
	return bind
}

func (l cellLimits) compileStructCell(t *arrow.StructType) textual.Binder {
	fields := t.Fields()
	binders := make([]textual.Binder, len(fields))
	for k, f := range fields {
		binders[k] = l.compileCell(f)
	}
	return func(a arrow.Array) textual.Appender {
		values := make([]textual.Appender, len(fields))
		for k, bind := range binders {
			values[k] = bind(a.(*array.Struct).Field(k))
		}
		return func(dst []byte, i int) []byte {
			dst = append(dst, '{')
			for k := 0; k < len(values) && len(dst) < l.textBytes(); k++ {
				if k > 0 {
					dst = append(dst, ", "...)
				}
				dst = values[k](append(append(dst, fields[k].Name...), ": "...), i)
			}
			return append(dst, '}')
		}
	}
}

func (l cellLimits) compileListCell(t arrow.ListLikeType) textual.Binder {
	bindItems := l.compileCell(t.ElemField())
	return func(a arrow.Array) textual.Appender {
		list := a.(array.ListLike)
		item := bindItems(list.ListValues())
		return func(dst []byte, i int) []byte {
			start, end := list.ValueOffsets(i)
			dst = append(dst, '[')
			first := len(dst)
			for j := start; j < end; j++ {
				if j > start {
					dst = append(dst, ", "...)
				}
				before := len(dst)
				if dst = item(dst, int(j)); len(dst)-first <= listBytes || l.wide {
					continue
				}
				if j > start {
					dst = append(dst[:before], "…"...)
				} else {
					dst = append(dst[:first], cut(printable.String(string(dst[first:]))+", …", cellWidth-listBytes)...)
				}
				return fmt.Appendf(dst, "] (%d)", end-start)
			}
			return append(dst, ']')
		}
	}
}

func appendRowTime(dst []byte, ns int64) []byte {
	if ns < firstEpochTime {
		return strconv.AppendInt(dst, ns, 10)
	}
	return time.Unix(0, ns).UTC().AppendFormat(dst, textual.DateTimeLayout+".000000000Z")
}

func (l cellLimits) appendBlob(dst, v []byte) []byte {
	if l.wide {
		return hex.AppendEncode(append(dst, "0x"...), v)
	}
	dst = hex.AppendEncode(append(dst, "0x"...), v[:min(len(v), blobBytes)])
	if len(v) > blobBytes {
		dst = fmt.Appendf(dst, "… (%d bytes)", len(v))
	}
	return dst
}

// appendRounded shortens a float's text to six decimals, or if it is tiny or
// huge to four digits.
func appendRounded(dst, exact []byte) []byte {
	v, err := strconv.ParseFloat(string(exact), 64)
	if err != nil {
		return append(dst, exact...)
	}
	format, digits := byte('f'), 6
	if size := math.Abs(v); size < 1e-4 || size >= 1e16 {
		format, digits = 'e', 3
	}
	if rounded := strconv.AppendFloat(dst, v, format, digits, 64); len(rounded)-len(dst) < len(exact) {
		return rounded
	}
	return append(dst, exact...)
}

// cut shortens printable text to a width on the terminal.
func cut(s string, width int) string {
	if len(s) <= width || text.StringWidth(s) <= width {
		return s
	}
	for i, r := range s {
		if width -= text.RuneWidth(r); width < 1 {
			return s[:i] + "…"
		}
	}
	return s
}
