package record_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

// openColumns opens a file of that many rows in the topic t. Each one's time is its number.
func openColumns(t *testing.T, rows int, columns []record.Column, fill func(i int64, row record.Value)) *openFile {
	t.Helper()
	var data []byte
	for i := range rows {
		data = appendFrame(data, 0, int64(i), nil)
	}
	return open(t, data, func(log *record.Log) error {
		return eachFrame(log, func(_ byte, time int64, _ []byte) {
			log.Columns("t", columns...).Add(time, func(row record.Value) { fill(time, row) })
		})
	})
}

var (
	waypoint   = record.StructOf(record.Column{Name: "x", Type: record.Float32, Unit: "m"}, record.Column{Name: "tag", Type: record.Nullable(record.Text)})
	allClasses = []record.Column{
		{Name: "ok", Type: record.Bool},
		{Name: "n", Type: record.Int16},
		{Name: "id", Type: record.Nullable(record.Uint64)},
		{Name: "raw", Type: record.Bytes},
		{Name: "pair", Type: record.ArrayOf(2, record.Nullable(record.Int8))},
		{Name: "path", Type: record.ListOf(waypoint)},
		{Name: "home", Type: record.Nullable(waypoint)},
	}
)

func fillAllClasses(i int64, row record.Value) {
	path := row.Field(5)
	path.SetLen(int(i % 3))
	row.Field(3).SetBytes([]byte("abc"))
	for k := range int(i % 3) {
		path.Item(k).Field(1).SetText("p")
		path.Item(k).Field(0).SetFloat(float64(k) + 0.5)
	}
	row.Field(0).SetBool(i == 1)
	row.Field(1).SetInt(-i)
	row.Field(4).Item(int(i % 2)).SetUint(127)
	if i == 1 {
		row.Field(2).SetUint(math.MaxUint64)
		row.Field(6).Field(0).SetFloat(2)
	}
}

func TestColumnsOfEveryClass(t *testing.T) {
	f := openColumns(t, 3, allClasses, fillAllClasses)
	f.topics()
	got := f.read(sdk.Request{Topic: "t"})
	must(t, got.err)
	want := []string{
		`{"home":null,"id":null,"n":0,"ok":false,"pair":[127,null],"path":[],"raw":"YWJj"}`,
		`{"home":{"tag":null,"x":2},"id":18446744073709551615,"n":-1,"ok":true,"pair":[null,127],"path":[{"tag":"p","x":0.5}],"raw":"YWJj"}`,
		`{"home":null,"id":null,"n":-2,"ok":false,"pair":[127,null],"path":[{"tag":"p","x":0.5},{"tag":"p","x":1.5}],"raw":"YWJj"}`,
	}
	if !slices.Equal(got.values, want) {
		t.Errorf("got\n%s", strings.Join(got.values, "\n"))
	}
}

func TestColumnsSkipWhatIsNotWanted(t *testing.T) {
	var filled []int64
	f := openColumns(t, 9, allClasses, func(i int64, row record.Value) {
		if filled = append(filled, i); row.Field(3).Wanted() || !row.Field(5).Wanted() {
			t.Error("Wanted disagrees with the selection")
		}
		fillAllClasses(i, row)
	})
	f.topics()
	got := f.read(sdk.Request{
		Topic: "t", Rows: scan.MaskOf(scan.Range{Start: 1, End: 3}),
		Fields: fieldpath.Select(fieldpath.Path{"path", "x"}, fieldpath.Path{"home", "tag"}),
	})
	must(t, got.err)
	want := []string{`{"home":{"tag":null},"path":[{"x":0.5}]}`, `{"home":null,"path":[{"x":0.5},{"x":1.5}]}`}
	if !slices.Equal(got.values, want) || !slices.Equal(filled, []int64{1, 2}) {
		t.Errorf("filled rows %v, and got %v", filled, got.values)
	}
}

