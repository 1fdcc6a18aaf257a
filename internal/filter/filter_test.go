package filter_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/fieldindex"
	"github.com/unspool/unspool/internal/filter"
)

// sample has four rows of every family of type.
func sample(tb testing.TB) (fields []arrow.Field, columns []arrow.Array) {
	tb.Helper()
	add := func(name string, dt arrow.DataType, json string) {
		values, _, err := array.FromJSON(memory.DefaultAllocator, dt, strings.NewReader(json))
		if err != nil {
			tb.Fatalf("%s: %v", name, err)
		}
		fields, columns = append(fields, arrow.Field{Name: name, Type: dt, Nullable: true}), append(columns, values)
	}
	x := arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int16, Nullable: true}
	add("i", arrow.PrimitiveTypes.Int8, `[-1, 0, 2, null]`)
	add("big", arrow.PrimitiveTypes.Int64, `[9007199254740993, 9007199254740992, -9223372036854775808, 9223372036854775807]`)
	add("u", arrow.PrimitiveTypes.Uint64, `[0, 1, 18446744073709551615, 9223372036854775807]`)
	add("f", arrow.PrimitiveTypes.Float64, `[9007199254740992, "NaN", 0.1, null]`)
	add("single", arrow.PrimitiveTypes.Float32, `[0.1, 0.2, "+Inf", -0.0]`)
	add("d", &arrow.Decimal128Type{Precision: 9, Scale: 2}, `["1.10", "1.11", "-1.11", null]`)
	add("s", arrow.BinaryTypes.String, `["map", "it's", "", null]`)
	add("ok", arrow.FixedWidthTypes.Boolean, `[true, false, true, null]`)
	add("at", arrow.FixedWidthTypes.Timestamp_ms, `[0, 1, 86400000, null]`)
	add("void", arrow.Null, `[null, null, null, null]`)
	add("pose", arrow.StructOf(x), `[{"x": 1}, {"x": null}, null, {"x": 4}]`)
	add("linear.x", arrow.PrimitiveTypes.Int8, `[1, 2, 3, 4]`)
	add("in", arrow.PrimitiveTypes.Int8, `[1, 2, 3, 4]`)
	add("list", arrow.ListOf(arrow.StructOf(x)), `[[], null, [], []]`)
	return fields, columns
}

func resolve(text string, fields []arrow.Field) (string, error) {
	return filter.Resolve(text, fieldindex.New(fields), func(dotted string) (fieldpath.Path, error) {
		if path, ok := fieldpath.Parse(fields, dotted); ok {
			return path, nil
		}
		return nil, fault.New(fault.FieldNotInFile, "no %s", dotted)
	})
}

func bind(t *testing.T, text string, fields []arrow.Field) *filter.Program {
	t.Helper()
	resolved, err := resolve(text, fields)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	parsed, err := filter.Parse(resolved)
	if err != nil {
		t.Fatalf("%s: %v", resolved, err)
	}
	program, err := parsed.Bind(fields)
	if err != nil {
		t.Fatalf("%s: %v", resolved, err)
	}
	return program
}

