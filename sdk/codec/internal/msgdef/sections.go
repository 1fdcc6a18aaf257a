package msgdef

import (
	"iter"
	"slices"
	"strings"
)

// A section is the text of one type, not yet parsed: a mistake in a type that
// nothing uses does no harm.
type section struct {
	// label is the word before the name in its header: MSG, SRV, ACTION or IDL.
	label, name string
	// source is the type in whose definition its lines are counted.
	source    string
	firstLine int
	lines     []string
}

const labelIDL = "IDL"

// split returns the sections of a definition. The first has no header and is
// called root.
func split(root, text string) []section {
	sections := []section{{name: root, source: root, firstLine: 1}}
	lines := strings.Split(lineEnds.Replace(text), "\n")
	for i, line := range lines {
		// A file's byte order mark stays where the file was joined to the others.
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		before, after := cutSeparator(line, lines[i+1:])
		for _, piece := range [...]string{before, after} {
			if label, name, ok := header(piece); ok {
				sections = append(sections, section{label: label, name: name, source: root, firstLine: i + 2})
			} else if last := &sections[len(sections)-1]; last.firstLine+len(last.lines) == i+1 {
				last.add(piece)
			}
		}
	}
	return sections
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// The separator between two sections is a line of equals signs, 80 as a rule.
const (
	shortestRule = "==="
	// longRule is more than a comment or a constant is likely to end in.
	longRule = "========================================"
)

// cutSeparator returns the text before and after a separator that shares its line, as it
// does when a writer joins files that lack a last newline. Any other line is all before.
func cutSeparator(line string, following []string) (before, after string) {
	if at := strings.LastIndex(line, shortestRule); at >= 0 {
		end := at + len(shortestRule)
		before, after = strings.TrimRight(line[:end], "="), line[end:]
		isLong := end-len(before) >= len(longRule)
		_, name, headerIsGlued := header(strings.TrimSpace(after))
		switch {
		case headerIsGlued && (before == "" || isLong && !strings.Contains(name, " ")),
			after == "" && separates(following, isLong):
			return strings.TrimSpace(before), strings.TrimSpace(after)
		}
	}
	return line, ""
}

// separates tells by the next line whether equals signs end a section, and not a constant.
func separates(following []string, isLong bool) bool {
	for _, line := range following {
		if line = strings.TrimSpace(line); line != "" {
			_, _, ok := header(line)
			return ok
		}
	}
	return isLong
}

func header(line string) (label, name string, ok bool) {
	label, name, ok = strings.Cut(line, ":")
	if !ok || !slices.Contains([]string{"MSG", "SRV", "ACTION", labelIDL}, label) {
		return "", "", false
	}
	name, _, _ = strings.Cut(name, "#")
	return label, strings.TrimSpace(name), true
}

// add keeps a line that declares nothing as a blank one.
func (s *section) add(line string) {
	if s.label != labelIDL {
		// No middleware acts on this annotation, so the field is always there.
		if rest, ok := strings.CutPrefix(line, "@optional"); ok && strings.IndexFunc(rest, isNameRune) != 0 {
			line = strings.TrimSpace(rest)
		}
		if strings.HasPrefix(line, "#") {
			line = ""
		}
	}
	if isRule(line, '=') {
		line = ""
	}
	s.lines = append(s.lines, line)
}

// isRule reports whether a line is three or more of mark, and perhaps a comment.
func isRule(line string, mark rune) bool {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimSpace(line)
	return len(line) >= 3 && strings.Trim(line, string(mark)) == ""
}

func (s section) isBlank() bool { return strings.Join(s.lines, "") == "" }

func (s section) isIDL() bool { return s.label == labelIDL }

func (s section) text() string { return strings.Join(s.lines, "\n") }

// parts cuts the text of a service or an action at each "---".
func (s section) parts() []section {
	var parts []section
	start := 0
	for i := range len(s.lines) + 1 {
		if i == len(s.lines) || isRule(s.lines[i], '-') {
			part := s
			part.firstLine, part.lines = s.firstLine+start, s.lines[start:i]
			parts, start = append(parts, part), i+1
		}
	}
	return parts
}

// Files yields the name and the text of each .msg, .srv or .action file that a stored
// definition was joined from. It leaves out a blank one that may stand for a missing one.
func Files(typeName, definition string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		sections := split(typeName, strings.TrimRight(definition, "\x00"))
		hasIDL := slices.ContainsFunc(sections, section.isIDL)
		for i, s := range sections {
			if s.isIDL() || s.isBlank() && (i == 0 || hasIDL) {
				continue
			}
			if !yield(s.name, s.text()) {
				return
			}
		}
	}
}

// Parts returns the texts between the "---" lines of a file: one for a message, two for a
// service and three for an action.
func Parts(file string) (texts []string) {
	for _, part := range split("", file)[0].parts() {
		texts = append(texts, part.text())
	}
	return texts
}

// SameFields reports whether two definition files declare the same fields.
func SameFields(a, b string) bool {
	return slices.Equal(layout(split("", a)[0]), layout(split("", b)[0]))
}

// layout returns what two copies of one type must agree on.
func layout(s section) []declaration {
	var fields []declaration
	for _, line := range s.lines {
		if d, isField, _ := parseLine(line); isField {
			d.typeName, d.typeText = parseName(d.typeName).base, ""
			fields = append(fields, d)
		}
	}
	return fields
}
