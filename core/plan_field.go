package core

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/annotation"
)

// A Field is a name and a type, as a plan holds them.
type Field struct {
	Name string `json:"name"`
	// Type is "struct", "list", "fixed_size_list[N]", "map", or a scalar type as Arrow
	// prints it: "int64", "utf8", "timestamp[ns, tz=UTC]".
	Type string `json:"type"`
	// Fields are those of a struct, the item of a list, or the key and value of a map.
	Fields []Field `json:"fields,omitempty"`
	// Metadata has the field's [column.Annotation], under the keys that it has in Arrow.
	Metadata map[string]string `json:"metadata,omitempty"`
}

// PlanFields returns fields of column.Plain types as a plan holds them.
func PlanFields(fields []arrow.Field) []Field {
	described := make([]Field, len(fields))
	for i, f := range fields {
		d := Field{Name: f.Name, Type: f.Type.String()}
		if m := annotation.Only(f.Metadata); m.Len() > 0 {
			d.Metadata = m.ToMap()
		}
		if nested, ok := f.Type.(arrow.NestedType); ok {
			d.Type, d.Fields = nested.Name(), PlanFields(nested.Fields())
		}
		switch t := f.Type.(type) {
		case *arrow.MapType:
			d.Fields = d.Fields[0].Fields
		case *arrow.FixedSizeListType:
			d.Type = fmt.Sprintf(fixedListName, t.Len())
		}
		described[i] = d
	}
	return described
}

const fixedListName = "fixed_size_list[%d]"

// maxNullWidth bounds the values that stand behind one null, since a plan can ask for
// nulls of a type that no file has.
const maxNullWidth = 1 << 24

// arrowFields undoes PlanFields. Each value of theirs is repeated that often in a row.
func arrowFields(described []Field, repeats int) ([]arrow.Field, error) {
	fields, seen := make([]arrow.Field, len(described)), map[string]bool{}
	for i, d := range described {
		if seen[d.Name] {
			return nil, fmt.Errorf("two fields are named %q", d.Name)
		}
		t, err := d.arrowType(repeats)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.Name, err)
		}
		fields[i], seen[d.Name] = arrow.Field{Name: d.Name, Type: t, Nullable: true, Metadata: annotation.Only(arrow.MetadataFrom(d.Metadata))}, true
	}
	return fields, nil
}

// annotatedFields keeps only what [annotation.Fill] looks at, so no type can be wrong.
func annotatedFields(described []Field) []arrow.Field {
	fields := make([]arrow.Field, len(described))
	for i, d := range described {
		inner := d
		for inner.Type != "struct" && len(inner.Fields) > 0 {
			inner = inner.Fields[len(inner.Fields)-1] // The item of a list, or the value of a map.
		}
		fields[i] = arrow.Field{Name: d.Name, Type: arrow.StructOf(annotatedFields(inner.Fields)...), Metadata: arrow.MetadataFrom(d.Metadata)}
	}
	return fields
}

func (d Field) arrowType(repeats int) (arrow.DataType, error) {
	var n int
	isFixedList, isFixedBinary := scans(d.Type, fixedListName, &n), scans(d.Type, "fixed_size_binary[%d]", &n)
	if n < 0 || n > maxNullWidth/repeats {
		return nil, fmt.Errorf("the size of %s is out of range", d.Type)
	}
	children, err := arrowFields(d.Fields, repeats*max(n, 1))
	switch scalar := scalarType(d.Type); {
	case err != nil:
		return nil, err
	case d.Type == "struct":
		return arrow.StructOf(children...), nil
	case d.Type == "list" && len(children) == 1:
		return arrow.ListOf(children[0].Type), nil
	case isFixedList && n > 0 && len(children) == 1:
		return arrow.FixedSizeListOf(int32(n), children[0].Type), nil
	case d.Type == "map" && len(children) == 2:
		return arrow.MapOf(children[0].Type, children[1].Type), nil
	case isFixedBinary && len(children) == 0:
		return &arrow.FixedSizeBinaryType{ByteWidth: n}, nil
	case scalar != nil && len(children) == 0:
		return scalar, nil
	}
	return nil, fmt.Errorf("there is no type %q with %d fields", d.Type, len(children))
}

// scans reports whether text is the format with one integer in it.
func scans(text, format string, n *int) bool {
	_, err := fmt.Sscanf(text, format, n)
	return err == nil && text == fmt.Sprintf(format, *n)
}

// scalarType returns the type that prints as name, or nil.
func scalarType(name string) arrow.DataType {
	p, f := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	candidates := []arrow.DataType{
		arrow.Null, f.Boolean, p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64,
		f.Float16, p.Float32, p.Float64, arrow.BinaryTypes.String, arrow.BinaryTypes.Binary, f.Date32, f.Date64,
		f.Time32s, f.Time32ms, f.Time64us, f.Time64ns, f.MonthInterval, f.DayTimeInterval, f.MonthDayNanoInterval,
	}
	_, zone, _ := strings.Cut(strings.TrimSuffix(name, "]"), "tz=")
	for _, unit := range arrow.TimeUnitValues {
		candidates = append(candidates, &arrow.TimestampType{Unit: unit, TimeZone: zone}, &arrow.DurationType{Unit: unit})
	}
	if _, parameters, found := strings.Cut(name, "("); found {
		var precision, scale int32
		_, _ = fmt.Sscanf(parameters, "%d, %d", &precision, &scale) // If it fails, no candidate prints as name.
		candidates = append(candidates,
			&arrow.Decimal32Type{Precision: precision, Scale: scale}, &arrow.Decimal64Type{Precision: precision, Scale: scale},
			&arrow.Decimal128Type{Precision: precision, Scale: scale}, &arrow.Decimal256Type{Precision: precision, Scale: scale})
	}
	for _, t := range candidates {
		if t.String() == name {
			return t
		}
	}
	return nil
}