func TestMatch(t *testing.T) {
	fields, columns := sample(t)
	for text, want := range map[string]string{
		"i = 0": ".x..", "i != 0": "x.x.", "not i = 0": "x.x.", "0 < i": "..x.", "i >= -1": "xxx.", "i<>-1": ".xx.",
		"i < 1.5": "xx..", "i > -0.5": ".xx.", "i = 0.5": "....", "i < 1e30": "xxx.", "i > -1e30": "xxx.", "i = 2.0": "..x.",
		"big = 9007199254740993": "x...", "big > 9007199254740992.5": "x..x", "big <= -9223372036854775808": "..x.",
		"u > -1": "xxxx", "u = 18446744073709551615": "..x.", "u < 18446744073709551616": "xxxx",
		"big > f": "x...", "big = u": "...x", "u > big": "..x.", "f != f": ".x..",
		"f > 0": "x.x.", "not f > 0": ".x..", "f != .1": "xx..", "f = 1E-1": "..x.",
		"single = 0.1": "x...", "single = 0": "...x", "single > 1e300": "..x.",
		"d = 1.1": "x...", "d > 1.105": ".x..", "d < -1.105": "..x.", "d <= d": "xxx.",
		"s = 'map'": "x...", "s = 'it''s'": ".x..", "s < 'j'": ".xx.", "s IN ('map', '')": "x.x.", "s not in ('map')": ".xx.",
		"ok": "x.x.", "not ok": ".x..", "ok = FALSE": ".x..",
		"at = '1970-01-02'": "..x.", "at > '1970-01-01T01:00:00.0005+01:00'": ".xx.", "at = 1": ".x..",
		"void = 1": "....", "not void = 1": "....", "void is null": "xxxx",
		"pose.x > 0": "x..x", "pose.x is null": ".xx.", "pose is null": "..x.", "list is not null": "x.xx",
		"linear.x between 2 and 3": ".xx.", `"linear.x" not between 2 and 3`: "x..x", "`in` in (1, 4)": "x..x",
		"i = 0 or i is null": ".x.x", "i > 5 or `in` = 4": "...x", "not (i > 5 and `in` = 1)": "xxxx",
		"not (i > 5 or `in` = 1)": ".xx.", "i = -1 or i = 0 and ok": "x...", "(i = -1 || i = 0) && ok": "x...",
	} {
		var got []byte
		for _, matches := range bind(t, text, fields).Match(fields, columns, 4) {
			got = append(got, map[bool]byte{true: 'x', false: '.'}[matches])
		}
		if string(got) != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestErrorsPointAtTheSpot(t *testing.T) {
	fields, _ := sample(t)
	// The marks show where the error has to point.
	for marked, want := range map[string]string{
		"i > ⟦⟧":               "expected a field",
		"i ⟦~⟧ 1":              "expected a comparison",
		"i = 1 ⟦i⟧ = 2":        "expected and, or",
		"(i = 1⟦⟧":             "expected )",
		"s = ⟦'⟧map":           "never closed",
		"i = ⟦5ms⟧":            "not a number",
		"i = ⟦1e-99999⟧":       "not a number",
		"i = ⟦null⟧":           "is null",
		"⟦1 = 1⟧":              "needs a field",
		"s = 'é' or i = ⟦'1'⟧": "compare it with a number",
		"s in ('a', ⟦1⟧)":      "single quotes",
		"at > ⟦'noon'⟧":        "a time like",
		"⟦i⟧":                  "compare it with a number",
		"s = ⟦i⟧":              "cannot be compared",
		"⟦pose⟧ > 1":           "only scalars",
		"⟦list.x⟧ > 1":         "no one value",
		`s = ⟦"map"⟧`:          "single quotes",
		"ok and ⟦pose.y⟧ > 1":  "no pose.y",
	} {
		before, rest, _ := strings.Cut(marked, "⟦")
		spot, after, _ := strings.Cut(rest, "⟧")
		_, err := resolve(before+spot+after, fields)
		mark := "\n  " + strings.Repeat(" ", len([]rune(before))) + strings.Repeat("^", max(1, len(spot)))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasSuffix(err.Error(), mark) {
			t.Errorf("%s: got %v", marked, err)
		}
	}
	if _, err := filter.Parse(strings.Repeat("(", 1e6)); !errors.Is(err, fault.InvalidRequest) {
		t.Errorf("deep nesting: got %v", err)
	}
}

func TestBoundsRuleOut(t *testing.T) {
	fields, _ := sample(t)
	ints, floats := scan.Bounds{Min: int64(10), Max: int64(20)}, scan.Bounds{Min: 1.0, Max: 1.0, NoNulls: true}
	for _, c := range []struct {
		text   string
		bounds scan.Bounds
		may    bool
	}{
		{"i > 20", ints, false}, {"i >= 20", ints, true}, {"i in (9, 21)", ints, false}, {"not i <= 20", ints, false},
		{"i is null", ints, true}, {"i > 20", scan.Bounds{Min: int64(10)}, true}, {"i > 20", scan.Bounds{Min: "a", Max: "b"}, true},
		{"not i > 0", scan.Bounds{OnlyNulls: true}, false}, {"f is null", floats, false}, {"f > 1", floats, false},
		// NaN lies outside any bounds.
		{"f != 1", floats, true}, {"not f = 1", floats, true}, {"f > 1", scan.Bounds{Min: math.NaN(), Max: math.NaN()}, true},
	} {
		if got := bind(t, c.text, fields).MayMatch([]scan.Bounds{c.bounds}); got != c.may {
			t.Errorf("%s within %+v: got %v", c.text, c.bounds, got)
		}
	}
}

func randomCondition(r *rand.Rand, depth int) string {
	switch n := r.IntN(6); {
	case depth > 0 && n < 2:
		return "(" + randomCondition(r, depth-1) + []string{" and ", " or "}[n] + randomCondition(r, depth-1) + ")"
	case depth > 0 && n < 4:
		return "not " + randomCondition(r, depth-1)
	case n == 4:
		return "v is null"
	}
	return fmt.Sprintf("v %s %g", []string{"=", "!=", "<", "<=", ">", ">="}[r.IntN(6)], float64(r.IntN(8))/2)
}

func TestBoundsNeverRuleOutAMatch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	ruledOut := 0
	for range 5000 {
		dt, choices := arrow.PrimitiveTypes.Int64, []string{"0", "1", "2", "3", "null"}
		bound := func(digit string) any { return int64(digit[0] - '0') }
		if r.IntN(2) == 0 {
			dt, choices = arrow.PrimitiveTypes.Float64, append(choices, `"NaN"`)
			bound = func(digit string) any { return float64(digit[0] - '0') }
		}
		cells := []string{choices[r.IntN(len(choices))], choices[r.IntN(len(choices))]}
		values, _, err := array.FromJSON(memory.DefaultAllocator, dt, strings.NewReader("["+strings.Join(cells, ",")+"]"))
		if err != nil {
			t.Fatal(err)
		}
		bounds := scan.Bounds{NoNulls: values.NullN() == 0, OnlyNulls: values.NullN() == 2}
		if digits := slices.DeleteFunc(slices.Clone(cells), func(c string) bool { return len(c) > 1 }); len(digits) > 0 {
			bounds.Min, bounds.Max = bound(slices.Min(digits)), bound(slices.Max(digits))
		}
		text, fields := randomCondition(r, 3), []arrow.Field{{Name: "v", Type: dt}}
		if program := bind(t, text, fields); !program.MayMatch([]scan.Bounds{bounds}) {
			if ruledOut++; slices.Contains(program.Match(fields, []arrow.Array{values}, 2), true) {
				t.Fatalf("%s matches in %v, but is ruled out by %+v", text, cells, bounds)
			}
		}
	}
	if ruledOut < 1000 {
		t.Errorf("only %d splits were ruled out", ruledOut)
	}
}

func FuzzFilter(f *testing.F) {
	for _, seed := range []string{"i > -1.5e3 and not (s in ('a''b', 'c') or pose.x is not null)", "linear.x between u and d", "`in` = \"in\" || at < '2020-01-01'"} {
		f.Add(seed)
	}
	fields, columns := sample(f)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := resolve(text, fields); err != nil {
			if !errors.Is(err, fault.InvalidRequest) && !errors.Is(err, fault.FieldNotInFile) {
				t.Fatalf("an error of the wrong kind: %v", err)
			}
			return
		}
		if matches := bind(t, text, fields).Match(fields, columns, 4); len(matches) != 4 {
			t.Fatalf("%d answers for 4 rows", len(matches))
		}
	})
}
