package wire

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/internal/util/guard"
)

// spoiled returns a copy of data in which a byte, a buffer's size or a null count may differ.
func spoiled(random *rand.Rand, data arrow.ArrayData) arrow.ArrayData {
	buffers, children, nulls := slices.Clone(data.Buffers()), slices.Clone(data.Children()), data.NullN()
	for i, buffer := range buffers {
		if buffer == nil || buffer.Len() == 0 || random.IntN(4) > 0 {
			continue
		}
		content := slices.Clone(buffer.Bytes())
		switch at := random.IntN(len(content)); random.IntN(5) {
		case 0:
			content = content[:at]
		case 1:
			content[at] = byte(random.Uint32())
		default:
			content[at&^3] += byte(random.IntN(5) - 2) // Mostly, an offset that is a little off.
		}
		buffers[i] = memory.NewBufferBytes(content)
	}
	if random.IntN(20) == 0 {
		nulls = random.IntN(data.Len() + 1)
	}
	for i, child := range children {
		children[i] = spoiled(random, child)
	}
	return array.NewData(data.DataType(), data.Len(), buffers, children, nulls, data.Offset())
}

func TestValidateArrayAgreesWithArrow(t *testing.T) {
	text, number := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32
	pair := arrow.StructOf(arrow.Field{Name: "s", Type: text, Nullable: true}, arrow.Field{Name: "n", Type: arrow.ListOf(number), Nullable: true})
	for _, sample := range []struct {
		arrow.DataType
		json string
	}{
		{text, `["", "é", null, "日本語", "plain", "😀é", ""]`},
		{arrow.BinaryTypes.Binary, `["AAEC", null, "", "/w=="]`},
		{number, `[1, null, 3, 4, 5, 6, 7, 8, null]`},
		{arrow.FixedWidthTypes.Boolean, `[true, null, false]`},
		{arrow.ListOf(text), `[["é", "ü"], null, [], ["日", null]]`},
		{arrow.FixedSizeListOf(2, text), `[["é", "ü"], null, ["日", null]]`},
		{arrow.ListOf(pair), `[[{"s": "é", "n": [1, 2]}, null], [], [{"s": null, "n": [3]}]]`},
		{arrow.MapOf(text, number), `[[{"key": "é", "value": 1}], null, [{"key": "ü", "value": 2}]]`},
	} {
		whole, _, err := array.FromJSON(memory.DefaultAllocator, sample.DataType, strings.NewReader(sample.json))
		must(err)
		random, verdicts := rand.New(rand.NewPCG(1, 2)), map[bool]int{}
		for round := range 3000 {
			from := int64(random.IntN(whole.Len()))
			data := spoiled(random, array.NewSliceData(whole.Data(), from, from+random.Int64N(int64(whole.Len())-from+1)))
			var values arrow.Array
			var want error
			if guard.Call(func() error { values = array.MakeFromData(data); want = array.ValidateFull(values); return nil }) != nil {
				continue // Arrow cannot even hold it.
			}
			if got := validateArray(values); (got == nil) != (want == nil) {
				t.Fatalf("%s, round %d: got %v, and Arrow says %v", sample, round, got, want)
			}
			verdicts[want == nil]++
		}
		if verdicts[true] < 50 || verdicts[false] < 50 {
			t.Errorf("%s: too few of one verdict: %v", sample, verdicts)
		}
	}
}
