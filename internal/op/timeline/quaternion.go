package timeline

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
)

var (
	rotationWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|[^a-z])(q|rot|att)($|[^a-z])|quat|orientation|rotation|attitude`)
	})
	// A component is named as qx, orientation.w, q[0], Q1 or "q_RS_w []".
	componentName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(.*?)([xyzw]|\d+)\]?( \[\])?$`) })
)

func namesRotation(name string) bool { return rotationWord().MatchString(name) }

// quaternionFields are four of a struct's fields. Their order does not matter to a turn.
type quaternionFields struct {
	fields []int
	// certain is set if they are all of a struct of x, y, z and w. Others might be the joints of
	// an arm, and count only where their length is 1.
	certain bool
}

// A family is the floats of a struct whose names differ only in a component's letter, or in its number.
type family struct {
	stem     string
	numbered bool
}

type members struct {
	fields     []int
	components []string
}

// familiesAmong returns those that are named as a rotation, or by their letters alone.
func familiesAmong(fields []arrow.Field) map[family]members {
	families := map[family]members{}
	for i, field := range fields {
		if !arrow.IsFloating(field.Type.ID()) {
			continue
		}
		parts := componentName().FindStringSubmatch(field.Name)
		if parts == nil {
			continue
		}
		if f := (family{parts[1], unicode.IsDigit(rune(parts[2][0]))}); f.isBare() || namesRotation(f.stem) {
			families[f] = members{append(families[f].fields, i), append(families[f].components, strings.ToLower(parts[2]))}
		}
	}
	return families
}

func (f family) isBare() bool { return f == family{} }

func quaternionsAmong(fields []arrow.Field) (all []quaternionFields) {
	for f, m := range familiesAmong(fields) {
		slices.Sort(m.components)
		if slices.Contains([]string{"w x y z", "0 1 2 3", "1 2 3 4"}, strings.Join(m.components, " ")) {
			all = append(all, quaternionFields{m.fields, f.isBare() && len(fields) == 4})
		}
	}
	return all
}

// turnFields turns the quaternions that have a component in each array, and returns the rest.
func turnFields(values, next [4]floats, blends []blend, certain bool) (rest []blend) {
	for _, s := range blends {
		for i := range s.count {
			var a, b quaternion
			for k := range a {
				a[k], b[k] = values[k].get(s.at+i), next[k].get(s.toward+i)
			}
			if !a.isRotation(certain) || !b.isRotation(certain) {
				rest = append(rest, blend{s.at + i, s.toward + i, 1, s.weight})
				continue
			}
			for k, v := range Slerp(a, b, s.weight) {
				values[k].set(s.at+i, v)
			}
		}
	}
	return rest
}

// turnItems turns the lists that are quaternions, and returns the rest. Each blend is one list.
func turnItems(values, next floats, blends []blend) []blend {
	return slices.DeleteFunc(blends, func(s blend) bool {
		if s.count != 4 {
			return false
		}
		var a, b quaternion
		for k := range s.count {
			a[k], b[k] = values.get(s.at+k), next.get(s.toward+k)
		}
		if !a.isRotation(false) || !b.isRotation(false) {
			return false
		}
		for k, v := range Slerp(a, b, s.weight) {
			values.set(s.at+int32(k), v)
		}
		return true
	})
}

type quaternion [4]float64

func (q quaternion) dot(r quaternion) float64 {
	return float64(q[0]*r[0]) + float64(q[1]*r[1]) + float64(q[2]*r[2]) + float64(q[3]*r[3])
}

// isRotation is false of zeros and NaN, which drivers write for an unknown orientation.
func (q quaternion) isRotation(anyLength bool) bool {
	squared := q.dot(q)
	return math.Abs(squared-1) < 0.02 || anyLength && squared > 0 && squared <= math.MaxFloat64
}

// Slerp turns one quaternion towards another at a steady rate, by the shorter way. The result has length 1.
func Slerp(from, to [4]float64, weight float64) (q [4]float64) {
	a, b := quaternion(from), quaternion(to)
	scaleA, scaleB := 1/math.Sqrt(a.dot(a)), 1/math.Sqrt(b.dot(b))
	cos := a.dot(b) * scaleA * scaleB
	if cos < 0 {
		cos, scaleB = -cos, -scaleB
	}
	ofA, ofB := 1-weight, weight
	if cos < 1-1e-12 {
		angle := math.Acos(cos)
		sin := math.Sin(angle)
		ofA, ofB = math.Sin(ofA*angle)/sin, math.Sin(ofB*angle)/sin
	}
	for k := range q {
		q[k] = float64(ofA*scaleA*a[k]) + float64(ofB*scaleB*b[k])
	}
	return q
}
