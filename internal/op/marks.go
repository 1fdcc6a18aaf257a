package op

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// These are keys of field metadata, each with the value "true".
const (
	// RowNumberMarker and TimestampMarker mark the first two columns of a read, and no other.
	RowNumberMarker = "roboto.topic_data.row_number"
	TimestampMarker = "roboto.topic_data.timestamp"
	// TimeMarker marks a copy of a time under another name.
	TimeMarker = "unspool.time"
)

// SchemaOf puts the row number and the time before the values, under names that those leave free.
func SchemaOf(values []arrow.Field) *arrow.Schema {
	marked := func(name string, t arrow.DataType, marker string) arrow.Field {
		for slices.ContainsFunc(values, func(f arrow.Field) bool { return f.Name == name }) {
			name += "_"
		}
		return arrow.Field{Name: name, Type: t, Metadata: arrow.NewMetadata([]string{marker}, []string{"true"})}
	}
	return arrow.NewSchema(append([]arrow.Field{
		marked("_row", arrow.PrimitiveTypes.Uint64, RowNumberMarker),
		marked("_index", arrow.PrimitiveTypes.Int64, TimestampMarker),
	}, values...), nil)
}

// IsTime reports whether a field has one of the times that a read adds, in nanoseconds: that of
// the row or of a joined row, a message time, or a copy of one. The field is a member of parent,
// which is the row itself unless it is nested.
func IsTime(f arrow.Field, parent *arrow.StructType, nested bool) bool {
	if f.Type.ID() != arrow.INT64 {
		return false
	}
	if f.Name == "_log_time" || f.Name == "_publish_time" || f.Metadata.FindKey(TimestampMarker) >= 0 || f.Metadata.FindKey(TimeMarker) >= 0 {
		return true
	}
	// A joined row's time has no marker. Its name gains underscores if the topic has a field of that name.
	name := strings.TrimRight(f.Name, "_")
	_, isStored := parent.FieldIdx(f.Name + "_")
	return !isStored && (nested && name == "_index" || strings.HasSuffix(name, "._index"))
}
