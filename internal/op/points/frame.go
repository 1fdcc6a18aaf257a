package points

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/cell"
	"github.com/unspool/unspool/internal/tf"
)

var axes = [3]string{"x", "y", "z"}

// A Frame is the coordinate frame to give the points in.
type Frame struct {
	Name   string    `json:"name"`
	Topics tf.Topics `json:"topics,omitempty"`
}

func axisIn(fields []Field, axis string) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.Name == axis && f.Count <= 1 && f.Type != "bool" })
}

func checkAxes(fields []Field) error {
	if slices.ContainsFunc(axes[:], func(axis string) bool { return axisIn(fields, axis) < 0 }) {
		return errors.New("the points need an x, a y and a z, but have " + describe(fields))
	}
	return nil
}

// bind also returns the fields that place a message: ROS has them in a header, and Foxglove at the top.
func (f Frame) bind(s op.Sources, fields []Field) (_ *Frame, reads []fieldpath.Path, err error) {
	if err := checkAxes(fields); err != nil {
		return nil, nil, fault.New(fault.InvalidRequest, "--frame: %w", err)
	}
	for _, path := range []fieldpath.Path{{"header", "frame_id"}, {"header", "stamp"}, {"frame_id"}, {"timestamp"}, {"pose"}} {
		if s.IsStored(path[0]) && len(fieldpath.Lookup(s.Schema().Fields(), path)) == len(path) {
			reads = append(reads, path)
		}
	}
	if !slices.ContainsFunc(reads, func(p fieldpath.Path) bool { return p[len(p)-1] == "frame_id" }) {
		return nil, nil, fault.New(fault.InvalidRequest, "--frame: the topic has no header.frame_id or frame_id to say which frame its points are in")
	}
	f.Topics, err = f.Topics.Bind(s.TopicNames())
	return &f, reads, err
}

// A mover gives x, y and z in the frame.
type mover struct {
	Points
	lookup *tf.Lookup
	// stored takes the coordinates as the message has them, and moved is the output.
	stored, moved [3]*column.Builder
	// motions has one for each message of the batch at hand, or nil where it has no pose.
	motions []*motion
	room    []motion
}

// A motion is where a message's unit vectors point in the frame, and where its origin lies.
type motion struct{ x, y, z, origin tf.Vector }

// newMover puts builders of its own in the place of x, y and z among fields.
func newMover(ctx context.Context, p Points, env op.Env, fields []*column.Builder) *mover {
	m := &mover{Points: p, lookup: tf.NewLookup(ctx, env, p.Frame.Topics)}
	for axis, name := range axes {
		i := axisIn(p.Fields, name)
		m.stored[axis], m.moved[axis] = column.NewBuilder(p.Fields[i].dataType()), fields[i]
		fields[i] = m.stored[axis]
	}
	return m
}

// locate finds the motions of a batch, which it passes on.
func (m *mover) locate(b op.Batch) (arrow.RecordBatch, error) {
	stored := func(name string) arrow.Array {
		if slices.Contains(m.Keep, name) {
			return nil
		}
		return cell.Column(b.Rows, name)
	}
	header, origins := stored("header"), stored("pose")
	frames, stamps := cell.Child(header, "frame_id"), cell.Stamps(cell.Child(header, "stamp"))
	if frames == nil {
		frames, stamps = stored("frame_id"), cell.Stamps(stored("timestamp"))
	}
	messages := shapeNamed(m.Shape).open(b.Rows, m.Fields)
	m.motions, m.room = m.motions[:0], slices.Grow(m.room[:0], len(b.Times()))[:len(b.Times())]
	for row, stamp := range b.Times() {
		m.motions = append(m.motions, nil)
		// An empty cloud often names no frame. The unpacker reports what is wrong with a message.
		if n, _ := messages.measure(row); n == 0 {
			continue
		}
		if stamps != nil {
			stamp = stamps(row, stamp)
		}
		pose, found, err := m.lookup.Pose(row, m.Frame.Name, cell.Text(frames, row), stamp)
		if err != nil {
			return nil, err
		}
		if found {
			m.room[row] = combine(pose, originAt(origins, row))
			m.motions[row] = &m.room[row]
		}
	}
	b.Rows.Retain()
	return b.Rows, nil
}

// originAt returns the pose of a Foxglove message within its frame. One that is not set is no motion.
func originAt(poses arrow.Array, row int) tf.Pose {
	origin := tf.Pose{Rotation: tf.Quaternion{3: 1}}
	if cell.IsAbsent(poses, row) {
		return origin
	}
	var q tf.Quaternion
	for i, name := range [...]string{"x", "y", "z", "w"} {
		q[i] = cell.Number(cell.Child(cell.Child(poses, "orientation"), name), row)
	}
	if length := math.Sqrt(q[0]*q[0] + q[1]*q[1] + q[2]*q[2] + q[3]*q[3]); length != 0 {
		origin.Rotation = tf.Quaternion{q[0] / length, q[1] / length, q[2] / length, q[3] / length}
	}
	for i, name := range axes {
		origin.Translation[i] = cell.Number(cell.Child(cell.Child(poses, "position"), name), row)
	}
	return origin
}

func combine(outer, inner tf.Pose) motion {
	turn := func(v tf.Vector) tf.Vector {
		return tf.Pose{Rotation: outer.Rotation}.Apply(tf.Pose{Rotation: inner.Rotation}.Apply(v))
	}
	return motion{turn(tf.Vector{0: 1}), turn(tf.Vector{1: 1}), turn(tf.Vector{2: 1}), outer.Apply(inner.Translation)}
}

// move takes the points of a message from stored to moved.
func (m *mover) move(row int) {
	var coordinates [3][]float64
	by, before := m.motions[row], m.moved[0].Len()
	for axis, out := range m.moved {
		values := m.stored[axis].Finish()
		coordinates[axis] = column.Extend[float64](out, values.Len())
		widen(coordinates[axis], values)
		if by == nil || values.NullN() > 0 {
			for i := range values.Len() {
				if by == nil || values.IsNull(i) {
					out.SetNull(before + i)
				}
			}
		}
		values.Release()
	}
	// Standing still must not spread one coordinate's NaN to the others.
	if by == nil || *by == (motion{x: tf.Vector{0: 1}, y: tf.Vector{1: 1}, z: tf.Vector{2: 1}}) {
		return
	}
	xs, ys, zs := coordinates[0], coordinates[1], coordinates[2]
	for i, x := range xs {
		y, z := ys[i], zs[i]
		xs[i] = x*by.x[0] + y*by.y[0] + z*by.z[0] + by.origin[0]
		ys[i] = x*by.x[1] + y*by.y[1] + z*by.z[1] + by.origin[1]
		zs[i] = x*by.x[2] + y*by.y[2] + z*by.z[2] + by.origin[2]
	}
}

func widen(out []float64, values arrow.Array) {
	if floats, ok := values.(*array.Float32); ok {
		for i, v := range floats.Values() {
			out[i] = float64(v)
		}
		return
	}
	for i := range out {
		out[i] = cell.Number(values, i)
	}
}
