package child

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"
)

// Output is what a plugin prints. The streams are kept apart, so that a flood on
// stdout does not push the cause of a crash out of sight.
type Output struct{ Stdout, Stderr Log }

// Follow has onLine, which may be nil, called with each line as it comes. It must
// precede the first write.
func (o *Output) Follow(onLine func(string)) { o.Stdout.onLine, o.Stderr.onLine = onLine, onLine }

// Tail returns the last lines of stderr, or of stdout if stderr has none.
func (o *Output) Tail() string { return cmp.Or(o.Stderr.tail(), o.Stdout.tail()) }

// flush passes on last lines that have no line end.
func (o *Output) flush() {
	for _, l := range []*Log{&o.Stdout, &o.Stderr} {
		l.mu.Lock()
		if len(l.partial) > 0 {
			l.endLine()
		}
		l.mu.Unlock()
	}
}

// A Log keeps the end of one stream, in bounded memory.
type Log struct {
	onLine func(string)

	mu            sync.Mutex
	kept, partial []byte
}

const (
	// keptBytes holds a trace of all the goroutines of a busy plugin.
	keptBytes   = 256 << 10
	longestLine = 16 << 10
)

// Write never fails, so that a plugin is never stopped by its own output.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.kept = append(l.kept, p...); len(l.kept) > 2*keptBytes {
		l.kept = append(l.kept[:0], l.kept[len(l.kept)-keptBytes:]...)
	}
	if l.onLine == nil {
		return len(p), nil
	}
	for piece := range bytes.Lines(p) {
		if l.partial = append(l.partial, piece...); piece[len(piece)-1] == '\n' || len(l.partial) > longestLine {
			l.endLine()
		}
	}
	return len(p), nil
}

func (l *Log) endLine() {
	l.onLine(strings.TrimRight(string(l.partial), "\r\n"))
	l.partial = l.partial[:0]
}

// tail returns the last lines. A Go crash prints its cause before a long trace, so
// if there is one, they start just before that.
func (l *Log) tail() string {
	const maxLines, linesBeforeCrash, halfLine = 20, 3, 150
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(string(l.kept)), "\n")
	first := len(lines) - maxLines
	for i, line := range slices.Backward(lines) {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			first = min(first, i-linesBeforeCrash)
			break
		}
	}
	lines = lines[max(first, 0):]
	lines = lines[:min(len(lines), maxLines)]
	for i, line := range lines {
		if len(line) > 2*halfLine {
			lines[i] = line[:halfLine] + "…" + line[len(line)-halfLine:]
		}
	}
	return strings.ToValidUTF8(strings.Join(lines, "\n"), "?")
}
