package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/printable"
)

// A log writes stderr, as text or as one JSON object per line.
type log struct {
	json bool

	mu  sync.Mutex
	out io.Writer
	// shown keeps a warning from being printed twice, by planning and again by reading.
	shown map[string]bool
	// counts has the warnings of each kind, shown or not.
	counts map[fault.Kind]int
	// endless is set by a command that runs until it is stopped, and so prints no summary.
	endless bool
	// overlaid is set while a progress bar is on the last line.
	overlaid bool
	finished bool
}

// Text shows only the first warnings of each kind. JSON has them all.
const maxTextWarnings, maxRemembered = 20, 10_000

// newLog finds --log-format before the flags are parsed, so that a flag error is JSON too.
func newLog(out io.Writer, args []string) *log {
	i := slices.Index(args, "--log-format")
	isJSON := slices.Contains(args, "--log-format=json") || i >= 0 && i+1 < len(args) && args[i+1] == "json"
	return &log{json: isJSON, out: out, shown: map[string]bool{}, counts: map[fault.Kind]int{}}
}

// print writes one entry: the value under its key, or the text.
func (l *log) print(key string, value any, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(key, value, text)
}

func (l *log) write(key string, value any, text string) {
	if l.finished {
		return
	}
	// A failure to write stderr has nowhere to be reported.
	if l.json {
		_ = json.NewEncoder(l.out).Encode(map[string]any{key: value})
		return
	}
	if l.overlaid {
		_, _ = io.WriteString(l.out, clearLine)
	}
	for line := range strings.SplitSeq(text, "\n") {
		_, _ = fmt.Fprintln(l.out, printable.String(strings.ReplaceAll(line, "\t", "    ")))
	}
}

// liftLimits shows any number of warnings, and each change of a source.
func (l *log) liftLimits() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endless = true
}

func (l *log) warn(warning *fault.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := fmt.Sprintf("warning: %s: %s", warning.Kind, warning)
	if l.shown[text] && (!l.endless || warning.Kind != fault.SourceChanged) {
		return
	}
	if len(l.shown) < maxRemembered {
		l.shown[text] = true
	}
	if l.counts[warning.Kind]++; l.json || l.endless || l.counts[warning.Kind] <= maxTextWarnings {
		l.write("warning", warning, text)
	}
}

func (l *log) pluginLine(format, line string) {
	l.print("log", map[string]string{"plugin": format, "message": line}, format+": "+line)
}

const clearLine = "\r\x1b[K"

// overlay replaces the progress bar; an empty one removes it.
func (l *log) overlay(bar string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.finished && (l.overlaid || bar != "") {
		_, _ = io.WriteString(l.out, clearLine+bar)
	}
	l.overlaid = bar != ""
}

// finish writes the failure, if there is one, as the last line.
func (l *log) finish(failure *fault.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, kind := range slices.Sorted(maps.Keys(l.counts)) {
		if hidden := l.counts[kind] - maxTextWarnings; hidden > 0 && !l.json && !l.endless {
			l.write("", nil, fmt.Sprintf("warning: %s: %d more like these; --log-format json lists them all", kind, hidden))
		}
	}
	// A pipe closed by head is no error to a person, so text omits it. JSON still has it.
	if failure != nil && (l.json || !isClosedStdout(failure)) {
		l.write("error", failure, fmt.Sprintf("error: %s: %s", failure.Kind, failure))
	}
	l.finished = true
}
