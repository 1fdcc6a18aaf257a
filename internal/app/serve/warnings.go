package serve

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/unspool/unspool/core/fault"
)

// warnings holds a call's warnings until they can be sent. Past a limit it only counts them by
// kind, so that a badly damaged file is reported in bounded memory.
type warnings struct {
	redactor redactor

	mu      sync.Mutex
	pending []encodedWarning
	size    int
	// seen keeps a warning from being sent twice, by planning and again by reading.
	seen map[string]bool
	// omitted has a key for every kind so far.
	omitted map[fault.Kind]int
}

type encodedWarning struct {
	kind fault.Kind
	data []byte
}

const maxWarningBytes, maxRemembered = 256 << 10, 1024

func (w *warnings) add(warning *fault.Error) {
	shown := w.redactor.fault(warning)
	shown.Message = clip(shown.Message, 4<<10)
	data, _ := json.Marshal(shown) // It has only text and integers.
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen == nil {
		w.seen, w.omitted = map[string]bool{}, map[fault.Kind]int{}
	}
	if w.seen[string(data)] {
		return
	}
	if len(w.seen) < maxRemembered {
		w.seen[string(data)] = true
	}
	omitted := w.omitted[shown.Kind]
	if w.size+len(data) > maxWarningBytes {
		omitted++
	} else {
		w.pending, w.size = append(w.pending, encodedWarning{shown.Kind, data}), w.size+len(data)
	}
	w.omitted[shown.Kind] = omitted
}

// take returns the warnings that have not been sent yet.
func (w *warnings) take() []json.RawMessage { return w.takeWithin(maxWarningBytes, slices.Clip) }

// takeWithin is take in some encoding. Those that do not fit the room are counted by kind.
func (w *warnings) takeWithin(room int, encode func([]byte) []byte) (due []json.RawMessage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, warning := range w.pending {
		if data := encode(warning.data); len(data) <= room {
			due, room = append(due, data), room-len(data)
		} else {
			w.omitted[warning.kind]++
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(w.omitted)) {
		if w.omitted[kind] > 0 {
			data, _ := json.Marshal(fault.New(kind, "%d more like these", w.omitted[kind]))
			due, w.omitted[kind] = append(due, encode(data)), 0
		}
	}
	w.pending, w.size = nil, 0
	return due
}

// takeMetadata is take as a message's app metadata, or nil if there are none.
func (w *warnings) takeMetadata() []byte {
	due := w.take()
	if due == nil {
		return nil
	}
	data, _ := json.Marshal(map[string]any{"warnings": due})
	return data
}

// takeHeader is take as a JSON array in ASCII, or empty if there are none. Proxies refuse large
// headers, so what does not fit is counted by kind.
func (w *warnings) takeHeader() string {
	const maxHeaderBytes = 3 << 10
	due := w.takeWithin(maxHeaderBytes, asciiJSON)
	if due == nil {
		return ""
	}
	list, _ := json.Marshal(due) // Each was encoded here.
	return string(list)
}

func asciiJSON(data []byte) []byte {
	var text []byte
	for _, unit := range utf16.Encode([]rune(string(data))) {
		if unit < 0x7f {
			text = append(text, byte(unit))
		} else {
			text = fmt.Appendf(text, `\u%04x`, unit)
		}
	}
	return text
}

// kinds lists the kinds of all warnings so far, for a trailer.
func (w *warnings) kinds() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var kinds []string
	for kind := range w.omitted {
		kinds = append(kinds, string(kind))
	}
	slices.Sort(kinds)
	// A plugin may make up a kind, and a trailer holds only ASCII.
	return strings.Map(func(r rune) rune { return min(max(r, ' '), '~') }, clip(strings.Join(kinds, ","), 512))
}
