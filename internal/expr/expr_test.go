package expr

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/filter"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func field(name string, t arrow.DataType, constants ...column.Constant) arrow.Field {
	return column.Annotate(arrow.Field{Name: name, Type: t, Nullable: true}, column.Annotation{Constants: constants})
}

var (
	textType = arrow.BinaryTypes.String
	levels   = []column.Constant{{Name: "OK", Value: 0}, {Name: "WARN", Value: 1}, {Name: "ERROR", Value: 2}, {Name: "m", Value: 7}}
	schema   = arrow.NewSchema([]arrow.Field{
		field("i", intType), field("n", intType, levels...), field("m", arrow.PrimitiveTypes.Int16), field("x", floatType), field("text", textType),
		field("name", arrow.ListOf(textType)), field("position", arrow.ListOf(floatType)),
		field("status", arrow.ListOf(arrow.StructOf(field("name", textType), field("level", arrow.PrimitiveTypes.Int8, levels...),
			field("values", arrow.ListOf(arrow.StructOf(field("key", textType), field("value", textType))))))),
		field("q", arrow.StructOf(field("x", floatType), field("y", floatType), field("z", floatType), field("w", floatType))),
		field("wxyz", arrow.FixedSizeListOf(4, floatType)), field("mode", textType, levels...), field("g[0]", intType), field("a.b", intType),
		field("tags", arrow.MapOf(textType, intType)), field("big", arrow.PrimitiveTypes.Uint64), field("none", arrow.Null),
		field("grid", arrow.ListOf(arrow.ListOf(intType))), field("data", arrow.BinaryTypes.Binary), field("ids", arrow.MapOf(intType, textType)),
	}, nil)
)

func batchOf(rows string) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	return must(batch, err)
}

func find(dotted string) (fieldpath.Path, error) {
	if path, ok := fieldpath.Parse(schema.Fields(), dotted); ok {
		return path, nil
	}
	return nil, fault.New(fault.FieldNotInFile, "no field %s", dotted)
}

// evaluate takes a text the way that a plan does, and returns its values as JSON.
func evaluate(text string, rows arrow.RecordBatch) ([]byte, error) {
	e, err := Parse(text)
	if err != nil {
		return nil, err
	}
	if text, err = e.Resolve(NewScope(schema), find); err != nil {
		return nil, err
	}
	program := must(must(Parse(text)).Compile(NewScope(schema)))
	values, err := program.Evaluate(rows)
	if err != nil {
		return nil, err
	}
	defer values.Release()
	if values.Len() != int(rows.NumRows()) || !arrow.TypeEqual(values.DataType(), program.Field.Type) {
		panic("the values of " + text + " are not as declared")
	}
	return json.Marshal(values)
}

func TestOracles(t *testing.T) {
	var oracle struct {
		Rows    json.RawMessage
		Answers map[string][]any
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/oracle.json")), &oracle); err != nil {
		t.Fatal(err)
	}
	near := func(a, b any) bool {
		x, leftIsNumber := a.(float64)
		y, rightIsNumber := b.(float64)
		return a == b || leftIsNumber && rightIsNumber && math.Abs(x-y) < 1e-9
	}
	rows := batchOf(string(oracle.Rows))
	for text, want := range oracle.Answers {
		for _, from := range []int64{0, 11} {
			var got []any
			if err := json.Unmarshal(must(evaluate(text, rows.NewSlice(from, rows.NumRows()))), &got); err != nil {
				t.Fatal(err)
			}
			if !slices.EqualFunc(got, want[from:], near) {
				t.Errorf("%s from row %d:\n got %v\nwant %v", text, from, got, want[from:])
			}
		}
	}
}

const sample = `[{"n": 2, "m": 2, "mode": "ERROR", "g[0]": 5, "a.b": 6, "tags": [{"key": "k", "value": 3}], "big": "18446744073709551615",
	"grid": [[3, 4], [], [null, 12, 0]], "data": "Af8=", "ids": [{"key": 7, "value": "seven"}],
	"name": ["a", "b"], "position": [1], "status": [{"name": "a", "level": 0, "values": []}, {"name": "b", "level": 2, "values": [{"key": "t", "value": "hot"}]}]},
	{"n": 0, "m": 1, "mode": "OK"}]`

var meanings = map[string]string{
	"n >= WARN": "[true,false]", "WARN = m": "[false,true]", "n = m": "[true,false]", "n in (OK, WARN)": "[false,true]",
	"mode = OK": "[false,true]", "mode >= WARN": "[true,false]", "mode < OK": "[false,false]",
	"g[0] + a.b": "[11,null]", "tags['k']": "[3,null]", "tags['other']": "[null,null]", "'it''s'": `["it's","it's"]`,
	"any(status.level = ERROR and status.name = 'a')": "[false,null]", "any(status.values.key = 't')": "[true,null]",
	"status['b'].values['t']": `["hot",null]`, "status['b'].values['t'].value": `["hot",null]`, "any(status.values['t'] = 'hot')": "[true,null]",
	"any(name = 'b' and position > 0)": "[null,null]", "position[n - 2]": "[1,null]", "yaw(position)": "[null,null]",
	"none + 1 > 0": "[null,null]", "big > n + 1": "[true,null]", "big % 10": "[5,null]", "big - big": "[0,null]",
	"data[0] + data[-1]": "[256,null]", "data[2]": "[null,null]", "ids[+07]": `["seven",null]`, "max(status.level) >= WARN": "[true,null]",
	"any(position is null and name = 'b')": "[true,null]", "max(len(name))": "[1,null]", "max(len(grid))": "[3,null]", "min(len(status.values))": "[0,null]",
	"max(data[status.level])": "[1,null]", "max(status.values.value)": `["hot",null]`, "sum(norm(grid))": "[17,null]", "sum(grid[status.level + 0])": "[19,null]",
	"any(status.level = OK or status.values.key = 'x')": "[true,null]", "any(status.level = OK and status.values.key = 't')": "[false,null]",
	"any(status.values.key is null and status.level = 0)": "[false,null]", "any(status.name is null or status.values.key = 'x')": "[false,null]",
	"sum((status.level - 1) * 9223372036854775807)": "[0,null]", "n" + strings.Repeat("+n", 500): "[1002,0]",
}

