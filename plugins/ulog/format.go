package ulog

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A declaration is `type name` or `type[count] name`.
type declaration struct {
	typeName, name []byte
	count          int
	isArray        bool
}

func parseDeclaration(text []byte) (d declaration, ok bool) {
	d.count = 1
	d.typeName, d.name, _ = bytes.Cut(bytes.TrimSpace(text), []byte(" "))
	d.name = bytes.TrimSpace(d.name)
	var length []byte
	if d.typeName, length, d.isArray = bytes.Cut(d.typeName, []byte("[")); d.isArray {
		digits, closed := bytes.CutSuffix(length, []byte("]"))
		count, err := strconv.ParseUint(string(digits), 10, 64)
		if !closed || err != nil {
			return d, false
		}
		d.count = int(min(count, largestMessage)) // Any more is as much too many.
	}
	return d, isName(d.typeName) && len(d.name) > 0 && utf8.Valid(d.name)
}

// formats holds a log's definitions, and makes layouts of them.
type formats struct {
	limits  scan.Limits
	texts   map[string]string
	layouts map[string]*layout
	// conflicting are the names with two definitions that differ.
	conflicting map[string]bool
}

func newFormats(limits scan.Limits) *formats {
	return &formats{limits, map[string]string{}, map[string]*layout{}, map[string]bool{}}
}

func (f *formats) define(body []byte) {
	name, fields, _ := strings.Cut(string(cString(body)), ":")
	if known, ok := f.texts[name]; !ok {
		f.texts[name] = fields
	} else if known != fields {
		f.conflicting[name] = true
	}
}

// layout returns that of a format, which lies inside the formats named by outer.
func (f *formats) layout(name string, outer ...string) (*layout, error) {
	text, defined := f.texts[name]
	switch {
	case !defined:
		return nil, fault.New(fault.CorruptFile, "the format %q is used, and the log has not defined it", name)
	case f.conflicting[name]:
		return nil, fault.New(fault.AmbiguousTopic, "the log defines the format %s twice, in different ways; if it is two logs joined, read each alone", name)
	case f.layouts[name] != nil:
		return f.layouts[name], nil
	case slices.Contains(outer, name):
		return nil, fault.New(fault.LimitExceeded, "%s contains itself, so no --max-nesting is enough for its columns", name)
	case len(outer) > f.limits.Nesting:
		return nil, f.tooDeep(outer[0])
	}
	key, path := layoutKey{name, text, f.limits}, append(slices.Clip(outer), name)
	l := sharedLayouts.get(key)
	usable, err := f.canShare(l, path)
	if err != nil {
		return nil, err
	}
	if !usable {
		if l, err = f.parse(name, text, path); err != nil {
			return nil, err
		}
		sharedLayouts.put(key, l)
	}
	f.layouts[name] = l
	return l, nil
}

// canShare reports whether there is a layout from another log, whose nested formats are as in this one.
func (f *formats) canShare(l *layout, path []string) (bool, error) {
	if l == nil {
		return false, nil
	}
	for _, nested := range l.uses {
		if own, err := f.layout(nested.name, path...); own != nested {
			return false, err
		}
	}
	return true, nil
}

func (f *formats) parse(name, text string, path []string) (*layout, error) {
	l, taken := &layout{name: name, timestamp: -1}, map[string]bool{}
	for piece := range bytes.SplitSeq([]byte(text), []byte(";")) {
		if len(bytes.TrimSpace(piece)) == 0 {
			continue
		}
		d, ok := parseDeclaration(piece)
		if !ok {
			return nil, fault.New(fault.UnsupportedEncoding, "the format %s has the field %.80q, which is not `type name` or `type[length] name`", name, piece)
		}
		next := field{name: string(d.name), basic: basics[string(d.typeName)], offset: l.size, count: d.count, isArray: d.isArray}
		if next.basic == nil {
			var err error
			if next.nested, err = f.layout(string(d.typeName), path...); err != nil {
				return nil, err
			}
			l.uses = append(l.uses, next.nested)
		}
		if int64(l.size)+int64(next.count)*int64(next.itemSize()) > math.MaxUint16 {
			return nil, fault.New(fault.LimitExceeded, "a value of %s takes more than the 64 KiB of a message, which no --max-record-size allows", name)
		}
		if l.size += next.count * next.itemSize(); next.isHidden() {
			continue
		}
		if taken[next.name] {
			return nil, fault.New(fault.UnsupportedEncoding, "the format %s has two fields named %s", name, next.name)
		}
		taken[next.name] = true
		l.add(next)
	}
	l.asStruct = arrow.StructOf(l.arrowFields()...)
	l.schema = arrow.NewSchema(l.asStruct.Fields(), nil)
	return l, f.checkLimits(l)
}

func (f *formats) checkLimits(l *layout) error {
	switch {
	case l.depth > f.limits.Nesting:
		return f.tooDeep(l.name)
	case l.columns > f.limits.Columns:
		return fault.New(fault.LimitExceeded, "%s has more than %d fields at all levels; raise --max-columns", l.name, f.limits.Columns)
	case int64(l.size) > f.limits.RecordBytes:
		return fault.New(fault.LimitExceeded, "a value of %s takes more than %d bytes; raise --max-record-size", l.name, f.limits.RecordBytes)
	}
	return nil
}

func (f *formats) tooDeep(name string) error {
	return fault.New(fault.LimitExceeded, "%s is nested more than %d levels deep; raise --max-nesting", name, f.limits.Nesting)
}
