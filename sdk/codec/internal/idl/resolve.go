package idl

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// A resolver turns declarations into types, each one once.
type resolver struct {
	*source
	global  *scope
	structs []*scope

	// These hold nil for a declaration that is being resolved.
	types     map[*declaration]*rostype.Type
	constants map[*declaration]*big.Int
	// checked has the names whose repeated declarations are known to agree.
	checked map[*scope]bool
	// enumerators has the values of each enum and bitmask, by name.
	enumerators map[*rostype.Type]map[string]*big.Int
	depth       int
	copied      int // fields, by inheritance
}

func (r *resolver) enter() error {
	if r.depth++; r.depth > r.maxDepth() {
		return rostype.TooDeep(r.root, r.limits)
	}
	return nil
}

func (r *resolver) leave() { r.depth-- }

func (r *resolver) lookUp(name scopedName, in *scope, line int) (*declaration, error) {
	found := in.find(name)
	if found == nil {
		return nil, r.errorAt(line, "it uses %.200s, which it does not define", name)
	}
	first := found.declared[0]
	if !r.checked[found] {
		for _, again := range found.declared[1:] {
			if again.spelling != first.spelling {
				return nil, r.errorAt(again.line, "%s is defined a second time, differently", name)
			}
		}
		r.checked[found] = true
	}
	return first, nil
}

func (r *resolver) resolve(spec *typeSpec, in *scope) (*rostype.Type, error) {
	if err := r.enter(); err != nil {
		return nil, err
	}
	defer r.leave()
	t, err := r.undimensioned(spec, in)
	if err != nil {
		return nil, err
	}
	for _, tokens := range slices.Backward(spec.dimensions) {
		length, err := r.evaluate(tokens, in, spec.line)
		if err != nil {
			return nil, err
		}
		if length.Sign() <= 0 || !length.IsUint64() {
			return nil, r.errorAt(spec.line, "an array cannot have %s items", length)
		}
		t = rostype.ArrayOf(t, length.Uint64())
	}
	return t, t.Check(r.root, r.limits)
}

func (r *resolver) undimensioned(spec *typeSpec, in *scope) (*rostype.Type, error) {
	switch {
	case spec.primitive != "":
		return rostype.Primitive(spec.primitive), nil
	case spec.name != nil:
		return r.named(spec.name, in, spec.line)
	case spec.sequenceOf != nil:
		item, err := r.resolve(spec.sequenceOf, in)
		if err != nil {
			return nil, err
		}
		return rostype.SequenceOf(item), nil
	}
	return nil, r.errorAt(spec.line, "the type %s is not supported", spec.unsupported)
}

func (r *resolver) named(name scopedName, in *scope, line int) (*rostype.Type, error) {
	d, err := r.lookUp(name, in, line)
	if err != nil {
		return nil, err
	}
	t, seen := r.types[d]
	switch {
	case t != nil:
		return t, nil
	case seen:
		return nil, rostype.Recursive(name.String())
	}
	r.types[d] = nil
	switch d.keyword {
	case "typedef":
		t, err = r.resolve(d.base, d.in)
	case "struct":
		t, err = r.structure(name.String(), d)
	case "union":
		t, err = r.union(name.String(), d)
	case "enum", "bitmask":
		t, err = r.enumeration(d)
	default:
		err = r.errorAt(line, "the %s %s is not supported as a type", d.keyword, name)
	}
	r.types[d] = t
	return t, err
}

func (r *resolver) structure(name string, d *declaration) (*rostype.Type, error) {
	fields, extensibility, err := r.inherited(d)
	if err != nil {
		return nil, err
	}
	inherited := len(fields)
	for _, m := range d.members {
		if m.annotations.isSet("non_serialized") {
			continue
		}
		f, err := r.field(d, m, fields)
		if err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	rostype.Share(fields[inherited:], r.constantsOf(d.in))
	t, err := rostype.StructOf(name, fields)
	if err != nil {
		return nil, err
	}
	t.Extensibility = d.annotations.extensibility(extensibility)
	if err := r.checkIDs(d, fields, t.Extensibility); err != nil {
		return nil, err
	}
	return t, t.Check(name, r.limits)
}

// inherited returns what a struct takes from its parent.
func (r *resolver) inherited(d *declaration) ([]rostype.Field, rostype.Extensibility, error) {
	if d.base == nil {
		return nil, rostype.Unstated, nil
	}
	base, err := r.resolve(d.base, d.in.parent)
	if err != nil {
		return nil, 0, err
	}
	if base.Kind != rostype.Struct || base.Placeholder || base.IsUnion {
		return nil, 0, r.errorAt(d.line, "a struct cannot inherit from %s", d.base.name)
	}
	// Each heir copies these fields, so a long text could otherwise make many more.
	if r.copied += len(base.Fields); r.copied > r.limits.Columns {
		return nil, 0, rostype.TooWide(r.root, r.limits)
	}
	return slices.Clone(base.Fields), base.Extensibility, nil
}

// enumeration returns the integer that holds an enum or a bitmask.
func (r *resolver) enumeration(d *declaration) (*rostype.Type, error) {
	bound := big.NewInt(32)
	if _, ok := d.annotations["bit_bound"]; ok {
		var err error
		if bound, err = r.evaluate(d.annotations.value("bit_bound"), d.in, d.line); err != nil {
			return nil, err
		}
	}
	prefix, widths := "int", []int64{8, 16, 32}
	if d.keyword == "bitmask" {
		prefix, widths = "uint", append(widths, 64)
	}
	for _, width := range widths {
		if bound.Sign() > 0 && bound.Cmp(big.NewInt(width)) <= 0 {
			t := rostype.Primitive(fmt.Sprint(prefix, width))
			members := r.membersOf(d)
			t.Enumerated, t.Members = true, column.Annotate(arrow.Field{}, column.Annotation{Constants: members}).Metadata
			r.enumerators[t] = make(map[string]*big.Int, len(members))
			for _, m := range members {
				r.enumerators[t][m.Name], _ = m.Value.(*big.Int)
			}
			return t, nil
		}
	}
	return nil, r.errorAt(d.line, "the %s cannot have %s bits", d.keyword, bound)
}
