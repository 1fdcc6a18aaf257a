// Package guard turns a decoder's panic into the failure of one call, so that
// the other files open in the same process are unharmed.
package guard

import (
	"runtime/debug"
	"strings"

	"github.com/unspool/unspool/core/fault"
)

// Call returns f's error, or plugin-crashed with the stack if f panics.
func Call(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.New(fault.PluginCrashed, "panic: %v\n%s", cause, panicSite(string(debug.Stack())))
		}
	}()
	return f()
}

// panicSite keeps the few frames of a stack that led to the panic.
func panicSite(stack string) string {
	const frames, linesPerFrame = 6, 2
	lines := strings.Split(strings.TrimSpace(stack), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "panic(") {
			lines = lines[min(i+linesPerFrame, len(lines)):]
			break
		}
	}
	return strings.Join(lines[:min(len(lines), frames*linesPerFrame)], "\n")
}
