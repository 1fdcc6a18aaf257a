package json

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A Writer takes the values of one payload from an [Encoding].
type Writer struct {
	// Each value in text is followed by a comma, until its container ends.
	text []byte
	// The offsets of the strings that stand for bytes and for times.
	bytesAt, timesAt []int
	levels           int
	inKey            bool
	lastString       stringKinds
	key              []byte
	// keys are those of the objects that are open.
	keys []writtenKey
}

// A writtenKey is where a key's name is in the text, and what kind of value the key was.
type writtenKey struct {
	start, end int
	kind       stringKinds // None, if it was no string.
}

// transcode returns a payload as JSON, which is valid until the next call.
func (w *Writer) transcode(e *Encoding, payload []byte, limits scan.Limits) ([]byte, error) {
	if e == nil {
		return payload, nil
	}
	*w = Writer{text: w.text[:0], bytesAt: w.bytesAt[:0], timesAt: w.timesAt[:0], key: w.key, keys: w.keys[:0], levels: limits.Nesting}
	rest, err := e.Transcode(w, payload)
	switch {
	case errors.Is(err, errTooDeep):
		return nil, fault.New(fault.LimitExceeded, "the %s is nested more than %d levels deep; raise --max-nesting", e.Name, limits.Nesting)
	case errors.Is(err, fault.LimitExceeded), errors.Is(err, fault.UnsupportedEncoding):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("not valid %s: %w", e.Name, err)
	case len(rest) > 0:
		return nil, fmt.Errorf("not valid %s: %d bytes follow its value", e.Name, len(rest))
	}
	w.dropComma()
	return w.text, nil
}

func (w *Writer) dropComma() {
	if last := len(w.text) - 1; last >= 0 && w.text[last] == ',' {
		w.text = w.text[:last]
	}
}

// Null writes a null.
func (w *Writer) Null() { w.text = append(w.text, "null,"...) }

// Bool writes a boolean.
func (w *Writer) Bool(b bool) { w.text = append(strconv.AppendBool(w.text, b), ',') }

// Int writes a signed integer.
func (w *Writer) Int(n int64) { w.text = append(strconv.AppendInt(w.text, n, 10), ',') }

// Uint writes an unsigned integer.
func (w *Writer) Uint(n uint64) { w.text = append(strconv.AppendUint(w.text, n, 10), ',') }

// BigInt writes an integer of any size.
func (w *Writer) BigInt(n *big.Int) { w.text = append(n.Append(w.text, 10), ',') }

// Float writes a float, which need not be finite.
func (w *Writer) Float(x float64) {
	switch size := math.Abs(x); {
	case math.IsInf(x, 1):
		w.text = append(w.text, "Infinity,"...)
	case math.IsInf(x, -1):
		w.text = append(w.text, "-Infinity,"...)
	case exactInFloat < size && size < 1<<64:
		// An integer column needs every digit, and the shortest form has fewer.
		w.text = append(strconv.AppendFloat(w.text, x, 'f', 1, 64), ',')
	default:
		w.text = append(strconv.AppendFloat(w.text, x, 'g', -1, 64), ',')
	}
}

// Text writes a string. What is not UTF-8 becomes U+FFFD, with a warning.
func (w *Writer) Text(text []byte) {
	const hexDigits = "0123456789abcdef"
	w.lastString = textString
	out := append(w.text, '"') //nolint:gocritic // It is stored below.
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = append(out, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		default:
			out = append(out, c)
		}
	}
	w.text = append(out, '"', ',') //nolint:gocritic // See above.
}

// Bytes writes a binary value.
func (w *Writer) Bytes(b []byte) {
	if !w.inKey {
		w.bytesAt = append(w.bytesAt, len(w.text))
	}
	w.lastString = bytesString
	w.text = append(base64.StdEncoding.AppendEncode(append(w.text, '"'), b), '"', ',')
}

// Time writes a timestamp. It writes nothing and is false outside the years 1678 to 2261.
func (w *Writer) Time(t time.Time) bool {
	if t = t.UTC(); t.Year() < 1678 || t.Year() > 2261 {
		return false
	}
	if !w.inKey {
		w.timesAt = append(w.timesAt, len(w.text))
	}
	w.lastString = timeString
	w.text = append(t.AppendFormat(append(w.text, '"'), time.RFC3339Nano), '"', ',')
	return true
}

// Array writes an array of the values that items writes.
func (w *Writer) Array(items func() error) error { return w.container('[', ']', items) }

// Object writes an object. Before each value, members calls [Writer.Name] or [Writer.Key].
// It fails if keys of different kinds, such as 1 and "1", give the same name.
func (w *Writer) Object(members func() error) error {
	outer := len(w.keys)
	err := w.container('{', '}', members)
	if err == nil {
		err = w.checkKeys(w.keys[outer:])
	}
	w.keys = w.keys[:outer]
	return err
}

func (w *Writer) checkKeys(keys []writtenKey) error {
	if !slices.ContainsFunc(keys, func(k writtenKey) bool { return k.kind != keys[0].kind }) {
		return nil
	}
	compare := func(a, b writtenKey) int { return bytes.Compare(w.text[a.start:a.end], w.text[b.start:b.end]) }
	slices.SortFunc(keys, compare)
	for i, k := range keys[1:] {
		if k.kind != keys[i].kind && compare(k, keys[i]) == 0 {
			return fault.New(fault.UnsupportedEncoding, "a map has two keys of different types that would both be the field %.60s; %s", w.text[k.start:k.end], rawRemedy)
		}
	}
	return nil
}

func (w *Writer) container(opening, closing byte, contents func() error) error {
	if w.levels--; w.levels < 0 {
		return errTooDeep
	}
	w.text = append(w.text, opening)
	err := contents()
	w.dropComma()
	w.text = append(w.text, closing, ',')
	w.levels++
	return err
}

// Name names the next member of an object.
func (w *Writer) Name(name string) {
	w.Text([]byte(name))
	w.text[len(w.text)-1] = ':'
}

// Key names the next member of an object by the one value that key writes. One that JSON
// would not write as a string gives its JSON as the name.
func (w *Writer) Key(key func() error) error {
	start, nested := len(w.text), w.inKey
	w.inKey = true
	err := key()
	if w.inKey = nested; err != nil {
		return err
	}
	kind := w.lastString
	if first := w.text[start]; first != '"' {
		kind = 0
		if nested && (first == '{' || first == '[') { // Each level would double the escapes.
			return fault.New(fault.LimitExceeded, "a map's key holds a map whose key is itself a map or an array; %s", rawRemedy)
		}
		w.key, w.text = append(w.key[:0], w.text[start:len(w.text)-1]...), w.text[:start]
		w.Text(w.key)
	}
	w.keys = append(w.keys, writtenKey{start, len(w.text) - 1, kind})
	w.text[len(w.text)-1] = ':'
	return nil
}
