package tf

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op/cell"
)

// A transform is one edge at one time. Its names borrow from a batch.
type transform struct {
	parent, child string
	stamp, logged int64
	pose          Pose
	// valid is unset for one that tf2 ignores.
	valid bool
}

// transformColumns read geometry_msgs/TransformStamped or foxglove.FrameTransform.
type transformColumns struct {
	parents, children arrow.Array
	stamp             func(int, int64) int64
	translation       [3]arrow.Array
	rotation          [4]arrow.Array
}

func columnsOf(items arrow.Array) (c transformColumns, ok bool) {
	header, pose := cell.Child(items, "header"), cmp.Or(cell.Child(items, "transform"), items)
	c.parents = cmp.Or(cell.Child(items, "parent_frame_id"), cell.Child(header, "frame_id"))
	c.children = cell.Child(items, "child_frame_id")
	c.stamp = cell.Stamps(cmp.Or(cell.Child(header, "stamp"), cell.Child(items, "timestamp")))
	for i, axis := range []string{"x", "y", "z", "w"} {
		c.rotation[i] = cell.Child(cell.Child(pose, "rotation"), axis)
		if i < len(c.translation) {
			c.translation[i] = cell.Child(cell.Child(pose, "translation"), axis)
		}
	}
	isText := func(values arrow.Array) bool { return values != nil && values.DataType().ID() == arrow.STRING }
	notNumbers := func(values arrow.Array) bool { return values == nil || !cell.IsNumber(values.DataType()) }
	return c, isText(c.parents) && isText(c.children) && c.stamp != nil &&
		!slices.ContainsFunc(c.translation[:], notNumbers) && !slices.ContainsFunc(c.rotation[:], notNumbers)
}

func (c *transformColumns) at(i int, logged int64) transform {
	t := transform{parent: frameName(cell.Text(c.parents, i)), child: frameName(cell.Text(c.children, i)), stamp: c.stamp(i, logged), logged: logged}
	for axis, values := range c.translation {
		t.pose.Translation[axis] = cell.Number(values, i)
	}
	for axis, values := range c.rotation {
		t.pose.Rotation[axis] = cell.Number(values, i)
	}
	t.pose, t.valid = t.pose.normalized()
	t.valid = t.valid && t.parent != "" && t.child != "" && t.parent != t.child
	return t
}

// eachTransform visits those of a topic's rows, each of which is a transform or has a list of them.
func eachTransform(topic string, rows arrow.RecordBatch, visit func(transform) error) error {
	messages := array.RecordToStructArray(rows)
	defer messages.Release()
	items, itemsOf := arrow.Array(messages), func(row int) (int64, int64) { return int64(row), int64(row) + 1 }
	list, isList := cell.Child(messages, "transforms").(array.ListLike)
	if isList {
		items, itemsOf = list.ListValues(), list.ValueOffsets
	}
	columns, ok := columnsOf(items)
	if !ok {
		return fault.New(fault.InvalidRequest, "%s has no transforms: its fields are not those of tf2_msgs/TFMessage, "+
			"geometry_msgs/TransformStamped or foxglove.FrameTransform(s); name other topics in --tf-topics", topic)
	}
	for row, logged := range rows.Column(1).(*array.Int64).Values() {
		if isList && list.IsNull(row) {
			continue
		}
		for i, end := itemsOf(row); i < end; i++ {
			if err := visit(columns.at(int(i), logged)); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkShape(topic string, schema *arrow.Schema) error {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	empty := builder.NewRecordBatch()
	defer empty.Release()
	return eachTransform(topic, empty, nil)
}

// ignored tells of the first transform that is not valid.
type ignored struct{ warning *fault.Error }

func (g *ignored) add(t transform) {
	if g.warning == nil {
		g.warning = fault.New(fault.InvalidTransforms, "invalid transforms are ignored, as in tf2, first %q at the stamp %d: "+
			"each needs two different frames, finite numbers and a rotation of unit length", t.parent+":"+t.child, t.stamp)
	}
}
