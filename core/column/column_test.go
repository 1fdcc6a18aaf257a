package column_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
)

func ExampleTable() {
	table := column.NewTable(arrow.NewSchema([]arrow.Field{
		{Name: "name", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "ranges", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32), Nullable: true},
	}, nil))
	rows := table.Root()
	name, ranges := rows.Child(0), rows.Child(1)

	name.AppendText([]byte("front"))
	copy(column.Extend[float32](ranges.Child(0), 2), []float32{1.5, 2})
	ranges.EndList()
	rows.Advance(1)

	// A row that fails halfway is taken back.
	name.AppendText([]byte("rear"))
	rows.Truncate(rows.Len())

	batch := table.Finish()
	defer batch.Release()
	fmt.Println(batch.Columns())
	// Output: [["front"] [[1.5 2]]]
}

func fromJSON(t *testing.T, dtype arrow.DataType, text string) arrow.Array {
	t.Helper()
	values, _, err := array.FromJSON(memory.DefaultAllocator, dtype, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(values.Release)
	return values
}

func TestAppendRangeTakesFieldsByName(t *testing.T) {
	a, b := nullable("a", arrow.PrimitiveTypes.Int8), nullable("b", arrow.BinaryTypes.String)
	builder := column.NewBuilder(arrow.ListOf(arrow.StructOf(b)))
	builder.AppendRange(fromJSON(t, arrow.ListOf(arrow.StructOf(a, b)), `[[{"a":1,"b":"x"},null]]`), 0, 1)
	expect(t, builder, fromJSON(t, builder.Type(), `[[{"b":"x"},null]]`), 0, 1)
}

func TestAppendRangeOfViewsThatOverlap(t *testing.T) {
	views := array.NewListViewBuilder(memory.DefaultAllocator, arrow.PrimitiveTypes.Int8)
	defer views.Release()
	views.ValueBuilder().(*array.Int8Builder).AppendValues([]int8{0, 1, 2, 3}, nil)
	views.AppendValuesWithSizes([]int32{2, 0, 1, 1, 0}, []int32{2, 3, 2, 1, 0}, []bool{true, true, false, true, true})
	src := views.NewArray()
	defer src.Release()
	b := column.NewBuilder(arrow.ListOf(arrow.PrimitiveTypes.Int8))
	b.AppendRange(src, 0, 5)
	expect(t, b, fromJSON(t, b.Type(), `[[2,3],[0,1,2],null,[1],[]]`), 0, 5)
}

func TestListsMayEndBeforeTheirItemsCome(t *testing.T) {
	b := column.NewBuilder(arrow.ListOf(arrow.FixedWidthTypes.Boolean))
	for _, end := range []int{2, 2, 3} {
		b.EndListAt(end)
	}
	b.SetNull(1)
	copy(b.Child(0).Extend(3), []byte{0, 0xfe, 1})
	expect(t, b, fromJSON(t, b.Type(), `[[false,true],null,[true]]`), 0, 3)
}

func TestTableCountsRepairsAndBytesPerBatch(t *testing.T) {
	table := column.NewTable(arrow.NewSchema([]arrow.Field{nullable("a", arrow.ListOf(arrow.BinaryTypes.String))}, nil))
	for range 2 {
		list := table.Root().Child(0)
		list.Child(0).AppendText([]byte("a\xff\xfe"))
		list.Child(0).AppendText([]byte("\ufffd"))
		list.EndList()
		table.Root().Advance(1)
		repaired, size := table.Repaired(), table.Root().Size()
		batch := table.Finish()
		if text := fmt.Sprint(batch.Column(0)); repaired != 1 || size != 30 || column.BatchSize(batch) != 30 || text != "[[\"a\ufffd\ufffd\" \"\ufffd\"]]" {
			t.Errorf("got %s with %d repairs, in %d and %d bytes", text, repaired, size, column.BatchSize(batch))
		}
		batch.Release()
	}
}

func TestTypesWithNoPlainForm(t *testing.T) {
	a := nullable("a", arrow.PrimitiveTypes.Int8)
	for says, dtype := range map[string]arrow.DataType{
		`2 fields are named "a"`: arrow.ListOf(arrow.StructOf(a, a)),
		"u: type dense_union":    arrow.StructOf(nullable("u", arrow.DenseUnionOf([]arrow.Field{a}, []arrow.UnionTypeCode{0}))),
	} {
		if _, err := column.Plain(dtype); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %s", err, says)
		}
	}
}

func TestPoolNeverLendsOneBufferTwice(t *testing.T) {
	r := newRand(1)
	var held [16][]byte
	for range 3000 {
		i, n := r.IntN(len(held)), r.IntN(1<<r.IntN(16))
		if bytes.Count(held[i], []byte{byte(i)}) != len(held[i]) {
			t.Fatal("a buffer was overwritten")
		}
		column.Free(held[i][:len(held[i])/2])
		if held[i] = column.Alloc(n); len(held[i]) != n || cap(held[i]) > max(256, n+n/4) {
			t.Fatalf("got %d of %d bytes for %d", len(held[i]), cap(held[i]), n)
		}
		memory.Set(held[i], byte(i))
	}
	for _, n := range []int{64 << 20, 64<<20 + 1} {
		buffer := column.Buffer(append(column.Alloc(0), "kept"...))
		if buffer.ResizeNoShrink(n); buffer.Len() != n || !bytes.HasPrefix(buffer.Bytes(), []byte("kept")) {
			t.Errorf("growing to %d bytes gave %d, or lost the first ones", n, buffer.Len())
		}
		buffer.Release()
	}
}

func TestGrowKeepsTheValuesAndMakesRoomForMore(t *testing.T) {
	b := column.NewBuilder(arrow.ListOf(arrow.PrimitiveTypes.Uint8))
	add := func() *byte {
		items := b.Child(0).Extend(100)
		copy(items, bytes.Repeat([]byte{7}, 100))
		b.EndList()
		return &items[0]
	}
	add()
	b.Grow(99)
	second := add()
	for range 98 {
		add()
	}
	lists := b.Finish().(*array.List)
	defer lists.Release()
	items := lists.ListValues().(*array.Uint8).Uint8Values()
	if lists.Len() != 100 || !bytes.Equal(items, bytes.Repeat([]byte{7}, 100*100)) || &items[100] != second {
		t.Error("the values have changed, or have moved after Grow")
	}
}
