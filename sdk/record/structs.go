package record

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/sdk/codec"
)

// A StructTopic takes rows as Go values.
type StructTopic[T any] struct {
	*topic
	// waiting holds the values of the reading's step.
	waiting []T
}

// Structs returns the topic of that name, and declares it if it is new. That may
// happen anywhere in the file. Keeping the result saves a look-up per record.
//
// Each exported field of T is a column, named by its tag `unspool:"name"` or else as
// in Go. The tag "-" leaves a field out, and an embedded struct without a tag gives
// its fields to the one around it. A T that is no struct is one column, value.
// The tags `unit:"m/s"`, `description:"…"` and `constants:"IDLE=0,RUN=1"` give a
// field its [column.Annotation].
//
//	bool, integers, floats    the same width and sign
//	string, []byte            utf8, binary
//	[]E, [N]E                 list, fixed-size list; nil is empty
//	map[K]V                   map, sorted by its string or integer keys
//	*E                        E, or null
//	time.Time                 timestamp in nanoseconds, UTC; the zero Time is null
//	time.Duration             duration in nanoseconds
//	struct                    struct
//
// With any other type the topic is unsupported-encoding, which names the field.
func Structs[T any](log *Log, name string) *StructTopic[T] {
	t := log.topic(name)
	s, ok := t.handle.(*StructTopic[T])
	if ok {
		return s
	}
	s = &StructTopic[T]{topic: t}
	if !t.claim(s) {
		return s
	}
	goType := reflect.TypeFor[T]()
	switch {
	case log.Listing():
		t.Describe(goType.Name(), "")
		(&PayloadTopic{t}).SetCodec(newStructType(goType))
	case t.reading != nil && isFlat(goType):
		s.waiting = make([]T, min(stepRows, 1+stepBytes/(1+goType.Size())))
	case t.reading != nil:
		// The loop may reuse what the value points to, so it cannot wait.
		s.waiting = make([]T, 1)
	}
	return s
}

// Add appends a row with its log time in nanoseconds. The caller may reuse whatever
// value refers to.
func (s *StructTopic[T]) Add(time int64, value T) {
	if !s.add(time) {
		return
	}
	i := len(s.reading.step)
	s.waiting[i] = value
	memory := unsafe.Slice((*byte)(unsafe.Pointer(&s.waiting[i])), unsafe.Sizeof(value))
	s.reading.add(time, memory, i+1 < len(s.waiting))
}

// A structType is the codec whose payloads are the memory of Go values. It lets structs
// share all else with encoded messages.
type structType struct {
	root   *shape
	schema *arrow.Schema
}

func newStructType(t reflect.Type) (codec.Type, error) {
	root, err := shapeOf(t, nil, nil)
	if err != nil {
		return nil, err
	}
	if root.kind != structKind {
		root = structShape(t, []member{{name: "value", shape: root}})
	}
	return &structType{root, arrow.NewSchema(root.arrow.(*arrow.StructType).Fields(), nil)}, nil
}

func (t *structType) Schema() *arrow.Schema { return t.schema }

// Compile returns a program for one goroutine only.
func (t *structType) Compile(fields fieldpath.Selection) codec.Program {
	return &structProgram{arrow.NewSchema(fields.Apply(t.schema.Fields()), nil), t.root.compile(fields)}
}

type structProgram struct {
	schema *arrow.Schema
	fill   filler
}

func (p *structProgram) Schema() *arrow.Schema { return p.schema }

func (p *structProgram) Decode(dst *column.Table, values [][]byte) (int, error) {
	if areAdjacent(values) && p.decodeAll(dst.Root(), values) == nil {
		return len(values), nil
	}
	for i := range values {
		if err := p.decodeAll(dst.Root(), values[i:i+1]); err != nil {
			return i, err
		}
	}
	return len(values), nil
}

// areAdjacent is given values of one slice, in order.
func areAdjacent(values [][]byte) bool {
	address := func(i int) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(values[i]))) }
	last := len(values) - 1
	return last >= 0 && address(last)-address(0) == uintptr(last*len(values[0]))
}

// decodeAll appends all of the adjacent values or none.
func (p *structProgram) decodeAll(root *column.Builder, values [][]byte) error {
	before := root.Len()
	err := p.fill(root, run{unsafe.Pointer(unsafe.SliceData(values[0])), uintptr(len(values[0])), len(values)})
	if err == nil && root.Size() >= math.MaxInt32 {
		err = fault.New(fault.LimitExceeded, "one batch would hold 2 GiB; leave out the largest field with --exclude")
	}
	if err != nil {
		root.Truncate(before)
	}
	return err
}
