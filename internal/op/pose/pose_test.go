package pose

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/timeline"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

var (
	integer, text = arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	header        = field("header", arrow.StructOf(field("stamp", arrow.StructOf(field("sec", integer), field("nanosec", integer))), field("frame_id", text)))
	transforms    = field("transforms", arrow.ListOf(arrow.StructOf(header, field("child_frame_id", text), field("transform", poseType))))
)

func rowsOf(column arrow.Field, list []byte) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{field("_row", arrow.PrimitiveTypes.Uint64), field("_index", integer), column}, nil)
	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, bytes.NewReader(list))
	return must(rows, err)
}

// A topic serves rows a few at a time, and counts them.
type topic struct {
	rows   arrow.RecordBatch
	served int
}

func (*topic) Schema() *arrow.Schema { return nil }

func (t *topic) Read(_ context.Context, _ string, span scan.Window) op.Stream {
	times := op.Batch{Rows: t.rows}.Times()
	from, _ := slices.BinarySearch(times, span.Start)
	to := sort.Search(len(times), func(i int) bool { return times[i] > span.End })
	return &cursor{t, int64(from), int64(to), new(op.Recording)}
}

type cursor struct {
	*topic
	next, end int64
	recording *op.Recording
}

func (c *cursor) Next() (op.Batch, error) {
	from := c.next
	if c.next = min(from+7, c.end); c.next == from {
		return op.Batch{}, nil
	}
	c.served += int(c.next - from)
	return op.Batch{Rows: c.rows.NewSlice(from, c.next), Recording: c.recording}, nil
}

func (*cursor) Close() {}

// run returns each column's poses at the stamps, whose rows were logged delay later.
func run(t *testing.T, columns []Column, moving, static *topic, stamps []int64, delay int64) (poses map[string][][]float64, warnings []string) {
	t.Helper()
	var list []string
	for _, s := range stamps {
		list = append(list, fmt.Sprintf(`{"_index": %d, "header": {"stamp": {"sec": %d, "nanosec": %d}}}`, s+delay, s/1e9, s%1e9))
	}
	rows := rowsOf(header, []byte("["+strings.Join(list, ",")+"]"))
	p := Poses{Columns: columns, Topics: []string{"/tf", "/tf_static"}, Stamp: []string{"header", "stamp"}}
	out := p.Start(t.Context(), op.Env{
		Schema: must(p.Schema(rows.Schema(), []*arrow.Schema{moving.rows.Schema(), static.rows.Schema()})), Inputs: []op.Input{moving, static}, Memory: 1,
		Warn:         func(w *fault.Error) error { warnings = append(warnings, w.Message); return nil },
		NewSpillFile: func(context.Context) (timeline.File, error) { return os.CreateTemp(t.TempDir(), "") },
	}, &cursor{&topic{rows: rows}, 0, rows.NumRows(), new(op.Recording)})
	poses = map[string][][]float64{}
	for b := must(out.Next()); b.Rows != nil; b = must(out.Next()) {
		for i, c := range columns {
			for row := range b.Times() {
				poses[c.Name] = append(poses[c.Name], leaves(b.Rows.Column(3+i), row))
			}
		}
	}
	out.Close()
	return poses, warnings
}

func leaves(column arrow.Array, row int) (values []float64) {
	if s, ok := column.(*array.Struct); ok {
		for i := range s.NumField() {
			values = append(values, leaves(s.Field(i), row)...)
		}
	} else if column.IsValid(row) {
		values = []float64{column.(*array.Float64).Value(row)}
	}
	return values
}

func near(got, want []float64) bool {
	return slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-8 })
}

func TestPosesEqualThoseOfTF2(t *testing.T) {
	var want struct {
		Moving json.RawMessage `json:"tf"`
		Static json.RawMessage `json:"tf_static"`
		Frames map[string][2]string
		Stamps []int64
		Poses  map[string][][]float64
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/answers.json")), &want))
	moving, static := &topic{rows: rowsOf(transforms, want.Moving)}, &topic{rows: rowsOf(transforms, want.Static)}
	// The second delay is that of a simulation, whose stamps are on another clock than its log.
	for _, delay := range []int64{1e6, 1e17} {
		for name, frames := range want.Frames {
			for from := 0; from < len(want.Stamps); from += 5 {
				got, warnings := run(t, []Column{{name, frames[0], frames[1]}}, moving, static, want.Stamps[from:], delay)
				missing := 0
				for i, pose := range want.Poses[name][from:] {
					if !near(got[name][i], pose) {
						t.Fatalf("%s, delay %d, row %d from %d: %v, not %v", name, delay, i, from, got[name][i], pose)
					}
					if pose == nil {
						missing++
					}
				}
				if len(warnings) != min(missing, 1) || missing > 0 && !strings.HasPrefix(warnings[0], fmt.Sprint(missing, " row")) {
					t.Errorf("%s: %d rows have no pose, but the warnings are %q", name, missing, warnings)
				}
			}
		}
	}
}

// parabola has a transform each second, at which x is the square of the second.
func parabola(seconds int) (moving, static *topic) {
	var list []string
	for s := range int64(seconds) {
		list = append(list, fmt.Sprintf(`{"_index": %d, "transforms": [{"header": {"stamp": {"sec": %d}, "frame_id": "a"}, "child_frame_id": "b",
			"transform": {"translation": {"x": %d}, "rotation": {"w": 1}}}]}`, s*1e9, s, s*s))
	}
	return &topic{rows: rowsOf(transforms, []byte("["+strings.Join(list, ",")+"]"))}, &topic{rows: rowsOf(transforms, []byte("[]"))}
}

func TestOnlyTheTransformsAroundTheRowsAreRead(t *testing.T) {
	moving, static := parabola(500)
	got, _ := run(t, []Column{{"p", "a", "b"}}, moving, static, []int64{200.5e9}, 0)
	if !near(got["p"][0], []float64{40200.5, 0, 0, 0, 0, 0, 1}) || moving.served > 40 {
		t.Errorf("got %v from %d transforms", got, moving.served)
	}
}

func TestShuffledRowsFindSpilledTransforms(t *testing.T) {
	moving, static := parabola(1600)
	var stamps []int64
	for _, s := range rand.New(rand.NewPCG(1, 2)).Perm(1599) {
		stamps = append(stamps, int64(s)*1e9+5e8)
	}
	for _, delay := range []int64{0, 1e17} {
		got, _ := run(t, []Column{{"p", "a", "b"}}, moving, static, stamps, delay)
		for i, pose := range got["p"] {
			if s := float64(stamps[i] / 1e9); !near(pose, []float64{s*s + s + 0.5, 0, 0, 0, 0, 0, 1}) {
				t.Fatalf("delay %d, second %v: %v", delay, s, pose)
			}
		}
	}
}
