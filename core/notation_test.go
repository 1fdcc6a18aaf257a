package core_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
)

// parseFields reads text such as `x int64, pose {x float64}, ranges [float32]`.
func parseFields(text string) []arrow.Field {
	t := tokens(regexp.MustCompile(`[][{}]|[^][{}, ]+`).FindAllString(text+"}", -1))
	return t.fields()
}

type tokens []string

func (t *tokens) next() (token string) {
	token, *t = (*t)[0], (*t)[1:]
	return token
}

func (t *tokens) fields() (fields []arrow.Field) {
	for name := t.next(); name != "}"; name = t.next() {
		f := arrow.Field{Name: name, Nullable: true}
		if f.Type = t.dataType(); strings.HasPrefix((*t)[0], "roboto.") || strings.HasPrefix((*t)[0], "unspool.") {
			f.Metadata = arrow.NewMetadata([]string{t.next()}, []string{"true"})
		}
		fields = append(fields, f)
	}
	return fields
}

func (t *tokens) dataType() arrow.DataType {
	switch name, rest, _ := strings.Cut(t.next(), ":"); name {
	case "{":
		return arrow.StructOf(t.fields()...)
	case "[":
		defer t.next()
		return arrow.ListOf(t.dataType())
	case "large_list":
		return arrow.LargeListOfField(arrow.Field{Name: "element", Type: t.dataType()})
	case "pair":
		return arrow.FixedSizeListOf(2, t.dataType())
	case "map":
		return arrow.MapOf(arrow.BinaryTypes.String, t.dataType())
	case "dictionary":
		return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: t.dataType()}
	case "timestamp":
		return &arrow.TimestampType{Unit: map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond}[rest]}
	case "decimal":
		precision, scale, _ := strings.Cut(rest, ":")
		return must(arrow.NarrowestDecimalType(int32(must(strconv.Atoi(precision))), int32(must(strconv.Atoi(scale)))))
	default:
		p := arrow.PrimitiveTypes
		for _, known := range []arrow.DataType{
			p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64, p.Float32, p.Float64, p.Date32, arrow.Null,
			arrow.FixedWidthTypes.Float16, arrow.FixedWidthTypes.Boolean, arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString,
		} {
			if known.Name() == name {
				return known
			}
		}
		panic("unknown type " + name)
	}
}

func fieldsText(fields []arrow.Field) string {
	texts := make([]string, len(fields))
	for i, f := range fields {
		texts[i] = f.Name + " " + typeText(f.Type)
	}
	return strings.Join(texts, ", ")
}

func typeText(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.StructType:
		return "{" + fieldsText(t.Fields()) + "}"
	case *arrow.ListType:
		return "[" + typeText(t.Elem()) + "]"
	case *arrow.FixedSizeListType:
		return "pair " + typeText(t.Elem())
	case *arrow.MapType:
		return "map " + typeText(t.ItemType())
	}
	return t.String()
}

func valueText(values arrow.Array, i int) string {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return "null"
	}
	var parts []string
	switch values := values.(type) {
	case *array.Struct:
		for j, f := range values.DataType().(*arrow.StructType).Fields() {
			parts = append(parts, f.Name+":"+valueText(values.Field(j), i))
		}
		return "{" + strings.Join(parts, " ") + "}"
	case array.ListLike:
		for j, end := values.ValueOffsets(i); j < end; j++ {
			parts = append(parts, valueText(values.ListValues(), int(j)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	return strings.Clone(values.ValueStr(i))
}

func rowTexts(batch arrow.RecordBatch) []string {
	rows := make([]string, batch.NumRows())
	for i := range rows {
		for _, values := range batch.Columns() {
			rows[i] += " " + valueText(values, i)
		}
		rows[i] = rows[i][1:]
	}
	return rows
}

func faultText(label string, err error) string {
	f, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return fmt.Sprintf("%s without a kind: %v", label, err)
	}
	text := fmt.Sprintf("%s %s: %s", label, f.Kind, f)
	if f.FieldPath != nil {
		text += fmt.Sprintf(" (field_path %s)", f.FieldPath)
	}
	if f.RowNumber != nil {
		text += fmt.Sprintf(" (row_number %d)", *f.RowNumber)
	}
	return text
}

// transcript executes a plan, and returns a line for its value fields and for each
// row, warning and error, in the order in which they came.
func transcript(ctx context.Context, plan *core.Plan, opener core.FileDecoderOpener, options core.Options, hearWarnings bool) (lines []string) {
	if hearWarnings {
		options.OnWarning = func(warning *fault.Error) { lines = append(lines, faultText("warning", warning)) }
	}
	result, err := core.Execute(ctx, plan, opener, options)
	if err != nil {
		return append(lines, faultText("error", err))
	}
	schema := result.Schema()
	lines = append(lines, strings.TrimSuffix(schema.Field(0).Name+", "+schema.Field(1).Name+", "+fieldsText(schema.Fields()[2:]), ", "))
	for batch, err := range result.Batches() {
		if err != nil {
			lines = append(lines, faultText("error", err))
			continue
		}
		if !batch.Schema().Equal(schema) || batch.NumRows() == 0 {
			lines = append(lines, fmt.Sprintf("a batch of %d rows has the schema %s", batch.NumRows(), batch.Schema()))
		}
		lines = append(lines, rowTexts(batch)...)
		batch.Release()
	}
	return lines
}
