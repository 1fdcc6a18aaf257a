package timeline

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

var double = arrow.PrimitiveTypes.Float64

func field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func doubles(names ...string) (fields []arrow.Field) {
	for _, name := range names {
		fields = append(fields, field(name, double))
	}
	return fields
}

func rowType(fields ...arrow.Field) *arrow.StructType {
	keys := []arrow.Field{field("row", arrow.PrimitiveTypes.Int64), field("t", arrow.PrimitiveTypes.Int64)}
	return arrow.StructOf(append(keys, fields...)...)
}

// matchAll gives the matcher rows of JSON a few at a time, and returns its values as JSON.
func matchAll(t *testing.T, rng *rand.Rand, typ *arrow.StructType, mode Mode, tolerance uint64, rows []string, times []int64) (values []json.RawMessage) {
	t.Helper()
	held := 0
	config := Config{
		Type: typ, Memory: 1 << rng.IntN(20), BatchBytes: 1 << rng.IntN(16), OnHold: func(change int) { held += change },
		NewFile: func(context.Context) (File, error) { return os.CreateTemp(t.TempDir(), "") },
	}
	m := NewMatcher(config, mode, tolerance, func() (*array.Struct, error) {
		if len(rows) == 0 {
			return nil, nil
		}
		n := min(len(rows), 1+rng.IntN(6))
		some, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader("["+strings.Join(rows[:n], ",")+"]"))
		if rows = rows[n:]; err != nil {
			return nil, err
		}
		return some.(*array.Struct), nil
	})
	watermarks := make([]int64, len(times))
	for i := range times {
		watermarks[i] = slices.Min(times[i:])
	}
	for len(values) < len(times) {
		got, err := m.Match(t.Context(), times[len(values):], watermarks[len(values):])
		if err != nil {
			t.Fatal(err)
		}
		for i := range got.Len() {
			text, err := json.Marshal(got.GetOneForMarshal(i))
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, text)
		}
		got.Release()
	}
	if m.Close(); held != 0 {
		t.Errorf("%d bytes are still held", held)
	}
	return values
}

// answers are written by testdata/answers.py. A row of -1 is no match.
type answers struct {
	Times, Asked     []int64
	X, LinearX       []float64
	Q, LinearQ       []quaternion
	Tolerance        uint64
	Rows, RowsWithin map[string][]int
}

type sample struct {
	Row  int        `json:"row"`
	T    int64      `json:"t"`
	X    float64    `json:"x"`
	Q    quaternion `json:"q"`
	Pose struct {
		X float64 `json:"x"`
		Y float64 `json:"y"`
		Z float64 `json:"z"`
		W float64 `json:"w"`
	} `json:"pose"`
}

func (a answers) want(mode Mode, rows map[string][]int, i int) *sample {
	row := rows["backward"][i]
	if mode == Nearest {
		row = rows["nearest"][i]
	}
	switch {
	case row < 0, mode == Linear && rows["forward"][i] < 0:
		return nil
	case mode == Linear:
		return &sample{Row: row, T: a.Times[row], X: a.LinearX[i], Q: a.LinearQ[i]}
	}
	return &sample{Row: row, T: a.Times[row], X: a.X[row], Q: a.Q[row]}
}

func (s *sample) equals(want *sample) bool {
	if s == nil || want == nil {
		return s == want
	}
	// A quaternion and its negative are one rotation.
	isWanted := func(q quaternion) bool { return math.Abs(math.Abs(q.dot(want.Q))-1) < 1e-10 }
	return s.Row == want.Row && s.T == want.T && math.Abs(s.X-want.X) < 1e-10 &&
		isWanted(s.Q) && isWanted(quaternion{s.Pose.X, s.Pose.Y, s.Pose.Z, s.Pose.W})
}

