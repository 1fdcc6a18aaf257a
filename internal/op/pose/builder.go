package pose

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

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
	// values has the seven leaves, one after another.
	values []float64
}

func newBuilder(rows int) builder {
	return builder{rows, make([]byte, bitutil.BytesForBits(int64(rows))), make([]float64, 7*rows)}
}

func (b builder) set(row int, pose tf.Pose) {
	bitutil.SetBit(b.valid, row)
	for axis, value := range pose.Translation {
		b.values[axis*b.rows+row] = value
	}
	for axis, value := range pose.Rotation {
		b.values[(len(pose.Translation)+axis)*b.rows+row] = value
	}
}

func (b builder) finish() arrow.Array {
	data := b.take(poseType, b.rows-bitutil.CountSetBits(b.valid, 0, b.rows))
	defer data.Release()
	return array.MakeFromData(data)
}

// take gives the next of the values to each leaf of a type.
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
		buffers, b.values = append(buffers, memory.NewBufferBytes(arrow.GetBytes(b.values[:b.rows]))), b.values[b.rows:]
	}
	return array.NewData(t, b.rows, buffers, children, nulls, 0)
}
