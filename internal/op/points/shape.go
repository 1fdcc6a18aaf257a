package points

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
)

// A shape is a kind of message that holds points, known by its fields alone.
type shape struct {
	// name is stored in plans.
	name string
	// A message has all of required, and may have optional.
	required, optional map[string]func(arrow.DataType) bool
	isCloud            bool
	open               func(messages arrow.RecordBatch, fields []Field) reader
}

var shapes = []shape{{
	name: "ros-cloud", isCloud: true, open: openROSCloud,
	required: map[string]func(arrow.DataType) bool{
		"height": isNumber, "width": isNumber, "point_step": isNumber, "row_step": isNumber, "data": isBytes,
		"fields": isListOf(isStructWith("name", "offset", "datatype")),
	},
	optional: map[string]func(arrow.DataType) bool{"is_bigendian": isBool},
}, {
	name: "foxglove-cloud", isCloud: true, open: openFoxgloveCloud,
	required: map[string]func(arrow.DataType) bool{
		"point_stride": isNumber, "data": isBytes, "fields": isListOf(isStructWith("name", "offset", "type")),
	},
}, {
	name: "ros-scan", open: openROSScan,
	required: map[string]func(arrow.DataType) bool{"angle_min": isNumber, "angle_increment": isNumber, "ranges": isListOf(isNumber)},
	optional: map[string]func(arrow.DataType) bool{"range_min": isNumber, "range_max": isNumber, "intensities": isListOf(isNumber)},
}, {
	name: "foxglove-scan", open: openFoxgloveScan,
	required: map[string]func(arrow.DataType) bool{"start_angle": isNumber, "end_angle": isNumber, "ranges": isListOf(isNumber)},
	optional: map[string]func(arrow.DataType) bool{"intensities": isListOf(isNumber)},
}}

func shapeNamed(name string) *shape {
	if i := slices.IndexFunc(shapes, func(s shape) bool { return s.name == name }); i >= 0 {
		return &shapes[i]
	}
	return nil
}

func (s shape) fits(schema *arrow.Schema) bool {
	for name, is := range s.required {
		if !is(typeOf(schema, name)) {
			return false
		}
	}
	return true
}

// paths returns the fields of the shape that a schema has, in the schema's order.
func (s shape) paths(schema *arrow.Schema) (paths []fieldpath.Path) {
	for _, f := range schema.Fields() {
		if is := s.optional[f.Name]; s.required[f.Name] != nil || is != nil && is(f.Type) {
			paths = append(paths, fieldpath.Path{f.Name})
		}
	}
	return paths
}

func typeOf(schema *arrow.Schema, name string) arrow.DataType {
	if i := schema.FieldIndices(name); len(i) > 0 {
		return schema.Field(i[0]).Type
	}
	return arrow.Null
}

func isBool(t arrow.DataType) bool { return t.ID() == arrow.BOOL }

func isNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || t.ID() == arrow.FLOAT32 || t.ID() == arrow.FLOAT64
}

func isBytes(t arrow.DataType) bool {
	return t.ID() == arrow.BINARY || isListOf(func(item arrow.DataType) bool { return item.ID() == arrow.UINT8 })(t)
}

func isListOf(is func(arrow.DataType) bool) func(arrow.DataType) bool {
	return func(t arrow.DataType) bool {
		list, ok := t.(arrow.ListLikeType)
		return ok && is(list.Elem())
	}
}

func isStructWith(names ...string) func(arrow.DataType) bool {
	return func(t arrow.DataType) bool {
		s, ok := t.(*arrow.StructType)
		return ok && !slices.ContainsFunc(names, func(name string) bool { _, has := s.FieldIdx(name); return !has })
	}
}
