package pose

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/internal/tf"
)

var poseType = arrow.StructOf(
	arrow.Field{Name: "translation", Type: floats("x", "y", "z"), Nullable: true},
	arrow.Field{Name: "rotation", Type: floats("x", "y", "z", "w"), Nullable: true},
)

func floats(names ...string) *arrow.StructType {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64, Nullable: true}
	}
	return arrow.StructOf(fields...)
}

// A builder makes a column of poseType, whose rows are null at every level until they are set.
type builder struct {
	rows  int
	valid []byte
	// buffers has the seven leaves, and values is a view of each.
	buffers []*memory.Buffer
	values  [7][]float64
}

// newBuilder takes pooled buffers, since garbage would make a long read larger than a short one.
func newBuilder(rows int) *builder {
	b := &builder{rows: rows, valid: make([]byte, bitutil.BytesForBits(int64(rows)))}
	for leaf := range b.values {
		bytes := column.Alloc(rows * arrow.Float64SizeBytes)
		clear(bytes)
		b.buffers, b.values[leaf] = append(b.buffers, column.Buffer(bytes)), arrow.GetData[float64](bytes)
	}
	return b
}

func (b *builder) set(row int, pose tf.Pose) {
	bitutil.SetBit(b.valid, row)
	for axis, value := range pose.Translation {
		b.values[axis][row] = value
	}
	for axis, value := range pose.Rotation {
		b.values[len(pose.Translation)+axis][row] = value
	}
}

func (b *builder) finish() arrow.Array {
	data := b.take(poseType, b.rows-bitutil.CountSetBits(b.valid, 0, b.rows))
	defer data.Release()
	return array.MakeFromData(data)
}

// take gives the next of the buffers to each leaf of a type.
func (b *builder) take(t arrow.DataType, nulls int) arrow.ArrayData {
	buffers := []*memory.Buffer{memory.NewBufferBytes(b.valid)}
	var children []arrow.ArrayData
	if parent, ok := t.(*arrow.StructType); ok {
		for _, f := range parent.Fields() {
			child := b.take(f.Type, nulls)
			defer child.Release()
			children = append(children, child)
		}
	} else {
		defer b.buffers[0].Release()
		buffers, b.buffers = append(buffers, b.buffers[0]), b.buffers[1:]
	}
	return array.NewData(t, b.rows, buffers, children, nulls, 0)
}
