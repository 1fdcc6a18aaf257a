package protobuf

import (
	"bytes"
	"cmp"
	"slices"
)

// A mapKey is the key of the entry at some index of a slot's occurrences.
type mapKey struct {
	number uint64
	text   []byte
	index  int
}

func (k mapKey) compare(other mapKey) int {
	return cmp.Or(cmp.Compare(k.number, other.number), bytes.Compare(k.text, other.text))
}

const replaced = -1 // as the row of an occurrence

// dropReplacedEntries keeps, of a map's entries with one key, only the last.
func (d *decoder) dropReplacedEntries(s *slot) error {
	for rest := s.occurrences; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].row == rest[0].row {
			n++
		}
		if n > 1 {
			if err := d.markReplaced(s.field, rest[:n]); err != nil {
				return err
			}
		}
		rest = rest[n:]
	}
	s.occurrences = slices.DeleteFunc(s.occurrences, func(p occurrence) bool { return p.row == replaced })
	return nil
}

func (d *decoder) markReplaced(f *field, entries []occurrence) error {
	d.keys = zeroed(d.keys, len(entries))
	defer clear(d.keys)
	for i, entry := range entries {
		d.keys[i] = keyOf(f.fields[0], entry.data)
		d.keys[i].index = i
	}
	slices.SortFunc(d.keys, func(a, b mapKey) int { return cmp.Or(a.compare(b), cmp.Compare(a.index, b.index)) })
	for i, next := range d.keys[1:] {
		if key := d.keys[i]; key.compare(next) == 0 {
			if err := f.check(entries[key.index].data); err != nil {
				return err
			}
			entries[key.index].row = replaced
		}
	}
	return nil
}

// keyOf reads an entry as far as it is well formed. A later pass reports the rest.
func keyOf(f *field, entry []byte) (key mapKey) {
	for len(entry) > 0 {
		tag, number, data, size := readField(entry)
		if size < 0 {
			break
		}
		if tag == f.number<<3|uint64(f.wire) {
			key.number, key.text = f.normalize(number), data
		}
		entry = entry[size:]
	}
	return key
}
