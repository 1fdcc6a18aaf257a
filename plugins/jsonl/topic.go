package jsonl

import (
	"cmp"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/json"
)

// ownColumns start each line that unspool writes, and have these marks in its results.
var ownColumns = [...]struct{ name, marker string }{
	{"_row", "roboto.topic_data.row_number"},
	{"_index", "roboto.topic_data.timestamp"},
}

type topic struct {
	sdk.Topic
	index   *topicIndex
	rowType codec.Type
	// cells is how many values a row has at least, nulls included.
	cells int
}

func (f *file) describeTopics() error {
	f.byName = map[string]*topic{}
	for _, x := range f.index.Topics {
		t := &topic{Topic: sdk.Topic{Name: cmp.Or(x.Name, f.stem), Encoding: "json", Rows: &x.Rows}, index: x}
		if err := f.findColumns(t); err != nil {
			return err
		}
		// Every line with keys of its own would take time in the square of their number.
		if nulls := float64(x.Rows) * float64(t.cells) * 8; nulls > float64(f.limits.Expanded(f.index.Offset)) {
			t.Err = fault.New(fault.LimitExceeded, "the nulls for missing keys take over %d times the size of the file; raise --max-expansion", f.limits.Expansion)
		}
		f.topics, f.byName[t.Name] = append(f.topics, t), t
	}
	if f.growing || len(f.topics) == 0 {
		return nil
	}
	return f.checkOptions()
}

func (f *file) findColumns(t *topic) error {
	survey := json.NewSurvey(f.limits)
	if err := survey.UnmarshalBinary(t.index.Survey); err != nil {
		return err
	}
	columns, chosen := survey.Columns(), map[string]arrow.DataType{}
	inferred, err := survey.Type(nil)
	if err != nil {
		return err
	}
	own := countOwnColumns(columns, inferred.Schema())
	for i, c := range columns {
		guess := inferred.Schema().Field(i).Type
		// In a stream, a 0.5 may yet follow the zeros.
		if c.Integers && (i < own || !f.growing) {
			guess, chosen[c.Name] = arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Int64
		}
		if wider, ok := f.widen[c.Name]; ok && i >= own && canWiden(c, guess, wider) {
			chosen[c.Name] = wider
		}
	}
	maps.Copy(chosen, f.types)
	if t.rowType, err = survey.Type(chosen); err != nil {
		return err
	}
	fields := t.rowType.Schema().Fields()
	for i, c := range columns {
		field := &fields[i]
		switch {
		case i < own && (field.Type.ID() == arrow.INT64 || i == 1 && field.Type.ID() == arrow.TIMESTAMP):
			field.Metadata = arrow.NewMetadata([]string{ownColumns[i].marker}, []string{"true"})
		case f.types[c.Name] == nil && sdk.GuessedType(field.Type.Name()) != nil:
			field.Metadata = arrow.NewMetadata([]string{sdk.AlsoFitsKey}, []string{alsoFits(c, field.Type)})
		}
	}
	t.Schema, t.cells = arrow.NewSchema(fields, nil), countCells(fields)
	return nil
}

func countOwnColumns(columns []json.Column, inferred *arrow.Schema) int {
	for i, own := range ownColumns {
		if i >= len(columns) || columns[i].Name != own.name {
			return 0
		}
		// With --timestamps, the time is text.
		if isTime := i == 1 && inferred.Field(i).Type.ID() == arrow.TIMESTAMP; !isTime && !columns[i].Integers {
			return 0
		}
	}
	return len(ownColumns)
}

func alsoFits(c json.Column, t arrow.DataType) string {
	if c.Empty {
		return sdk.FitsAny
	}
	if !c.Integers || !c.Exact {
		return ""
	}
	if t.ID() == arrow.INT64 {
		return "float64"
	}
	return "int64"
}

func canWiden(c json.Column, from, to arrow.DataType) bool {
	fits := alsoFits(c, from)
	return sdk.GuessedType(from.Name()) != nil && (fits == sdk.FitsAny || fits == to.Name() || to.ID() == arrow.STRING)
}

func countCells(fields []arrow.Field) int {
	n := len(fields)
	for _, f := range fields {
		if object, ok := f.Type.(*arrow.StructType); ok {
			n += countCells(object.Fields())
		}
	}
	return n
}

// checkOptions refuses the names that no line has, which are likely mistyped.
func (f *file) checkOptions() error {
	has := func(name string) bool {
		return slices.ContainsFunc(f.topics, func(t *topic) bool { _, ok := fieldpath.Parse(t.Schema.Fields(), name); return ok })
	}
	if f.topicKey != "" && !slices.ContainsFunc(f.topics, func(t *topic) bool { return t.Schema.HasField(f.topicKey) }) {
		return fault.New(fault.InvalidRequest, "option topic is %q, and no line has that key at its top level; unspool schema without the option lists the keys", f.topicKey)
	}
	for _, name := range slices.Sorted(maps.Keys(f.types)) {
		if !has(name) {
			return fault.New(fault.InvalidRequest, "option types names %q, and no line has that key; unspool schema without the option lists the keys", name)
		}
	}
	return nil
}

func (f *file) topicNamed(name string) (*topic, error) {
	t, ok := f.byName[name]
	if f.topicKey == "" && len(f.topics) == 1 {
		t, ok = f.topics[0], true
	}
	if !ok {
		return nil, fault.New(fault.TopicNotInFile, "there is no topic %q", name)
	}
	return t, t.Err
}
