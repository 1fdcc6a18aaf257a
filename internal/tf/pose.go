package tf

import (
	"math"

	"github.com/unspool/unspool/internal/op/timeline"
)

// A Vector is x, y and z.
type Vector [3]float64

// A Quaternion is x, y, z and w.
type Quaternion [4]float64

// A Pose places a child frame in a parent: it takes the child's coordinates to the parent's.
type Pose struct {
	Translation Vector
	Rotation    Quaternion
}

var identity = Pose{Rotation: Quaternion{3: 1}}

// Apply returns a point of the child frame in the parent's coordinates.
func (p Pose) Apply(point Vector) Vector {
	v := p.Rotation.rotate(point)
	return Vector{v[0] + p.Translation[0], v[1] + p.Translation[1], v[2] + p.Translation[2]}
}

// times returns the pose in p's parent of inner, which is given in p's child.
func (p Pose) times(inner Pose) Pose {
	return Pose{p.Apply(inner.Translation), p.Rotation.times(inner.Rotation)}
}

func (p Pose) inverse() Pose {
	q := Quaternion{-p.Rotation[0], -p.Rotation[1], -p.Rotation[2], p.Rotation[3]}
	return Pose{q.rotate(Vector{0 - p.Translation[0], 0 - p.Translation[1], 0 - p.Translation[2]}), q}
}

// toward returns the pose that lies a fraction of the way to next, turning the shorter way.
func (p Pose) toward(next Pose, fraction float64) Pose {
	for i, from := range p.Translation {
		p.Translation[i] = from + (next.Translation[i]-from)*fraction
	}
	p.Rotation = timeline.Slerp(p.Rotation, next.Rotation, fraction)
	return p
}

// normalized also reports whether the pose is one that tf2 accepts: finite, and with a
// rotation of nearly unit length.
func (p Pose) normalized() (Pose, bool) {
	squared, sum := p.Rotation.dot(p.Rotation), p.Translation[0]+p.Translation[1]+p.Translation[2]
	length := math.Sqrt(squared)
	for i := range p.Rotation {
		p.Rotation[i] /= length
	}
	return p, math.Abs(squared-1) < 0.01 && !math.IsNaN(sum) && !math.IsInf(sum, 0)
}

func (q Quaternion) dot(r Quaternion) float64 { return q[0]*r[0] + q[1]*r[1] + q[2]*r[2] + q[3]*r[3] }

func (q Quaternion) times(r Quaternion) Quaternion {
	return Quaternion{
		q[3]*r[0] + q[0]*r[3] + q[1]*r[2] - q[2]*r[1],
		q[3]*r[1] + q[1]*r[3] + q[2]*r[0] - q[0]*r[2],
		q[3]*r[2] + q[2]*r[3] + q[0]*r[1] - q[1]*r[0],
		q[3]*r[3] - q[0]*r[0] - q[1]*r[1] - q[2]*r[2],
	}
}

func (q Quaternion) rotate(v Vector) Vector {
	x, y, z := 2*(q[1]*v[2]-q[2]*v[1]), 2*(q[2]*v[0]-q[0]*v[2]), 2*(q[0]*v[1]-q[1]*v[0])
	return Vector{v[0] + q[3]*x + q[1]*z - q[2]*y, v[1] + q[3]*y + q[2]*x - q[0]*z, v[2] + q[3]*z + q[0]*y - q[1]*x}
}
