package unspool

import (
	"slices"
	"sync"

	"github.com/unspool/unspool/core/fault"
)

type (
	// An Error is a failure or a warning, with its kind, file, cause and remedy.
	Error = fault.Error
	// An ErrorKind is a stable name, such as "source-not-found", for a class of failure or
	// warning. It can be the target of errors.Is. Package core/fault has a constant for each.
	ErrorKind = fault.Kind
)

// maxWarningsPerKind bounds the memory that badly damaged files take.
const maxWarningsPerKind = 1000

// A warningList collects distinct warnings. It is safe for concurrent use.
type warningList struct {
	// onAdd, which may be nil, gets each new warning, even when the list has no room for it.
	onAdd func(*Error)

	mu   sync.Mutex
	list []*Error
	seen map[ErrorKind]map[string]bool
}

func (w *warningList) add(warning *Error) {
	if w.record(warning) && w.onAdd != nil {
		w.onAdd(warning)
	}
}

// record reports whether the warning is new. Opening and reading a file often give the same one.
func (w *warningList) record(warning *Error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen == nil {
		w.seen = map[ErrorKind]map[string]bool{}
	}
	if w.seen[warning.Kind] == nil {
		w.seen[warning.Kind] = map[string]bool{}
	}
	seen, text := w.seen[warning.Kind], warning.Error()
	if seen[text] {
		return false
	}
	if len(seen) < maxWarningsPerKind {
		seen[text] = true
		w.list = append(w.list, warning)
	}
	return true
}

func (w *warningList) all() []*Error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.list)
}

func (w *warningList) clone() *warningList {
	clone := &warningList{onAdd: w.onAdd}
	for _, warning := range w.all() {
		clone.record(warning)
	}
	return clone
}
