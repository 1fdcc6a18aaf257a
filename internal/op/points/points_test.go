package points

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/cell"
)

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fieldsOf(t arrow.DataType, names string) (fields []arrow.Field) {
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, arrow.Field{Name: name, Type: t, Nullable: true})
	}
	return fields
}

func structOf(fields ...[]arrow.Field) *arrow.StructType {
	return arrow.StructOf(slices.Concat(fields...)...)
}

var (
	u32, f32, f64, text = scalars["uint32"], scalars["float32"], scalars["float64"], arrow.BinaryTypes.String

	blob     = fieldsOf(arrow.BinaryTypes.Binary, "data")
	rosCloud = structOf(blob, fieldsOf(u32, "height width point_step row_step"), fieldsOf(scalars["bool"], "is_bigendian"),
		fieldsOf(arrow.ListOf(structOf(fieldsOf(text, "name"), fieldsOf(u32, "offset datatype count"))), "fields"))
	foxgloveCloud = structOf(blob, fieldsOf(u32, "point_stride"), fieldsOf(arrow.ListOf(structOf(fieldsOf(text, "name type"), fieldsOf(u32, "offset"))), "fields"))
	rosScan       = structOf(fieldsOf(f32, "angle_min angle_increment range_min range_max"), fieldsOf(arrow.ListOf(f32), "ranges intensities"))
	foxgloveScan  = structOf(fieldsOf(f64, "start_angle end_angle"), fieldsOf(arrow.ListOf(f64), "ranges intensities"), fieldsOf(text, "frame_id site"),
		fieldsOf(structOf(fieldsOf(structOf(fieldsOf(f64, "x y z w")), "position orientation")), "pose"))
)

// A topic is one batch of messages, as the planner and the operator see it. Its column "site" is a key.
type topic struct {
	op.Sources
	rows arrow.RecordBatch
	read bool
}

func (t *topic) Schema() *arrow.Schema     { return t.rows.Schema() }
func (*topic) IsStored(column string) bool { return column != "site" }
func (*topic) TopicNames() []string        { return []string{"/tf", "/tf_static"} }
func (*topic) Close()                      {}

func (t *topic) FirstRow(_ context.Context, _ []fieldpath.Path, suits func(arrow.RecordBatch, int) bool) (arrow.RecordBatch, error) {
	for i := range t.rows.NumRows() {
		if suits(t.rows, int(i)) {
			return t.rows.NewSlice(i, i+1), nil
		}
	}
	return nil, nil
}

func (t *topic) Next() (op.Batch, error) {
	if t.read {
		return op.Batch{}, nil
	}
	t.read = true
	return op.Batch{Rows: t.rows, File: "a.bag"}, nil
}

// run returns the points, and then the first warning or error.
func run(t *testing.T, p Points, shape *arrow.StructType, messages ...object) (points []object, schema *arrow.Schema, failure error) {
	t.Helper()
	for i, m := range messages {
		m["_row"], m["_index"] = i, i
	}
	in := arrow.NewSchema(slices.Concat(fieldsOf(scalars["uint64"], "_row"), fieldsOf(scalars["int64"], "_index"), shape.Fields()), nil)
	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, in, strings.NewReader(string(must(json.Marshal(messages)))))
	source := &topic{rows: must(rows, err)}
	bound, err := p.Bind(t.Context(), source)
	if err != nil {
		return nil, nil, err
	}
	schema = must(bound.Schema(in, nil))
	out := bound.Start(t.Context(), op.Env{In: in, Schema: schema, BatchBytes: 100, Warn: func(w *fault.Error) error { failure = w; return nil }}, source)
	defer out.Close()
	for {
		b, err := out.Next()
		if b.Rows == nil {
			return points, schema, errors.Join(failure, err)
		}
		for i := range int(b.Rows.NumRows()) {
			point := object{}
			for c, values := range b.Rows.Columns() {
				point[b.Rows.ColumnName(c)] = valueAt(values, i)
			}
			points = append(points, point)
		}
		b.Rows.Release()
	}
}

