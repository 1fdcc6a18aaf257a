package timeline

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"
)

// A blend moves count values, from at on, towards those of another array, from toward on.
type blend struct {
	at, toward, count int32
	// weight is the part of the way that they go.
	weight float64
}

// interpolate changes the floats of values in place, so nothing may share its buffers. A value
// stays as it is where next has a null, or a list of another length.
func interpolate(name string, values, next arrow.Array, blends []blend) {
	if blends = withoutNulls(values, next, blends); len(blends) == 0 {
		return
	}
	switch values := values.(type) {
	case *array.Float64:
		lerpAll(values.Float64Values(), next.(*array.Float64).Float64Values(), blends)
	case *array.Float32:
		lerpAll(values.Float32Values(), next.(*array.Float32).Float32Values(), blends)
	case *array.Float16:
		a, b := floatsOf(values), floatsOf(next)
		for _, s := range blends {
			for i := range s.count {
				a.set(s.at+i, lerp(a.get(s.at+i), b.get(s.toward+i), s.weight))
			}
		}
	case *array.Struct:
		interpolateFields(values, next.(*array.Struct), blends)
	case *array.Map: // Its entries have no order to pair them by.
	case array.ListLike:
		interpolateItems(name, values, next.(array.ListLike), blends)
	}
}

func interpolateFields(values, next *array.Struct, blends []blend) {
	fields := values.DataType().(*arrow.StructType).Fields()
	turned := map[int][]blend{}
	for _, q := range quaternionsAmong(fields) {
		var a, b [4]floats
		for i, field := range q.fields {
			a[i], b[i] = floatsOf(values.Field(field)), floatsOf(next.Field(field))
		}
		left := turnFields(a, b, blends, q.certain)
		for _, field := range q.fields {
			turned[field] = left
		}
	}
	alike := withSameNames(values, next, blends)
	for i, f := range fields {
		left, ok := turned[i]
		if f.Type.ID() == arrow.LIST {
			left = alike
		} else if !ok {
			left = blends
		}
		interpolate(f.Name, values.Field(i), next.Field(i), left)
	}
}

// namesAmong returns the position of the list of text that names the items of the other lists, or -1.
func namesAmong(fields []arrow.Field) int {
	return slices.IndexFunc(fields, func(f arrow.Field) bool {
		list, isList := f.Type.(*arrow.ListType)
		return f.Name == "name" && isList && list.Elem().ID() == arrow.STRING
	})
}

// withSameNames leaves out the values whose list "name" differs from the next one's. Their other
// lists do not pair by position, as when two nodes publish the states of different joints.
func withSameNames(values, next *array.Struct, blends []blend) (kept []blend) {
	at := namesAmong(values.DataType().(*arrow.StructType).Fields())
	if at < 0 {
		return blends
	}
	names, nextNames := values.Field(at).(*array.List), next.Field(at).(*array.List)
	a, b := names.ListValues().(*array.String), nextNames.ListValues().(*array.String)
	for _, s := range blends {
		for i := range s.count {
			start, end := names.ValueOffsets(int(s.at + i))
			nextStart, nextEnd := nextNames.ValueOffsets(int(s.toward + i))
			same := end-start == nextEnd-nextStart
			for k := int64(0); same && k < end-start; k++ {
				same = a.Value(int(start+k)) == b.Value(int(nextStart+k))
			}
			if same {
				kept = append(kept, blend{s.at + i, s.toward + i, 1, s.weight})
			}
		}
	}
	return kept
}

func interpolateItems(name string, values, next array.ListLike, blends []blend) {
	items, nextItems := values.ListValues(), next.ListValues()
	if !hasFloats(items.DataType()) {
		return
	}
	inner := make([]blend, 0, len(blends))
	for _, s := range blends {
		for i := range s.count {
			start, end := values.ValueOffsets(int(s.at + i))
			nextStart, nextEnd := next.ValueOffsets(int(s.toward + i))
			if end > start && end-start == nextEnd-nextStart {
				inner = append(inner, blend{int32(start), int32(nextStart), int32(end - start), s.weight})
			}
		}
	}
	if arrow.IsFloating(items.DataType().ID()) && namesRotation(name) {
		inner = turnItems(floatsOf(items), floatsOf(nextItems), inner)
	}
	interpolate(name, items, nextItems, inner)
}

func hasFloats(t arrow.DataType) bool {
	if nested, ok := t.(arrow.NestedType); ok {
		for _, f := range nested.Fields() {
			if hasFloats(f.Type) {
				return true
			}
		}
	}
	return arrow.IsFloating(t.ID())
}

func withoutNulls(values, next arrow.Array, blends []blend) (kept []blend) {
	if values.NullN() == 0 && next.NullN() == 0 || !hasFloats(values.DataType()) {
		return blends
	}
	for _, s := range blends {
		for i := range s.count {
			if values.IsValid(int(s.at+i)) && next.IsValid(int(s.toward+i)) {
				kept = append(kept, blend{s.at + i, s.toward + i, 1, s.weight})
			}
		}
	}
	return kept
}

func lerpAll[T float32 | float64](values, next []T, blends []blend) {
	for _, s := range blends {
		for i := range s.count {
			values[s.at+i] = T(lerp(float64(values[s.at+i]), float64(next[s.toward+i]), s.weight))
		}
	}
}

// lerp converts its products so that no processor fuses them, and all give the same result.
func lerp(a, b, weight float64) float64 {
	if step := b - a; math.Abs(step) <= math.MaxFloat64 {
		return a + float64(weight*step)
	}
	// An infinite range, as a laser reports it, stays infinite.
	return float64((1-weight)*a) + float64(weight*b)
}

// floats gives access to an array of floats of any width. A null reads as NaN.
type floats struct {
	nullable arrow.Array
	doubles  []float64
	singles  []float32
	halves   []float16.Num
}

func floatsOf(values arrow.Array) (f floats) {
	switch values := values.(type) {
	case *array.Float64:
		f.doubles = values.Float64Values()
	case *array.Float32:
		f.singles = values.Float32Values()
	case *array.Float16:
		f.halves = values.Values()
	}
	if values.NullN() > 0 {
		f.nullable = values
	}
	return f
}

func (f *floats) get(i int32) float64 {
	switch {
	case f.nullable != nil && f.nullable.IsNull(int(i)):
		return math.NaN()
	case f.doubles != nil:
		return f.doubles[i]
	case f.singles != nil:
		return float64(f.singles[i])
	}
	return float64(f.halves[i].Float32())
}

func (f *floats) set(i int32, v float64) {
	switch {
	case f.doubles != nil:
		f.doubles[i] = v
	case f.singles != nil:
		f.singles[i] = float32(v)
	default:
		f.halves[i] = float16.New(float32(v))
	}
}
