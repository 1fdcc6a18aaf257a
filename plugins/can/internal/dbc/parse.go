package dbc

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const (
	maxStandardID = 1<<11 - 1
	idMask        = 1<<29 - 1
	// unplacedID is that of the pseudo-message in which editors keep unused signals.
	unplacedID = 0xC0000000
)

// The patterns are compiled on first use, to keep the program's start cheap.
var (
	messagePattern = pattern(`^BO_\s+(\d+)\s+([^\s:]+)`)
	signalPattern  = pattern(`^SG_\s+([^\s:]+)\s*(M|m\d*M?)?\s*:\s*(\d{1,4})\s*\|\s*(\d{1,4})\s*@\s*([01])\s*([+-])` +
		`\s*\(\s*([^\s,]+)\s*,\s*([^\s)]+)\s*\)[^"]*(?:"((?:\\"|[^"])*)")?`)
	tokenPattern = pattern(`(?s)"(?:\\"|[^"])*"|[^\s",;:]+`)
	rangePattern = pattern(`\s(\d+)\s*-\s*(\d+)`)
	// A comment goes on until a line ends in a quote and a semicolon, or a statement begins.
	keywordPattern = pattern(`^\s*(BO_|SG_|CM_|BA_\w*|VAL_\w*|SIG_\w+_|SG_MUL_VAL_|BO_TX_BU_|EV_)\s+("|\d|\w+_\s|\w+\s*\w*\s*:|\w+ \d+ ")`)
)

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

type signalKey struct {
	message Key
	name    string
}

type parser struct {
	file     string
	line     int
	messages []*Message
	current  *Message
	byKey    map[Key]*Message
	signals  map[signalKey]*Signal
	tables   map[string][]string
	doubts   []string
	// protocol and frameFormat are the file's ProtocolType, and its default for VFrameFormat.
	protocol, frameFormat string
}

// parse returns the messages of one file, and the faults that belong to none of them.
func parse(file, text string) ([]*Message, []string) {
	p := parser{file: file, byKey: map[Key]*Message{}, signals: map[signalKey]*Signal{}, tables: map[string][]string{}}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i := 0; i < len(lines); {
		n := statementLines(lines[i:])
		p.line = i + 1
		p.statement(strings.TrimSpace(strings.Join(lines[i:i+n], "\n")))
		i += n
	}
	if p.frameFormat == "" && p.protocol == "J1939" {
		p.frameFormat = "J1939PG"
	}
	for _, m := range p.messages {
		m.frameFormat = cmp.Or(m.frameFormat, p.frameFormat)
		m.resolve()
	}
	return p.messages, p.doubts
}

// statementLines counts the lines of the first statement. Its semicolon may be missing.
func statementLines(lines []string) int {
	first := strings.Fields(lines[0])
	if len(first) < 2 || first[0] != "CM_" && first[0] != "VAL_" && first[0] != "VAL_TABLE_" && first[0] != "SG_MUL_VAL_" {
		return 1
	}
	quotes := 0
	for i, line := range lines {
		if i > 0 && keywordPattern().MatchString(line) && (quotes%2 == 0 || !closesQuote(lines[i:])) {
			return i
		}
		quotes += countQuotes(line)
		line = strings.TrimSpace(line)
		if strings.HasSuffix(line, `";`) || quotes%2 == 0 && strings.HasSuffix(line, ";") {
			return i + 1
		}
	}
	return len(lines)
}

// closesQuote tells a comment that cites a statement from one that was left open.
func closesQuote(lines []string) bool {
	const maxCited = 50
	for _, line := range lines[:min(len(lines), maxCited)] {
		if n := countQuotes(line); n%2 == 1 {
			return strings.HasSuffix(strings.TrimSpace(line), `";`)
		}
	}
	return false
}

func countQuotes(line string) int { return strings.Count(line, `"`) - strings.Count(line, `\"`) }

func (p *parser) statement(text string) {
	end := strings.IndexAny(text, " \t")
	if end < 0 {
		return
	}
	switch keyword := text[:end]; keyword {
	case "BO_":
		p.message(text)
	case "SG_":
		p.signal(text)
	case "VAL_TABLE_":
		if t := tokens(text); len(t) > 1 {
			p.tables[t[1]] = t[2:]
		}
	case "BA_", "BA_DEF_DEF_":
		// Most lines of a large file are other attributes, which are not worth splitting.
		if strings.Contains(text, "LongSymbol") || strings.Contains(text, "VFrameFormat") || strings.Contains(text, "ProtocolType") {
			p.attribute(tokens(text))
		}
	case "CM_":
		t := tokens(text)
		first, last := strings.IndexByte(text, '"'), strings.LastIndexByte(text, '"')
		if s := p.find(t, 2); s != nil && first < last {
			s.Comment = unquote(text[first : last+1])
		}
	case "VAL_", "SIG_VALTYPE_", "SG_MUL_VAL_":
		p.detail(keyword, text)
	}
}

func tokens(text string) []string { return tokenPattern().FindAllString(text, -1) }

func unquote(token string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(token, `"`), `"`), `\"`, `"`)
}

