package msgdef

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// A declaration is one line that declares a field or a constant.
type declaration struct {
	name, typeName string
	// typeText is the type with its brackets, and value that of a constant, as written.
	typeText, value string
	array, sequence bool
	length          uint64
}

// parseLine reads a line that is not blank. A constant is not a field. Whatever
// follows a name, a default or a comment, has no bearing on the layout and is not
// read, so quoting cannot mislead.
func parseLine(line string) (d declaration, isField bool, err error) {
	end := strings.IndexFunc(line, unicode.IsSpace)
	if end < 0 {
		return d, false, errors.New("expected a type and a name")
	}
	typeText, rest := line[:end], strings.TrimSpace(line[end:])
	// ROS 1 tools have let "float64 [3] name" through.
	if end := strings.IndexByte(rest, ']'); end > 0 && rest[0] == '[' {
		typeText, rest = typeText+rest[:end+1], strings.TrimSpace(rest[end+1:])
	}
	after := strings.TrimLeftFunc(rest, isNameRune)
	d.name, d.typeText = rest[:len(rest)-len(after)], typeText
	switch trimmed := strings.TrimSpace(after); {
	case d.name == "":
		return d, false, errors.New("expected a type and a name")
	case strings.HasPrefix(trimmed, "="):
		return d, false, d.parseValue(trimmed[1:])
	case after != "" && after == trimmed && after[0] != '#':
		return d, false, errors.New("a name has only letters, digits and underscores")
	}
	return d, true, d.parseType(typeText)
}

// parseValue reads what follows a constant's equals sign. That of a string has no comment.
func (d *declaration) parseValue(text string) error {
	if !strings.Contains(d.typeText, "string") {
		if text, _, _ = strings.Cut(text, "#"); strings.HasPrefix(text, "==") {
			return errors.New("it runs into a line of equals signs that no type's name follows")
		}
	}
	d.value = strings.TrimSpace(text)
	return nil
}

// unquote returns a string constant of ROS 2, where it may have quotes and a comment.
func unquote(text string) string {
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		quote := text[:1]
		for end := 1; end < len(text); end++ {
			if text[end] == text[0] && text[end-1] != '\\' {
				return strings.ReplaceAll(text[1:end], `\`+quote, quote)
			}
		}
	}
	text, _, _ = strings.Cut(text, "#")
	return strings.TrimSpace(text)
}

func isNameRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func (d *declaration) parseType(text string) error {
	base, size, isList := strings.Cut(text, "[")
	base, bound, isBounded := strings.Cut(base, "<=")
	if _, ok := parseCount(bound); isBounded && (!ok || base != "string" && base != "wstring") {
		return errors.New("only a string has a bound, which is a number")
	}
	d.typeName = base
	if !isList {
		return nil
	}
	size, closed := strings.CutSuffix(size, "]")
	count, isBounded := strings.CutPrefix(size, "<=")
	length, ok := parseCount(count)
	if !closed || !ok && size != "" {
		return errors.New("an array is written T[], T[N] or T[<=N]")
	}
	d.sequence = isBounded || size == ""
	d.array, d.length = !d.sequence, length
	return nil
}

func parseCount(text string) (uint64, bool) {
	n, err := strconv.ParseUint(text, 10, 64)
	if errors.Is(err, strconv.ErrRange) {
		return math.MaxUint64, true
	}
	return n, err == nil
}
