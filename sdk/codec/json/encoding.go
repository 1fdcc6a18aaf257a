package json

import (
	"iter"
	"slices"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
)

// An Encoding is another way to store JSON's kinds of values, such as CBOR. It gets JSON's
// schemas, inference and limits, and may also hold bytes and times.
type Encoding struct {
	// Name is for errors.
	Name string
	// Transcode gives w the value at the start of data, and returns what follows it.
	Transcode func(w *Writer, data []byte) (rest []byte, err error)
}

// Parse is the package's [Parse] for payloads in this encoding.
func (e Encoding) Parse(jsonSchema []byte, limits scan.Limits) (codec.Type, error) {
	t, err := Parse(jsonSchema, limits)
	if err == nil {
		t.(*messageType).encoding = &e
	}
	return t, err
}

// InferSeq is the package's [InferSeq] for payloads in this encoding.
func (e Encoding) InferSeq(samples iter.Seq[[]byte], limits scan.Limits) (codec.Type, error) {
	t, err := infer(&e, samples, limits)
	if err == nil {
		t.(*messageType).encoding = &e
	}
	return t, err
}

// stringKinds is a set of what strings stand for.
type stringKinds uint8

const (
	textString stringKinds = 1 << iota
	bytesString
	timeString
)

// stringKindAt tells what the string at an offset of the text stands for.
func (w *Writer) stringKindAt(offset int) stringKinds {
	if _, ok := slices.BinarySearch(w.bytesAt, offset); ok {
		return bytesString
	}
	if _, ok := slices.BinarySearch(w.timesAt, offset); ok {
		return timeString
	}
	return textString
}

// kind returns the column for such strings.
func (s stringKinds) kind() kind {
	switch s {
	case textString:
		return stringKind
	case bytesString:
		return base64Kind
	case timeString:
		return timeKind
	}
	return textKind
}

// takesString reports whether the next string may go into a column of that kind. A schema has
// only strings for times, and may call text base64.
func (d *decoder) takesString(k kind) bool {
	if d.encoding == nil {
		return true
	}
	found := d.transcoded.stringKindAt(d.at).kind()
	return found == k || !d.inferred && (found == timeKind && k == stringKind || found == stringKind)
}
