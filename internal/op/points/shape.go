package points

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op/cell"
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
		"height": cell.IsNumber, "width": cell.IsNumber, "point_step": cell.IsNumber, "row_step": cell.IsNumber, "data": cell.IsBytes,
		"fields": cell.IsListOf(isStructWith("name", "offset", "datatype")),
	},
	optional: map[string]func(arrow.DataType) bool{"is_bigendian": cell.IsBool},
}, {
	name: "foxglove-cloud", isCloud: true, open: openFoxgloveCloud,
	required: map[string]func(arrow.DataType) bool{
		"point_stride": cell.IsNumber, "data": cell.IsBytes, "fields": cell.IsListOf(isStructWith("name", "offset", "type")),
	},
}, {
	name: "ros-scan", open: openROSScan,
	required: map[string]func(arrow.DataType) bool{"angle_min": cell.IsNumber, "angle_increment": cell.IsNumber, "ranges": cell.IsListOf(cell.IsNumber)},
	optional: map[string]func(arrow.DataType) bool{"range_min": cell.IsNumber, "range_max": cell.IsNumber, "intensities": cell.IsListOf(cell.IsNumber)},
}, {
	name: "foxglove-scan", open: openFoxgloveScan,
	required: map[string]func(arrow.DataType) bool{"start_angle": cell.IsNumber, "end_angle": cell.IsNumber, "ranges": cell.IsListOf(cell.IsNumber)},
	optional: map[string]func(arrow.DataType) bool{"intensities": cell.IsListOf(cell.IsNumber)},
}}

func shapeNamed(name string) *shape {
	if i := slices.IndexFunc(shapes, func(s shape) bool { return s.name == name }); i >= 0 {
		return &shapes[i]
	}
	return nil
}

func (s shape) fits(schema *arrow.Schema) bool {
	for name, is := range s.required {
		if !is(cell.TypeOf(schema, name)) {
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

func isStructWith(names ...string) func(arrow.DataType) bool {
	return func(t arrow.DataType) bool {
		s, ok := t.(*arrow.StructType)
		return ok && !slices.ContainsFunc(names, func(name string) bool { _, has := s.FieldIdx(name); return !has })
	}
}
