package record

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
)

type kind uint8

const (
	fixedKind kind = iota // the same bytes in Go and in Arrow
	timeKind
	stringKind
	bytesKind
	pointerKind
	sliceKind
	arrayKind
	mapKind
	structKind
)

// A shape says how the values of a Go type become those of an Arrow type.
type shape struct {
	kind      kind
	goType    reflect.Type
	arrow     arrow.DataType
	key, item *shape
	members   []member
}

type member struct {
	name       string
	offset     uintptr
	annotation column.Annotation
	*shape
}

// shapeOf is given the field's path, and the types that it lies within.
func shapeOf(t reflect.Type, path fieldpath.Path, within []reflect.Type) (*shape, error) {
	if slices.Contains(within, t) {
		return nil, unsupported(t, path, "contains itself")
	}
	within = append(within, t)
	if number := numberType(t); number != nil {
		return &shape{kind: fixedKind, goType: t, arrow: number}, nil
	}
	switch k := t.Kind(); {
	case isTime(t):
		return &shape{kind: timeKind, goType: t, arrow: arrow.FixedWidthTypes.Timestamp_ns}, nil
	case k == reflect.String:
		return &shape{kind: stringKind, goType: t, arrow: arrow.BinaryTypes.String}, nil
	case k == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &shape{kind: bytesKind, goType: t, arrow: arrow.BinaryTypes.Binary}, nil
	case k == reflect.Struct:
		members, err := membersOf(t, path, within)
		if err != nil {
			return nil, err
		}
		return structShape(t, members), nil
	case k == reflect.Pointer || k == reflect.Slice || k == reflect.Array || k == reflect.Map:
		return containerShape(t, path, within)
	}
	return nil, unsupported(t, path, "has no Arrow form")
}

func isTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]())
}

func numberType(t reflect.Type) arrow.DataType {
	if t == reflect.TypeFor[time.Duration]() {
		return arrow.FixedWidthTypes.Duration_ns
	}
	p := &arrow.PrimitiveTypes
	switch t.Kind() {
	case reflect.Bool:
		return arrow.FixedWidthTypes.Boolean
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return []arrow.DataType{1: p.Int8, 2: p.Int16, 4: p.Int32, 8: p.Int64}[t.Size()]
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return []arrow.DataType{1: p.Uint8, 2: p.Uint16, 4: p.Uint32, 8: p.Uint64}[t.Size()]
	case reflect.Float32:
		return p.Float32
	case reflect.Float64:
		return p.Float64
	}
	return nil
}

func containerShape(t reflect.Type, path fieldpath.Path, within []reflect.Type) (*shape, error) {
	item, err := shapeOf(t.Elem(), path, within)
	if err != nil {
		return nil, err
	}
	s := &shape{goType: t, item: item}
	switch t.Kind() {
	case reflect.Pointer:
		s.kind, s.arrow = pointerKind, item.arrow
	case reflect.Slice:
		s.kind, s.arrow = sliceKind, arrow.ListOf(item.arrow)
	case reflect.Array:
		if t.Len() == 0 {
			return nil, unsupported(t, path, "has no items")
		}
		s.kind, s.arrow = arrayKind, arrow.FixedSizeListOf(int32(t.Len()), item.arrow)
	default:
		if s.key, err = shapeOf(t.Key(), path, within); err != nil || keyOrder(t.Key()) == nil {
			return nil, unsupported(t, path, "has keys that are neither strings nor integers")
		}
		s.kind, s.arrow = mapKind, arrow.MapOf(s.key.arrow, item.arrow)
	}
	return s, nil
}

func membersOf(t reflect.Type, path fieldpath.Path, within []reflect.Type) ([]member, error) {
	var members []member
	hidden := false
	for field := range t.Fields() {
		tag := field.Tag.Get("unspool")
		promotes := field.Anonymous && tag == "" && field.Type.Kind() == reflect.Struct && !isTime(field.Type)
		if tag == "-" || field.Name == "_" {
			continue
		}
		if !field.IsExported() && !promotes {
			if hidden = true; tag != "" {
				return nil, unsupported(t, path, "has a tag on the unexported field "+field.Name)
			}
			continue
		}
		name := cmp.Or(tag, field.Name)
		s, err := shapeOf(field.Type, path.Child(name), within)
		if err != nil {
			return nil, err
		}
		annotation, err := annotationOf(field.Tag)
		if err != nil {
			return nil, unsupported(t, path, "tags "+field.Name+" with "+err.Error())
		}
		added := []member{{name, 0, annotation, s}}
		if promotes {
			added = s.members
		}
		for _, m := range added {
			if slices.ContainsFunc(members, func(other member) bool { return other.name == m.name }) {
				return nil, unsupported(t, path, "has two fields named "+m.name)
			}
			members = append(members, member{m.name, field.Offset + m.offset, m.annotation, m.shape})
		}
	}
	if hidden && len(members) == 0 {
		return nil, unsupported(t, path, "has no exported field")
	}
	return members, nil
}

func structShape(t reflect.Type, members []member) *shape {
	fields := make([]arrow.Field, len(members))
	for i, m := range members {
		fields[i] = column.Annotate(arrow.Field{Name: m.name, Type: m.arrow, Nullable: true}, m.annotation)
	}
	return &shape{kind: structKind, goType: t, arrow: arrow.StructOf(fields...), members: members}
}

func unsupported(t reflect.Type, path fieldpath.Path, why string) error {
	if len(path) == 0 {
		return fault.New(fault.UnsupportedEncoding, "the Go type %s %s", t, why)
	}
	return fault.New(fault.UnsupportedEncoding, "the Go type %s of the field %s %s; change it, or tag the field `unspool:\"-\"`", t, path, why)
}

// isFlat reports whether a copy of a value holds all of its data.
func isFlat(t reflect.Type) bool {
	switch {
	case isTime(t):
		return true
	case t.Kind() == reflect.Array:
		return isFlat(t.Elem())
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if !isFlat(field.Type) {
				return false
			}
		}
		return true
	}
	return numberType(t) != nil
}
