package main

import (
	"go/types"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/exp/apidiff"
)

// apiBreaks lists the incompatible changes of the public packages, and of the internal types
// that a program can reach through them.
func apiBreaks(before, now []*types.Package) (breaks []string) {
	reached := exposure{}
	for _, p := range before {
		for _, name := range p.Scope().Names() {
			if !isInternal(p) {
				reached.addObject(p.Scope().Lookup(name))
			}
		}
	}
	for _, old := range before {
		i := slices.IndexFunc(now, func(p *types.Package) bool { return p.Path() == old.Path() })
		if i < 0 {
			if !isInternal(old) {
				breaks = append(breaks, old.Path()+": removed")
			}
			continue
		}
		for _, change := range apidiff.Changes(old, now[i]).Changes {
			if !change.Compatible && (!isInternal(old) || reached[old.Path()+"."+subjectOf(change)]) {
				breaks = append(breaks, old.Path()+": "+change.Message)
			}
		}
	}
	slices.Sort(breaks)
	return breaks
}

func isInternal(p *types.Package) bool {
	return slices.Contains(strings.Split(p.Path(), "/"), "internal")
}

// subjectOf returns T of a message such as "(*T).Method: removed".
func subjectOf(change apidiff.Change) string {
	return strings.FieldsFunc(change.Message, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })[0]
}

// An exposure has the full names of the types that exported declarations lead to.
type exposure map[string]bool

func (e exposure) addObject(o types.Object) {
	if o.Exported() {
		e.add(o.Type())
	}
}

func (e exposure) add(t types.Type) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		e.addNamed(t)
	case *types.Map:
		e.add(t.Key())
		e.add(t.Elem())
	case interface{ Elem() types.Type }:
		e.add(t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			if field.Exported() || field.Embedded() {
				e.add(field.Type())
			}
		}
	case *types.Interface:
		for method := range t.Methods() {
			e.addObject(method)
		}
	case *types.Signature:
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			e.add(v.Type())
		}
	}
}

func (e exposure) addNamed(t *types.Named) {
	for argument := range t.TypeArgs().Types() {
		e.add(argument)
	}
	if t.Obj().Pkg() == nil {
		return
	}
	if name := t.Obj().Pkg().Path() + "." + t.Obj().Name(); !e[name] {
		e[name] = true
		e.add(t.Origin().Underlying())
		for method := range t.Origin().Methods() {
			e.addObject(method)
		}
	}
}