func TestColumnsRefuseWrongValues(t *testing.T) {
	for want, mistake := range map[string]func(record.Value){
		"n is int16, and the decoder calls SetFloat(1.5)": func(row record.Value) { row.Field(1).SetFloat(1.5) },
		"n is int16, and the decoder calls SetInt(32768)": func(row record.Value) { row.Field(1).SetInt(32768) },
		"id is uint64, and the decoder calls SetInt(-1)":  func(row record.Value) { row.Field(2).SetInt(-1) },
		"raw is binary, and the decoder calls SetText":    func(row record.Value) { row.Field(3).SetText("") },
		"home.x is float32":           func(row record.Value) { row.Field(6).Field(0).SetFloat(1e300) },
		"a struct of 7 fields":        func(row record.Value) { row.Field(7).Item(0).Field(1).SetInt(1) },
		"Item(2) on it":               func(row record.Value) { row.Field(4).Item(2).SetInt(1) },
		"Item(2) after a length of 2": func(row record.Value) { row.Field(5).Item(2) },
		"SetLen(-1)":                  func(row record.Value) { row.Field(5).SetLen(-1) },
		"path.x unset":                func(row record.Value) { row.Field(5).SetLen(1) },
		"the row is too large":        func(row record.Value) { row.Field(5).SetLen(math.MaxInt) },
	} {
		f := openColumns(t, 3, allClasses, func(i int64, row record.Value) {
			if fillAllClasses(i, row); i == 2 {
				mistake(row)
			}
		})
		f.topics()
		got := f.read(sdk.Request{Topic: "t"})
		hasKind := errors.Is(got.err, fault.PluginProtocol) || errors.Is(got.err, fault.LimitExceeded)
		if !hasKind || !strings.Contains(got.err.Error(), want) || len(got.rows) != 2 {
			t.Errorf("got %d rows and %v, want 2 and %q", len(got.rows), got.err, want)
		}
	}
}

func TestColumnsRefuseWrongDeclarations(t *testing.T) {
	for want, columns := range map[string][]record.Column{
		"the column a no type": {{Name: "a", Type: record.ListOf(record.Type{})}},
		"no name":              {{Type: record.Bool}},
		"two columns named a":  {{Name: "a", Type: record.Bool}, {Name: "a", Type: record.Bool}},
		"an array of 0 items":  {{Name: "a", Type: record.ArrayOf(0, record.Bool)}},
		"should declare lists": {{Name: "a", Type: record.ListOf(record.ArrayOf(1<<20, record.ArrayOf(1<<20, record.Bool)))}},
	} {
		if err := openColumns(t, 1, columns, nil).topics()[0].Err; !errors.Is(err, fault.UnsupportedEncoding) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestColumnsThatChangeBetweenPasses(t *testing.T) {
	columns := []record.Column{{Name: "a", Type: record.Int64}}
	f := openColumns(t, 1, columns, func(_ int64, row record.Value) { row.Field(0).SetInt(1) })
	f.topics()
	columns[0].Type = record.Int8
	if err := f.read(sdk.Request{Topic: "t"}).err; !errors.Is(err, fault.PluginProtocol) {
		t.Errorf("got %v", err)
	}
}

type releasingSink struct{ collector }

func (*releasingSink) Write(batch scan.Batch) error {
	batch.Release()
	return nil
}

func TestColumnsAllocateNothingPerRow(t *testing.T) {
	const rows = 20_000
	f := openColumns(t, rows, allClasses, fillAllClasses)
	f.topics()
	allocations := testing.AllocsPerRun(1, func() { must(t, f.Read(t.Context(), &sdk.Request{Topic: "t"}, &releasingSink{})) })
	if allocations > rows/10 {
		t.Errorf("%v allocations for %d rows", allocations, rows)
	}
}

func TestAnnotationsFromColumnsAndTags(t *testing.T) {
	type state struct {
		Mode uint8 `unit:"1" description:"Of the drive" constants:"RUN=0x10, IDLE=-1,HALF=0.5,NAME=rover"`
	}
	topics := open(t, appendFrame(nil, 0, 0, nil), func(log *record.Log) error {
		record.Structs[struct{ State []state }](log, "a")
		log.Columns("b", record.Column{Name: "at", Type: waypoint})
		return nil
	}).topics()
	inner := func(topic int) arrow.Field { return fieldpath.Children(topics[topic].Schema.Field(0).Type)[0] }
	want := column.Annotation{Unit: "1", Description: "Of the drive", Constants: []column.Constant{
		{Name: "RUN", Value: int64(16)}, {Name: "IDLE", Value: int64(-1)}, {Name: "HALF", Value: 0.5}, {Name: "NAME", Value: "rover"},
	}}
	if got := column.AnnotationOf(inner(0)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	if got := column.AnnotationOf(inner(1)); got.Unit != "m" {
		t.Errorf("got %v", got)
	}
}
