package mcapwrite

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	pb "google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

func descriptorOf(e *Encoder) protoreflect.MessageDescriptor {
	var set pb.FileDescriptorSet
	must(0, proto.Unmarshal(e.Schema().Data, &set))
	return must(must(protodesc.NewFiles(&set)).FindDescriptorByName(protoreflect.FullName(e.Schema().Name))).(protoreflect.MessageDescriptor)
}

func TestValuesSurvive(t *testing.T) {
	p, text, long := arrow.PrimitiveTypes, arrow.BinaryTypes.String, strings.Repeat("x", 20000)
	for _, c := range []struct {
		dataType arrow.DataType
		in, want string
	}{
		{p.Float64, `"NaN"`, `"v":"NaN"`},
		{p.Int8, `0`, `"v":0`},
		{p.Int8, `null`, ``},
		{arrow.Null, `null`, ``},
		{arrow.FixedWidthTypes.Float16, `1.5`, `"v":1.5`},
		{p.Int64, `"-9223372036854775808"`, `"v":"-9223372036854775808"`},
		{p.Uint64, `"18446744073709551615"`, `"v":"18446744073709551615"`},
		{&arrow.Decimal128Type{Precision: 9, Scale: 3}, `"-0.025"`, `"v":"-0.025"`},
		{arrow.FixedWidthTypes.Timestamp_ms, `-1`, `"v":"1969-12-31T23:59:59.999Z"`},
		{arrow.FixedWidthTypes.Duration_ms, `-1500`, `"v":"-1.500s"`},
		{arrow.FixedWidthTypes.Date32, `1`, `"v":"1970-01-02T00:00:00Z"`},
		{arrow.ListOf(p.Float32), `[]`, ``},
		{arrow.ListOf(p.Float32), `null`, `"v_nulls":{"list":true}`},
		{arrow.ListOf(arrow.Null), `[null]`, `"v":[false],"v_nulls":{"items":[0]}`},
		{arrow.FixedSizeListOf(2, p.Float32), `[1,null]`, `"v":[1,0],"v_nulls":{"items":[1]}`},
		{arrow.ListOf(arrow.ListOf(p.Int16)), `[[-1,2],null,[]]`, `"v":[{"values":[-1,2]},{},{}],"v_nulls":{"items":[1]}`},
		{arrow.MapOf(text, p.Int32), `[{"key":"a","value":null}]`, `"v":[{"key":"a"}]`},
		{arrow.StructOf(arrow.Field{Name: "s", Type: text}), `{"s":"` + long + `"}`, `"v":{"s":"` + long + `"}`},
	} {
		schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: c.dataType, Nullable: true}}, nil)
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"v":null},{"v":`+c.in+`}]`))
		must(0, err)
		e := must(NewEncoder("/t", schema))
		got := dynamicpb.NewMessage(descriptorOf(e))
		must(0, proto.Unmarshal(e.Bind(batch.NewSlice(1, 2))(nil, 0), got))
		if text := strings.ReplaceAll(string(must(protojson.Marshal(got))), " ", ""); text != "{"+c.want+"}" {
			t.Errorf("%s: got %.99s, want {%.99s}", c.dataType, text, c.want)
		}
	}
}

func TestNamesAreMendedWithoutCollisions(t *testing.T) {
	var columns []arrow.Field
	for _, name := range []string{"a.b", "a b", "a_b", "a_b_2", "aB", "", "1", "é"} {
		columns = append(columns, arrow.Field{Name: name, Type: arrow.Null})
	}
	got, _ := fieldNames(columns)
	if want := []string{"a_b_3", "a_b_4", "a_b", "a_b_2", "aB", "_", "_1", "__2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for range 19000 { // into the field numbers that protobuf reserves
		columns = append(columns, columns[0])
	}
	if n := descriptorOf(must(NewEncoder("7/ü", arrow.NewSchema(columns, nil)))).Fields().Len(); n != len(columns) {
		t.Errorf("got %d fields, want %d", n, len(columns))
	}
}