// parseKey also takes a long identifier that lacks its mark for an extended one.
func parseKey(text string) (Key, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	if id > maxStandardID && id != unplacedID {
		return Key(id)&idMask | ExtendedBit, err == nil
	}
	return Key(id), err == nil
}

// find returns the signal that the tokens from i on name, by its message's identifier and its name.
func (p *parser) find(t []string, i int) *Signal {
	if len(t) < i+3 {
		return nil
	}
	key, ok := parseKey(t[i])
	if !ok {
		return nil
	}
	return p.signals[signalKey{key, t[i+1]}]
}

func (p *parser) message(text string) {
	p.current = &Message{file: p.file}
	if match := messagePattern().FindStringSubmatch(text); match != nil {
		if key, ok := parseKey(match[1]); ok {
			p.current.Key, p.current.Name = key, match[2]
			if p.byKey[key] = p.current; key != unplacedID {
				p.messages = append(p.messages, p.current)
			}
			return
		}
	}
	p.doubts = append(p.doubts, p.unreadable("message", text))
}

func (p *parser) unreadable(what, text string) string {
	return fmt.Sprintf("line %d of %s, %.60q, is no valid %s and is left out; correct the line", p.line, p.file, text, what)
}

func (p *parser) signal(text string) {
	m, match := p.current, signalPattern().FindStringSubmatch(text)
	if m == nil {
		p.doubts = append(p.doubts, p.unreadable("part of a message", text))
		return
	}
	s := newSignal(match)
	if s == nil {
		m.Doubts = append(m.Doubts, p.unreadable("signal", text))
		return
	}
	m.Signals = append(m.Signals, s)
	if m.Name != "" {
		p.signals[signalKey{m.Key, s.Name}] = s
	}
}

func newSignal(match []string) *Signal {
	if match == nil {
		return nil
	}
	s := &Signal{Name: match[1], bigEndian: match[5] == "0", signed: match[6] == "-", Unit: strings.ReplaceAll(match[9], `\"`, `"`)}
	s.start, _ = strconv.Atoi(match[3]) // The pattern admits only short numbers.
	s.length, _ = strconv.Atoi(match[4])
	var factorErr, offsetErr error
	s.factor, factorErr = strconv.ParseFloat(match[7], 64)
	s.offset, offsetErr = strconv.ParseFloat(match[8], 64)
	if factorErr != nil || offsetErr != nil {
		return nil
	}
	// Some databases mark their multiplexer with a bare m.
	s.isSwitch = strings.HasSuffix(match[2], "M") || match[2] == "m"
	if digits := strings.Trim(match[2], "mM"); digits != "" {
		value, err := strconv.ParseUint(digits, 10, 64)
		if err != nil {
			return nil
		}
		s.switched, s.ranges = true, [][2]uint64{{value, value}}
	}
	return s
}

// detail reads a statement that adds to a signal. One for a signal that is gone is harmless.
func (p *parser) detail(keyword, text string) {
	t := tokens(text)
	s := p.find(t, 1)
	if s == nil {
		return
	}
	switch keyword {
	case "SIG_VALTYPE_":
		s.ieee = t[3] == "1" || t[3] == "2"
	case "VAL_":
		if len(t) == 4 {
			s.Labels = labels(p.tables[t[3]])
		} else {
			s.Labels = labels(t[3:])
		}
	default:
		if s.switchName != t[3] {
			s.switched, s.switchName, s.ranges = true, t[3], nil
		}
		for _, match := range rangePattern().FindAllStringSubmatch(strings.ReplaceAll(text, ",", " "), -1) {
			low, lowErr := strconv.ParseUint(match[1], 10, 64)
			high, highErr := strconv.ParseUint(match[2], 10, 64)
			if lowErr == nil && highErr == nil {
				s.ranges = append(s.ranges, [2]uint64{low, high})
			}
		}
	}
}

func labels(t []string) (all []Label) {
	for ; len(t) >= 2; t = t[2:] {
		if raw, ok := new(big.Int).SetString(strings.TrimSuffix(t[0], ".0"), 10); ok {
			all = append(all, Label{Name: unquote(t[1]), raw: raw})
		}
	}
	return all
}

// attribute reads the value or the default of one. Editors keep names of over 32 characters there.
func (p *parser) attribute(t []string) {
	if len(t) < 3 {
		return
	}
	var m *Message
	if len(t) >= 5 {
		if key, ok := parseKey(t[3]); ok {
			m = p.byKey[key]
		}
	}
	switch name, value := unquote(t[1]), unquote(t[len(t)-1]); {
	case name == "ProtocolType" && (t[0] == "BA_" || p.protocol == ""):
		p.protocol = value
	case name == "VFrameFormat" && t[0] == "BA_DEF_DEF_":
		p.frameFormat = value
	case m == nil || value == "":
	case name == "VFrameFormat":
		m.frameFormat = value
	case name == "SystemMessageLongSymbol":
		m.Name = value
	case name == "SystemSignalLongSymbol":
		if s := p.find(t, 3); s != nil {
			s.longName = value
		}
	}
}
