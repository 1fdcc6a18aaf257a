package cstruct

import (
	"fmt"
	"path"
	"slices"
)

// A .h file does not say whether it was built as C or as C++. It is read as C, and if it asks
// which, as C++ too, to see whether the answer matters.

// cPlusPlusMacros turn the predefined ones into those of C++.
const cPlusPlusMacros = "#define __cplusplus 201703L\n#undef __STDC_VERSION__\n"

// languageOf reports whether the files are C++, and whether their names or the macros say.
func languageOf(files []File, defines map[string]string) (isCPlusPlus, isStated bool) {
	_, isC := defines["__STDC_VERSION__"]
	_, isCPlusPlus = defines["__cplusplus"]
	isCPlusPlus = isCPlusPlus || slices.ContainsFunc(files, func(f File) bool {
		return slices.Contains([]string{".hpp", ".hh", ".hxx"}, path.Ext(f.Name))
	})
	return isCPlusPlus, isC || isCPlusPlus
}

func tellsLanguage(t token) bool { return t.text == "__cplusplus" || t.text == "__STDC_VERSION__" }

// doubtLanguage returns nil unless C++ would give the struct other bytes than t has.
func (h *Header) doubtLanguage(name string, t *ctype) error {
	if h.asCPlusPlus == nil {
		return nil
	}
	if other := h.asCPlusPlus.findType(name); other == nil || (alike{}).has(t, other) {
		return nil
	}
	return fmt.Errorf("%s is read as C, but %s declares it otherwise for C++; under defines, give __cplusplus: 201703 if it was built as C++, or else __STDC_VERSION__: 201710",
		name, h.names)
}

// alike remembers the pairs of types that agree, since structs may double each other.
type alike map[[2]*ctype]bool

// has reports whether two types give the same values of the same bytes. C often spells bool as an integer.
func (known alike) has(a, b *ctype) bool {
	pair := [2]*ctype{a, b}
	if a == nil || b == nil || known[pair] {
		return a == b || known[pair]
	}
	known[pair] = b.err == nil && a.size == b.size && (a.kind == b.kind || a.isInteger() && b.kind == boolKind) && known.has(a.item, b.item) &&
		slices.EqualFunc(a.fields, b.fields, func(f, g field) bool {
			return f.name == g.name && f.offset == g.offset && f.bits == g.bits && f.shift == g.shift && known.has(f.ctype, g.ctype)
		})
	return known[pair]
}
