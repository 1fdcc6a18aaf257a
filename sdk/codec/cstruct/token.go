package cstruct

import (
	"fmt"
	"strings"

	"github.com/unspool/unspool/core/fault"
)

// A token is a word, a number, a literal or a punctuator. The zero token is the end.
type token struct {
	text string
	file string
	line int32
	// pack is the #pragma pack in force, or 0.
	pack uint8
	// startsLine and spaced say what precedes it.
	startsLine, spaced bool
}

func (t token) isWord() bool { return t.text != "" && isWordByte(t.text[0]) && !isDigit(t.text[0]) }

// errorf names the token's line, unless it has none.
func (t token) errorf(format string, args ...any) error {
	if t.line == 0 {
		return fault.New(fault.UnsupportedEncoding, format, args...)
	}
	return fault.New(fault.UnsupportedEncoding, "%s:%d: %s", t.file, t.line, fmt.Sprintf(format, args...))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c >= 0x80
}

// splice joins continued lines. It returns the offsets in the result at which it did.
func splice(source string) (_ string, joints []int) {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(source, "\uFEFF"))
	var text strings.Builder
	for line := range strings.Lines(source) {
		kept, continues := strings.CutSuffix(strings.TrimRight(line, " \t\n"), `\`)
		if !continues {
			text.WriteString(line)
			continue
		}
		text.WriteString(kept)
		joints = append(joints, text.Len())
	}
	return text.String(), joints
}

func tokenize(file File) (tokens []token, _ error) {
	text, joints := splice(string(file.Text))
	next := token{file: file.Name, line: 1, startsLine: true}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, next.errorf("the file is UTF-16; save it as UTF-8")
	}
	for at := 0; at < len(text); {
		for ; len(joints) > 0 && joints[0] <= at; joints = joints[1:] {
			next.line++
		}
		switch rest := text[at:]; {
		case rest[0] == '\n':
			at, next.line, next.startsLine = at+1, next.line+1, true
		case rest[0] <= ' ':
			at++
		case strings.HasPrefix(rest, "//"):
			comment, _, _ := strings.Cut(rest, "\n")
			at += len(comment)
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				return nil, next.errorf("the comment is never closed")
			}
			at, next.line = at+len(comment)+4, next.line+int32(strings.Count(comment, "\n"))
		default:
			next.text = rest[:tokenLength(rest)]
			tokens, at = append(tokens, next), at+len(next.text)
			next.startsLine, next.spaced = false, false
			continue
		}
		next.spaced = true
	}
	return tokens, nil
}

var punctuators = []string{"...", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "##", "::"}

func tokenLength(s string) int {
	n := 1
	switch c := s[0]; {
	case isWordByte(c):
		for n < len(s) && (isWordByte(s[n]) || isDigit(c) && (s[n] == '.' || s[n] == '\'')) {
			n++
		}
	case c == '"' || c == '\'':
		// One that is never closed, as in the prose under an #if 0, ends with its line.
		for ; n < len(s) && s[n] != '\n'; n++ {
			if s[n] == c {
				return n + 1
			}
			if s[n] == '\\' {
				n++
			}
		}
	default:
		for _, p := range punctuators {
			if strings.HasPrefix(s, p) {
				return len(p)
			}
		}
	}
	return min(n, len(s))
}