func valueAt(values arrow.Array, i int) any {
	if items, from, to := cell.List(values, i); items != nil {
		var list []any
		for ; from < to; from++ {
			list = append(list, cell.Number(items, from))
		}
		return list
	}
	if values.IsValid(i) && cell.IsNumber(values.DataType()) {
		return cell.Number(values, i)
	}
	return values.GetOneForMarshal(i)
}

func show(points []object, names string) string {
	var rows []string
	for _, p := range points {
		var cells []string
		for name := range strings.FieldsSeq(names) {
			if v, ok := p[name].(float64); ok {
				p[name] = math.Round(v*1e6)/1e6 + 0
			}
			cells = append(cells, fmt.Sprint(p[name]))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return strings.Join(rows, "; ")
}

type answers struct {
	Clouds, Scans []struct {
		Message object
		Points  [][]float64
	}
}

func oracle() (a answers) {
	must(0, json.Unmarshal(must(os.ReadFile("testdata/oracle.json")), &a))
	return a
}

func TestCloudsEqualSensorMsgs(t *testing.T) {
	for i, c := range oracle().Clouds {
		points, schema, err := run(t, Points{}, rosCloud, c.Message)
		var got [][]any
		for _, p := range points {
			var values []any
			for _, f := range schema.Fields()[3:] {
				list, ok := p[f.Name].([]any)
				if !ok {
					list = []any{p[f.Name]}
				}
				values = append(values, list...)
			}
			got = append(got, values)
		}
		if err != nil || fmt.Sprint(got) != fmt.Sprint(c.Points) {
			t.Errorf("cloud %d: %v, %v; want %v", i, got, err, c.Points)
		}
	}
}

func TestScansEqualLaserGeometry(t *testing.T) {
	for i, c := range oracle().Scans {
		points, _, err := run(t, Points{}, rosScan, c.Message)
		hits := slices.DeleteFunc(slices.Clone(points), func(p object) bool { return p["x"] == nil })
		if err != nil || len(points) != 12 || len(hits) != len(c.Points) {
			t.Fatalf("scan %d: %d hits of %d, %v; want %d", i, len(hits), len(points), err, len(c.Points))
		}
		for j, want := range c.Points {
			for k, name := range []string{"x", "y", "z", "intensity", "_item"} {
				if math.Abs(hits[j][name].(float64)-want[k]) > 1e-6 {
					t.Errorf("scan %d: %v, want %v", i, hits[j], want)
				}
			}
		}
	}
}

func field(name string, offset, datatype int) object {
	return object{"name": name, "offset": offset, "datatype": datatype, "count": 0}
}

// twoPoints has the bytes a and b, with some of its fields changed.
func twoPoints(changes object) object {
	m := object{"height": 1, "width": 2, "point_step": 2, "row_step": 4, "data": []byte{1, 2, 3, 4}, "fields": []object{field("a", 0, 2), field("b", 1, 2)}}
	maps.Copy(m, changes)
	return m
}

func TestColumnsComeFromTheFirstCloudThatHasAny(t *testing.T) {
	empty, damaged := object{"width": 0, "fields": nil, "data": nil}, object{"fields": []object{field("a", 0, 99)}}
	points, _, err := run(t, Points{}, rosCloud, twoPoints(empty), twoPoints(damaged), twoPoints(nil))
	if got := show(points, "_row a b"); got != "2 1 2; 2 3 4" || !errors.Is(err, fault.CorruptFile) {
		t.Errorf("%s, %v", got, err)
	}
}

func TestLaterClouds(t *testing.T) {
	const first, last = "0 1 2; 0 3 4; ", "2 1 2; 2 3 4"
	for name, c := range map[string]struct {
		changes object
		want    string
		kind    error
	}{
		"moved fields":    {object{"fields": []object{field("b", 0, 2), field("_", 0, 2), field("a", 1, 2)}}, first + "1 2 1; 1 4 3; " + last, nil},
		"no row step":     {object{"height": 2, "width": 1, "row_step": 0}, first + "1 1 2; 1 3 4; " + last, nil},
		"empty":           {object{"width": 0, "fields": nil, "data": nil}, first + last, nil},
		"short":           {object{"width": 3}, first + last, fault.CorruptFile},
		"short rows":      {object{"height": 2, "width": 1, "row_step": 3}, first + last, fault.CorruptFile},
		"huge":            {object{"height": math.MaxUint32, "width": math.MaxUint32, "point_step": math.MaxUint32}, first + last, fault.CorruptFile},
		"no step":         {object{"width": math.MaxUint32, "point_step": 0}, first + last, fault.CorruptFile},
		"outside a point": {object{"fields": []object{field("a", 0, 2), field("b", 2, 2)}}, first + last, fault.CorruptFile},
		"unknown type":    {object{"fields": []object{field("a", 0, 2), field("b", 1, 99)}}, first + last, fault.CorruptFile},
		"another type":    {object{"fields": []object{field("a", 0, 2), field("b", 1, 1)}}, "0 1 2; 0 3 4", fault.PartitionSchemaMismatch},
	} {
		points, _, err := run(t, Points{}, rosCloud, twoPoints(nil), twoPoints(c.changes), twoPoints(nil))
		if got := show(points, "_row a b"); got != c.want || !errors.Is(err, c.kind) {
			t.Errorf("%s: %s, %v", name, got, err)
		}
		if f, ok := errors.AsType[*fault.Error](err); ok && (f.File != "a.bag" || *f.RowNumber != 1) {
			t.Errorf("%s: %v is not placed", name, err)
		}
	}
}

func TestPackedColours(t *testing.T) {
	for bigEndian, want := range map[bool]string{false: "3 2 1 4", true: "2 3 4 1"} {
		points, _, err := run(t, Points{}, rosCloud, twoPoints(object{"width": 1, "point_step": 4, "is_bigendian": bigEndian, "fields": []object{field("rgba", 0, 7)}}))
		if got := show(points, "r g b a"); got != want || err != nil {
			t.Errorf("big-endian %t: %s, %v", bigEndian, got, err)
		}
	}
}

func TestFoxgloveCloud(t *testing.T) {
	cloud := func(data ...byte) object {
		return object{"point_stride": 2, "data": base64.StdEncoding.EncodeToString(data), "fields": []object{{"name": "a", "offset": 1, "type": "INT8"}}}
	}
	points, _, err := run(t, Points{}, foxgloveCloud, cloud(0, 255, 0, 7), cloud(0, 1, 0))
	if got := show(points, "_item a"); got != "0 -1; 1 7" || !errors.Is(err, fault.CorruptFile) {
		t.Errorf("%s, %v", got, err)
	}
}

func TestFoxgloveScan(t *testing.T) {
	for frame, want := range map[*Frame]string{
		nil:           "0 5 1 0 0 yard; 0.785398 <nil> <nil> <nil> <nil> yard; 1.570796 <nil> 0 2 0 yard",
		{Name: "map"}: "0 5 11 0 0 yard; 0.785398 <nil> <nil> <nil> <nil> yard; 1.570796 <nil> 10 0 2 yard",
	} {
		points, _, err := run(t, Points{Frame: frame}, foxgloveScan, object{
			"start_angle": 0, "end_angle": math.Pi / 2, "ranges": []any{1, "Inf", 2}, "intensities": []int{5}, "site": "yard", "frame_id": "/map",
			"pose": object{"position": object{"x": 10}, "orientation": object{"x": 1, "w": 1}},
		})
		if got := show(points, "angle intensity x y z site"); got != want || err != nil {
			t.Errorf("in %v: %s, %v", frame, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	if _, _, err := run(t, Points{}, structOf(blob), object{}); !errors.Is(err, fault.InvalidRequest) {
		t.Errorf("no points: %v", err)
	}
	if _, _, err := run(t, Points{Frame: &Frame{Name: "map"}}, rosCloud, twoPoints(nil)); !errors.Is(err, fault.InvalidRequest) {
		t.Errorf("no axes: %v", err)
	}
	var overlapping []object
	for i := range maxFields {
		overlapping = append(overlapping, field(fmt.Sprint("f", i), 0, 2))
	}
	bomb := twoPoints(object{"width": 1 << 19, "point_step": 1, "data": make([]byte, 1<<19), "fields": overlapping})
	if _, _, err := run(t, Points{}, rosCloud, bomb); !errors.Is(err, fault.LimitExceeded) {
		t.Errorf("overlapping fields: %v", err)
	}
}