func TestModesEqualPandasNumPyAndSciPy(t *testing.T) {
	var a answers
	text, err := os.ReadFile("testdata/answers.json")
	if err == nil {
		err = json.Unmarshal(text, &a)
	}
	if err != nil {
		t.Fatal(err)
	}
	typ := rowType(field("x", double), field("q", arrow.FixedSizeListOf(4, double)), field("pose", arrow.StructOf(doubles("x", "y", "z", "w")...)))
	var rows []string
	for i, q := range a.Q {
		rows = append(rows, fmt.Sprintf(`{"row":%d,"t":%d,"x":%v,"q":[%v,%v,%v,%v],"pose":{"x":%[4]v,"y":%v,"z":%v,"w":%v}}`, i, a.Times[i], a.X[i], q[0], q[1], q[2], q[3]))
	}
	for seed := range 60 {
		rng, mode := rand.New(rand.NewPCG(uint64(seed), 0)), Mode(seed%3)
		tolerance, wanted := uint64(math.MaxUint64), a.Rows
		if seed%2 == 0 {
			tolerance, wanted = a.Tolerance, a.RowsWithin
		}
		times := slices.Clone(a.Asked)
		if seed%5 < 3 {
			rng.Shuffle(len(times), func(i, j int) { times[i], times[j] = times[j], times[i] })
		}
		for i, value := range matchAll(t, rng, typ, mode, tolerance, rows, times) {
			var got *sample
			if err := json.Unmarshal(value, &got); err != nil {
				t.Fatal(err)
			}
			if want := a.want(mode, wanted, slices.Index(a.Asked, times[i])); !got.equals(want) {
				t.Fatalf("seed %d, %s at %d: got %s, want %+v", seed, mode, times[i], value, want)
			}
		}
	}
}

func TestLinearByType(t *testing.T) {
	list, xyzw := arrow.ListOf(double), arrow.StructOf(doubles("w", "x", "y", "z")...)
	for _, c := range []struct {
		name       string
		typ        arrow.DataType
		a, b, want string
	}{
		{"single", arrow.PrimitiveTypes.Float32, `1`, `2`, `1.5`},
		{"half", arrow.FixedWidthTypes.Float16, `1`, `2`, `1.5`},
		{"integer", arrow.PrimitiveTypes.Int32, `1`, `3`, `1`},
		{"text", arrow.BinaryTypes.String, `"a"`, `"b"`, `"a"`},
		{"null before", double, `null`, `2`, `null`},
		{"null after", double, `1`, `null`, `1`},
		{"huge", double, `-1e308`, `1e308`, `0`},
		{"items", list, `[1,null,3]`, `[3,2,null]`, `[2,null,3]`},
		{"other length", list, `[1,2]`, `[3]`, `[1,2]`},
		{"nested", arrow.ListOf(list), `[[1],[1,2],[4]]`, `[[3],[],[6]]`, `[[2],[1,2],[5]]`},
		{"motors", list, `[1,0,0,0]`, `[-1,0,0,0]`, `[0,0,0,0]`},
		{"q_d", list, `[1,0,0,0]`, `[-1,0,0,0]`, `[1,0,0,0]`},
		{"q of joints", list, `[1,2,3,4]`, `[3,2,1,0]`, `[2,2,2,2]`},
		{"unknown", xyzw, `{"w":0,"x":0,"y":0,"z":0}`, `{"w":0,"x":0,"y":0,"z":0}`, `{"w":0,"x":0,"y":0,"z":0}`},
		{"columns", arrow.StructOf(doubles("qw", "qx", "qy", "qz", "x")...),
			`{"qw":1,"qx":0,"qy":0,"qz":0,"x":0}`, `{"qw":-1,"qx":0,"qy":0,"qz":0,"x":2}`, `{"qw":1,"qx":0,"qy":0,"qz":0,"x":1}`},
	} {
		rows := []string{fmt.Sprintf(`{"row":0,"t":0,%q:%s}`, c.name, c.a), fmt.Sprintf(`{"row":1,"t":2,%q:%s}`, c.name, c.b)}
		values := matchAll(t, rand.New(rand.NewPCG(1, 1)), rowType(field(c.name, c.typ)), Linear, 1, rows, []int64{1})
		var got map[string]json.RawMessage
		if err := json.Unmarshal(values[0], &got); err != nil || string(got[c.name]) != c.want {
			t.Errorf("%s: got %s (%v), want %s", c.name, got[c.name], err, c.want)
		}
	}
}