func TestMeanings(t *testing.T) {
	for text, want := range meanings {
		if got, err := evaluate(text, batchOf(sample)); string(got) != want {
			t.Errorf("%s gives %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestListsLongerThanAFrame(t *testing.T) {
	ones := strings.Repeat("1,", 2*maxSlots)
	rows := batchOf(`[{"position": [9,` + ones + `-2]}, {"position": []}, {"grid": [[], [5,` + ones + `0], [7]], "name": ["z",` + strings.Repeat(`"m",`, maxSlots) + `"a"]}]`)
	for text, want := range map[string]string{
		"max(position * 2)": "[18,null,null]", "min(position)": "[-2,null,null]", "sum(position)": "[16391,null,null]",
		"any(position < 0)": "[true,false,null]", "all(position < norm(position))": "[true,true,null]",
		"sum(grid)": "[null,null,16396]", "max(grid + 1)": "[null,null,8]", "min(norm(grid))": "[null,null,7]",
		"max(name)": `[null,null,"z"]`, "min(name)": `[null,null,"a"]`,
	} {
		if got, err := evaluate(text, rows); string(got) != want {
			t.Errorf("%s gives %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestErrorsPointAtTheSpot(t *testing.T) {
	for text, want := range map[string]string{
		"n * 9223372036854775807": "character 1: this overflows", "1 + big": "character 1: this overflows",
		"n + text": "character 5: text is utf8, where a number", "n > NOPE": "character 5: no field NOPE",
		"status.level > 1": "status is a list, so a row has no one value", "any(n > 1)": "character 5: any is over the items",
		"text ~ '('": "character 8: error parsing regexp", "foo(n)": "there is no function foo", "yaw(n)": "character 5: n is no quaternion",
		"n + 1 > 'a'": "character 9: n + 1 is int64, so compare it with a number", "position[1.5]": "character 10: an item is chosen",
		strings.Repeat("(", 300): "nests more than", "n" + strings.Repeat("+n", maxOperators+1): "more than 10000 arithmetic operators",
		"tags[0]": "character 6: the keys of tags are utf8", "position[0].value": "no field position.value",
		"any(status.level > 1 and any(status.values.key = 't'))": "character 26: this any would be over the whole row",
	} {
		if _, err := evaluate(text, batchOf(sample)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestReadsOnlyWhatItNames(t *testing.T) {
	program := must(must(Parse("position['a'] + status['b'].level + q.x")).Compile(NewScope(schema)))
	want := []fieldpath.Path{{"name"}, {"position"}, {"q", "x"}, {"status", "level"}, {"status", "name"}}
	if !slices.EqualFunc(program.Paths, want, slices.Equal) {
		t.Errorf("it reads %v", program.Paths)
	}
}

func TestImplied(t *testing.T) {
	for text, want := range map[string]string{
		"a and len(x) > 1 or b":          "(a or b)",
		"a or len(x) > 1":                "",
		"not (a or len(x) > 1)":          "not a",
		"not (a and len(x) > 1)":         "",
		"not (a is not null or x ~ 'y')": "not a is not null",
		"a not in (1) and (b or not c)":  "a not in (1) and (b or not c)",
	} {
		if got := must(ParseCondition(text)).Implied(func(test string) bool { return !strings.Contains(test, "x") }); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestScreen(t *testing.T) {
	known := map[string]string{"robot": "r1", "day": "12", "site": ""}
	for text, want := range map[string]bool{
		"robot = 'r2' and len(x) > 1": false, "robot = 'r2' or len(x) > 1": true, "not (robot = 'r1' or len(x) > 1)": false,
		"robot like 'r%'": true, "robot not like 'r%'": false, "day % 2 = 1": false, "day % 2 = 0": true, "day like '1%'": true,
		"site like '%'": false, "not site like '%'": false, "robot + 1 > 0": true, "day + x > 1": true, "day >= WARN": true,
	} {
		if got := must(ParseCondition(text)).Screen()(known); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

// No text panics, and a filter means the same as an expression.
func FuzzParse(f *testing.F) {
	for text := range meanings {
		f.Add(text)
	}
	f.Add("not (n between -1 and m or mode in ('OK')) && q.x is null")
	rows := batchOf(sample)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseColumns(text)
		_, _ = evaluate(text, rows)
		condition, err := ParseCondition(text)
		if err != nil && !errors.Is(err, fault.InvalidRequest) {
			t.Fatal(err)
		}
		released, filterErr := filter.Parse(text)
		if filterErr != nil {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		bound, err := released.Bind(schema.Fields())
		if err != nil {
			return
		}
		got := 0
		if kept := must(must(condition.Compile(NewScope(schema))).Filter(rows)); kept != nil {
			got = int(kept.NumRows())
		}
		if want := count(bound.Match(schema.Fields(), rows.Columns(), int(rows.NumRows()))); got != want {
			t.Fatalf("it keeps %d rows, and the filter %d", got, want)
		}
	})
}
