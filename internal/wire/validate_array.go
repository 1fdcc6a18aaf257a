package wire

import (
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// validateArray is a faster array.ValidateFull, which is slow on strings. It falls back on
// that, and its error, for any array that the quick check does not pass.
func validateArray(values arrow.Array) error {
	if array.Validate(values) == nil && isSound(values.Data()) {
		return nil
	}
	return array.ValidateFull(values)
}

// isSound checks the contents of an array whose buffers are large enough. It knows the
// plain layouts only.
func isSound(data arrow.ArrayData) bool {
	switch id := data.DataType().ID(); {
	case id == arrow.STRING:
		if !offsetsRise(data, len(bytesOf(data, 2))) || !isText(data) {
			return false
		}
	case id == arrow.BINARY:
		if !offsetsRise(data, len(bytesOf(data, 2))) {
			return false
		}
	case id == arrow.LIST:
		if !offsetsRise(data, data.Children()[0].Len()) {
			return false
		}
	case !arrow.IsPrimitive(id) && id != arrow.STRUCT && id != arrow.FIXED_SIZE_LIST:
		return false
	}
	nulls := 0
	if data.Buffers()[0] != nil {
		nulls = data.Len() - bitutil.CountSetBits(bytesOf(data, 0), data.Offset(), data.Len())
	}
	return nulls == data.NullN() && !slices.ContainsFunc(data.Children(), func(child arrow.ArrayData) bool { return !isSound(child) })
}

func bytesOf(data arrow.ArrayData, i int) []byte {
	if buffer := data.Buffers()[i]; buffer != nil {
		return buffer.Bytes()
	}
	return nil
}

func offsetsOf(data arrow.ArrayData) []int32 {
	if data.Len() == 0 {
		return []int32{0}
	}
	return arrow.GetData[int32](bytesOf(data, 1))[data.Offset() : data.Offset()+data.Len()+1]
}

func offsetsRise(data arrow.ArrayData, most int) bool {
	offsets := offsetsOf(data)
	return offsets[0] >= 0 && int(offsets[len(offsets)-1]) <= most && slices.IsSorted(offsets)
}

// isText checks all strings at once: valid text is valid in pieces too, unless a piece
// starts within a character.
func isText(data arrow.ArrayData) bool {
	offsets := offsetsOf(data)
	text := bytesOf(data, 2)[:offsets[len(offsets)-1]]
	for _, start := range offsets {
		if int(start) < len(text) && !utf8.RuneStart(text[start]) {
			return false
		}
	}
	return utf8.Valid(text[offsets[0]:])
}
