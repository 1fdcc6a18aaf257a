package tf

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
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
	parent, child func(int) string
	stamp         func(int, int64) int64
	translation   [3]func(int) float64
	rotation      [4]func(int) float64
}

func columnsOf(items arrow.Array) (c transformColumns, ok bool) {
	header, pose := child(items, "header"), cmp.Or(child(items, "transform"), items)
	c.parent = texts(cmp.Or(child(items, "parent_frame_id"), child(header, "frame_id")))
	c.child = texts(child(items, "child_frame_id"))
	c.stamp = Stamps(cmp.Or(child(header, "stamp"), child(items, "timestamp")))
	for i, axis := range []string{"x", "y", "z", "w"} {
		c.rotation[i] = numbers[float64](child(child(pose, "rotation"), axis))
		if i < len(c.translation) {
			c.translation[i] = numbers[float64](child(child(pose, "translation"), axis))
		}
	}
	missing := func(f func(int) float64) bool { return f == nil }
	return c, c.parent != nil && c.child != nil && c.stamp != nil &&
		!slices.ContainsFunc(c.translation[:], missing) && !slices.ContainsFunc(c.rotation[:], missing)
}

func (c *transformColumns) at(i int, logged int64) transform {
	t := transform{parent: frameName(c.parent(i)), child: frameName(c.child(i)), stamp: c.stamp(i, logged), logged: logged}
	for axis, value := range c.translation {
		t.pose.Translation[axis] = value(i)
	}
	for axis, value := range c.rotation {
		t.pose.Rotation[axis] = value(i)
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
	list, isList := child(messages, "transforms").(array.ListLike)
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
