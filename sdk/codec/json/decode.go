package json

import (
	"errors"
	"math"
	"sync"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

// A decoder is the scratch space of one call of Decode. Its methods take a nil
// builder for a value that is only checked.
type decoder struct {
	scanner
	*messageType
	binary     []byte
	transcoded Writer
	// read counts the bytes of the payloads so far, and filled the nulls that stand
	// for nothing in them, beyond one row's worth for each.
	read, filled int64
	// unread is the current payload's first key that the schema lacks, if object is set.
	unread struct {
		object *node
		key    []byte
	}
	// rounded is the current payload's first integer that its float column has changed, if field is set.
	rounded struct {
		field *node
		text  []byte
	}
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

const (
	// One huge message should not tie up memory for the rest of the read.
	maxPooledBytes = 16 << 20
	// cellBytes is the most that a null, or one byte of JSON, takes in a column.
	cellBytes = 8
)

var errTooSparse = errors.New("too sparse")

func (t *messageType) Decode(dst *column.Table, payloads [][]byte) (int, error) {
	d := decoders.Get().(*decoder)
	defer d.release()
	d.messageType, d.read, d.filled = t, 0, 0

	rows := dst.Root()
	room := math.MaxInt32 - int64(rows.Size())
	for i, payload := range payloads {
		before := rows.Len()
		payload, err := d.transcoded.transcode(t.encoding, payload, t.limits)
		if err != nil {
			return i, err
		}
		d.read += int64(len(payload))
		d.filled -= int64(t.row.cells)
		err = d.message(rows, payload)
		mayBeFull := cellBytes*(d.read+d.filled+int64(i+1)*int64(t.row.cells)) > room
		if err == nil && mayBeFull && rows.Size() > math.MaxInt32 {
			err = fault.New(fault.LimitExceeded, "one batch would hold more than 2 GiB; leave the largest field out with --exclude")
		}
		if err != nil {
			rows.Truncate(before)
			return i, d.explain(payload, err)
		}
		if d.unread.object != nil && dst.Warning() == nil {
			dst.Warn(d.unreadKey())
		}
		if d.rounded.field != nil && dst.Warning() == nil {
			dst.Warn(d.roundedInteger())
		}
	}
	return len(payloads), nil
}

func (d *decoder) release() {
	d.data, d.messageType, d.unread.object, d.rounded.field, d.rounded.text = nil, nil, nil, nil, nil
	if cap(d.scratch)+cap(d.binary)+cap(d.unread.key)+cap(d.transcoded.text) <= maxPooledBytes {
		decoders.Put(d)
	}
}

func (d *decoder) message(rows *column.Builder, payload []byte) (err error) {
	d.start(payload)
	d.unread.object, d.rounded.field = nil, nil
	if d.wrapped {
		only := &d.row.fields[0]
		err = within(only.name, d.value(only.node, only.builder(rows), d.limits.Nesting))
		rows.Advance(1)
	} else {
		err = d.value(d.row, rows, d.limits.Nesting)
	}
	if err != nil {
		return err
	}
	return d.finish()
}

// builder returns the field's column among those of its object.
func (f *field) builder(object *column.Builder) *column.Builder {
	if object == nil || f.column < 0 {
		return nil
	}
	return object.Child(f.column)
}

// value reads one value, in which levels objects and arrays may be nested.
func (d *decoder) value(n *node, b *column.Builder, levels int) error {
	first := d.peek()
	start := d.at
	if first == 'n' && d.take("null") {
		d.null(n, b)
		return nil
	}
	switch n.kind {
	case floatKind, intKind, uintKind:
		if d.numeric(n, b) || d.quotedFloat(n.kind, b) {
			return nil
		}
	case stringKind, base64Kind, timeKind:
		if first == '"' && d.takesString(n.kind) && d.quoted(n.kind, b) {
			return nil
		}
	case boolKind:
		if d.take("true") || d.take("false") {
			if b != nil {
				column.Append(b, first == 't')
			}
			return nil
		}
	case objectKind:
		if first == '{' {
			return d.object(n, b, levels)
		}
	case arrayKind:
		if first == '[' {
			return d.array(n, b, levels)
		}
	case textKind, looseKind:
		return d.text(n.kind, b, levels)
	}
	return d.wrongValue(n, start, levels)
}

func (d *decoder) text(k kind, b *column.Builder, levels int) error {
	start := d.at
	if k == looseKind && d.peek() == '"' && d.quoted(stringKind, b) {
		return nil
	}
	d.at = start
	err := d.skip(levels)
	if err == nil && b != nil {
		b.AppendText(d.data[start:d.at])
	}
	return err
}

func (d *decoder) null(n *node, b *column.Builder) {
	if b != nil {
		b.AppendNull()
		d.filled += int64(n.cells)
	}
}

func (d *decoder) numeric(field *node, b *column.Builder) bool {
	var n number
	if !d.number(&n) {
		return false
	}
	var value uint64
	var ok bool
	switch k := field.kind; {
	case k == intKind:
		var signed int64
		signed, ok = n.int64()
		value = uint64(signed)
	case k == uintKind:
		value, ok = n.uint64()
	case d.inferred && n.isLargeInteger():
		// Nobody said that this field may be rounded.
	case b == nil:
		ok = n.fitsFloat()
	default:
		var float float64
		float, ok = n.float64()
		value = math.Float64bits(float)
		if n.isLargeInteger() && d.rounded.field == nil && !n.isSpellingOf(float) {
			d.rounded.field, d.rounded.text = field, n.text
		}
	}
	if ok && b != nil {
		column.Append(b, value)
	}
	return ok
}

func (d *decoder) quotedFloat(k kind, b *column.Builder) bool {
	if !d.tabular || k != floatKind || d.peek() != '"' {
		return false
	}
	text, _ := d.string() // A malformed one is empty.
	value, ok := nonFinite(text)
	if ok && b != nil {
		column.Append(b, value)
	}
	return ok
}

func (d *decoder) quoted(k kind, b *column.Builder) bool {
	text, err := d.string()
	if err != nil {
		return false
	}
	if k == stringKind {
		if b != nil {
			b.AppendText(text)
		}
		return true
	}
	if k == timeKind {
		nanos, ok := parseTime(text)
		if ok && b != nil {
			column.Append(b, nanos)
		}
		return ok
	}
	if b == nil && isPlainBase64(text) {
		return true
	}
	var ok bool
	if d.binary, ok = appendBase64(d.binary[:0], text); ok && b != nil {
		b.AppendBytes(d.binary)
	}
	return ok
}

func (d *decoder) array(n *node, b *column.Builder, levels int) (err error) {
	var items *column.Builder
	if b != nil {
		items = b.Child(0)
	}
	for more := d.open(']'); more; {
		if err = d.value(n.item, items, levels-1); err != nil {
			return err
		}
		if d.tooSparse() {
			return errTooSparse
		}
		if more, err = d.next(']'); err != nil {
			return err
		}
	}
	if b != nil {
		b.EndList()
	}
	return nil
}

func (d *decoder) object(n *node, b *column.Builder, levels int) error {
	due, found := 0, 0
	for more := d.open('}'); more; {
		i, err := d.findField(n, due, levels)
		if err != nil {
			return err
		}
		if i >= 0 {
			f := &n.fields[i]
			child := f.builder(b)
			if child != nil && child.Len() > b.Len() {
				// Of repeated keys, the last counts.
				child.Truncate(b.Len())
				if d.filled += int64(f.cells); d.tooSparse() {
					return errTooSparse
				}
			} else if child != nil {
				found++
			}
			if err := d.value(f.node, child, levels-1); err != nil {
				return within(f.name, err)
			}
			due = i + 1
		}
		if more, err = d.next('}'); err != nil {
			return err
		}
	}
	if b != nil {
		if found < len(n.columns) {
			d.fillMissing(n, b)
		}
		b.Advance(1)
	}
	return nil
}

// findField reads a key, which is most likely that of the field that is due. For
// one that n lacks, it passes the value too and returns -1.
func (d *decoder) findField(n *node, due, levels int) (int, error) {
	if d.peek(); due < len(n.fields) && n.fields[due].literal != "" && d.take(n.fields[due].literal) {
		return due, nil
	}
	key, err := d.key()
	if err != nil {
		return 0, err
	}
	if i, ok := n.byName[string(key)]; ok {
		return i, nil
	}
	switch {
	case d.peek() == 'n': // A null says no more than a missing key.
	case d.inferred && !d.tabular:
		return 0, &misfit{path: excerpt(key), problem: "is a new key"}
	case d.unread.object == nil:
		d.unread.object, d.unread.key = n, append(d.unread.key[:0], key...)
	}
	return -1, d.skip(levels - 1)
}

func (d *decoder) fillMissing(n *node, b *column.Builder) {
	for i, kept := range n.columns {
		if child := b.Child(i); child.Len() == b.Len() {
			d.null(kept, child)
		}
	}
}

func (d *decoder) tooSparse() bool {
	return d.filled > d.read && d.filled > d.limits.Expanded(d.read)/cellBytes
}
