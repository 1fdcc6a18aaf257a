package points

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op/cell"
)

// A Field is a column of the points.
type Field struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Count, if it is above 1, makes the column a list of that size.
	Count int64 `json:"count,omitempty"`
}

var scalars = map[string]arrow.DataType{
	"int8": arrow.PrimitiveTypes.Int8, "uint8": arrow.PrimitiveTypes.Uint8,
	"int16": arrow.PrimitiveTypes.Int16, "uint16": arrow.PrimitiveTypes.Uint16,
	"int32": arrow.PrimitiveTypes.Int32, "uint32": arrow.PrimitiveTypes.Uint32,
	"int64": arrow.PrimitiveTypes.Int64, "uint64": arrow.PrimitiveTypes.Uint64,
	"float32": arrow.PrimitiveTypes.Float32, "float64": arrow.PrimitiveTypes.Float64,
	"bool": arrow.FixedWidthTypes.Boolean,
}

// The types by their codes. ROS counts the signed type of each size first, and Foxglove the unsigned.
var (
	rosTypes      = []string{1: "int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64", "int64", "uint64", "bool"}
	foxgloveTypes = []string{1: "uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"}
)

const (
	maxFields = 4096
	maxCount  = 1 << 20
)

func (f Field) dataType() arrow.DataType {
	if f.Count > 1 {
		return arrow.FixedSizeListOf(int32(f.Count), scalars[f.Type])
	}
	return scalars[f.Type]
}

// width is the bytes of one value, and size those of all Count.
func (f Field) width() int  { return max(1, scalars[f.Type].(arrow.FixedWidthDataType).Bytes()) }
func (f Field) size() int64 { return int64(f.width()) * max(1, f.Count) }

func describe(fields []Field) string {
	const shown = 24
	var texts []string
	for _, f := range fields[:min(len(fields), shown)] {
		text := fmt.Sprintf("%.40q %s", f.Name, f.Type)
		if f.Count > 1 {
			text += fmt.Sprintf("[%d]", f.Count)
		}
		texts = append(texts, text)
	}
	if len(fields) > shown {
		texts = append(texts, "…")
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

// A layout is the fields of one cloud, and where each lies in a point.
type layout struct {
	fields  []Field
	offsets map[string]placed
}

type placed struct {
	Field
	offset int64
}

// A dialect is how a kind of cloud writes the type of a field.
type dialect struct {
	typeField string
	types     []string
}

func (d dialect) typeAt(codes arrow.Array, i int) string {
	// Protobuf and FlatBuffers give an enum by its name.
	if name := strings.ToLower(cell.Text(codes, i)); scalars[name] != nil {
		return name
	}
	if code := cell.Size(codes, i); code < int64(len(d.types)) {
		return d.types[code]
	}
	return ""
}

// read takes the fields of the cloud in a row. Its names refer to the batch's memory.
func (l *layout) read(lists arrow.Array, row int, d dialect, bigEndian bool) *fault.Error {
	if l.offsets == nil {
		l.offsets = map[string]placed{}
	}
	l.fields = l.fields[:0]
	clear(l.offsets)
	items, from, to := cell.List(lists, row)
	if to-from > maxFields {
		return fault.New(fault.LimitExceeded, "the cloud has %d fields, and --points takes at most %d", to-from, maxFields)
	}
	names, offsets, codes, counts := cell.Child(items, "name"), cell.Child(items, "offset"), cell.Child(items, d.typeField), cell.Child(items, "count")
	for i := from; i < to; i++ {
		f := Field{Name: cell.Text(names, i), Type: d.typeAt(codes, i)}
		// Some writers leave the count of a single value at 0.
		if count := cell.Size(counts, i); count > 1 {
			f.Count = count
		}
		switch _, repeated := l.offsets[f.Name]; {
		case f.Name == "_" || f.Name == "": // PCL calls its padding "_".
			continue
		case f.Type == "":
			return fault.New(fault.CorruptFile, "the cloud's field %.40q has the unknown type %.40q", f.Name, codes.ValueStr(i))
		case f.Count > maxCount:
			return fault.New(fault.CorruptFile, "the cloud's field %.40q claims %d values for each point", f.Name, f.Count)
		case repeated:
			return fault.New(fault.CorruptFile, "the cloud has two fields named %.40q", f.Name)
		}
		l.fields, l.offsets[f.Name] = append(l.fields, f), placed{f, cell.Size(offsets, i)}
	}
	l.unpack("rgb", bigEndian)
	l.unpack("rgba", bigEndian)
	return nil
}

// unpack replaces a colour that is packed as 0xAARRGGBB with a field for each letter of its
// name, unless such a field exists.
func (l *layout) unpack(name string, bigEndian bool) {
	packed, ok := l.offsets[name]
	if !ok || packed.Count > 1 || packed.width() != 4 {
		return
	}
	channels := make([]Field, 0, 4)
	for i := range len(name) {
		if _, taken := l.offsets[name[i:i+1]]; taken {
			return
		}
		channels = append(channels, Field{Name: name[i : i+1], Type: "uint8"})
	}
	order := "bgra"
	if bigEndian {
		order = "argb"
	}
	for _, f := range channels {
		l.offsets[f.Name] = placed{f, packed.offset + int64(strings.Index(order, f.Name))}
	}
	delete(l.offsets, name)
	i := slices.Index(l.fields, packed.Field)
	l.fields = slices.Replace(l.fields, i, i+1, channels...)
}

// has reports whether the layout has just these fields, in any order.
func (l *layout) has(fields []Field) bool {
	return len(fields) == len(l.fields) && !slices.ContainsFunc(fields, func(f Field) bool { return l.offsets[f.Name].Field != f })
}
