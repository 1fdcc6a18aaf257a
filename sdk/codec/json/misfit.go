package json

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/unspool/unspool/core/fault"
)

// A misfit is well-formed JSON that its type cannot hold.
type misfit struct {
	path, problem string
	// valid is set if the schema allows the value, and only its column is too narrow.
	valid bool
}

func (m *misfit) Error() string { return cmp.Or(m.path, "the message") + " " + m.problem }

// within adds the name of the field that holds a misfit.
func within(name string, err error) error {
	if err == nil {
		return nil
	}
	if m, ok := errors.AsType[*misfit](err); ok {
		if m.path != "" {
			name += "."
		}
		m.path = name + m.path
	}
	return err
}

// wrongValue returns the error for the value at start, which n did not take.
func (d *decoder) wrongValue(n *node, start, levels int) error {
	d.at = start
	if err := d.skip(levels); err != nil {
		return err
	}
	want := [...]string{
		boolKind:   "true or false",
		intKind:    "an int64",
		uintKind:   "a uint64",
		floatKind:  "a float64",
		stringKind: "a string",
		base64Kind: "base64",
		objectKind: "an object",
		arrayKind:  "an array",
		timeKind:   "a date and time",
	}[n.kind]
	value := d.data[start:d.at]
	if d.encoding != nil && value[0] == '"' {
		found := map[stringKinds]string{textString: "the text", bytesString: "the bytes", timeString: "the time"}[d.transcoded.stringKindAt(start)]
		if n.kind == base64Kind && d.inferred {
			want = "bytes"
		}
		return &misfit{problem: fmt.Sprintf("has %s %s in place of %s", found, excerpt(value), want)}
	}
	return &misfit{problem: fmt.Sprintf("has %s, which is not %s", excerpt(value), want), valid: n.kind == intKind && isInteger(value)}
}

func isInteger(value []byte) bool {
	var n number
	s := scanner{data: value}
	return s.number(&n) && n.isWhole()
}

// explain completes the error of a payload.
func (d *decoder) explain(payload []byte, err error) error {
	if errors.Is(err, errTooSparse) {
		return fault.New(fault.LimitExceeded,
			"the nulls for missing keys take over %d times the size of the JSON; raise --max-expansion", d.limits.Expansion)
	}
	m, ok := errors.AsType[*misfit](err)
	if !ok {
		return withLimits(err, d.limits)
	}
	// What seems a new key or another type may be the start of garbage.
	if malformed := d.checkSyntax(payload, d.limits); malformed != nil {
		return malformed
	}
	switch {
	case d.tabular:
		return fault.New(fault.InvalidRequest, "%v", err)
	case d.inferred:
		return fault.New(fault.InvalidRequest,
			"%v, and the columns were inferred from the first messages; --option sample=all infers them from every message", err)
	case m.valid:
		return fault.New(fault.InvalidRequest, "%v; %s", err, inferRemedy)
	}
	return fmt.Errorf("%w; %s, and %s", err, inferRemedy, rawRemedy)
}

// unreadKey returns the warning for a payload with a key that the schema lacks.
func (d *decoder) unreadKey() error {
	path, _ := d.row.pathTo(d.unread.object)
	path = append(path, excerpt(d.unread.key))
	if d.tabular {
		return fault.New(fault.UnreadFields, "new keys, such as %s, are not read", strings.Join(path, "."))
	}
	return fault.New(fault.UnreadFields,
		"keys that the schema lacks, such as %s, are not read; %s", strings.Join(path, "."), inferRemedy)
}

// roundedInteger returns the warning for an integer that a field of the type number has changed.
func (d *decoder) roundedInteger() error {
	path, _ := d.row.pathTo(d.rounded.field)
	return fault.New(fault.AssumedTypes, "the schema makes %s a float64, which rounds integers such as %s; %s",
		strings.Join(path, "."), excerpt(d.rounded.text), inferRemedy)
}
