package arrow

import (
	"fmt"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A dictionarySet follows the dictionaries of a read's columns through the file. Their
// memory is left to the collector, since jobs share them.
type dictionarySet struct {
	*reading
	wanted map[int64]bool
	// current is replaced and never changed, since earlier batches refer to it.
	current map[int64]arrow.ArrayData
	// deltas are yet to be added to current.
	deltas map[int64][]arrow.Array
}

func (r *reading) wantedDictionaries() map[int64]bool {
	wanted := map[int64]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if n.storage.ID() == arrow.DICTIONARY && !wanted[n.dictionary] {
			wanted[n.dictionary] = true
			visit(r.dictionaries[n.dictionary])
		}
		for _, child := range n.children {
			visit(child)
		}
	}
	for _, n := range r.stored {
		if r.columns.HasField(n.name) {
			visit(n)
		}
	}
	return wanted
}

func (s *dictionarySet) load(m message) (err error) {
	defer panicAsDamage(&err)
	if len(s.wanted) == 0 {
		return nil
	}
	l := &loader{file: s.file, message: m}
	if err := l.start(false); err != nil {
		return err
	}
	header := l.metadata.child(messageHeader)
	id := header.int64(dictionaryID)
	n, known := s.dictionaries[id]
	if !known {
		return fmt.Errorf("no column has the dictionary %d", id)
	} else if !s.wanted[id] {
		return nil
	}
	if len(n.children) > 0 { // Its values may have dictionaries of their own.
		if err := s.applyDeltas(); err != nil {
			return err
		}
	}
	l.dictionaries = s.current
	values, err := l.array(n)
	if err != nil {
		return err
	}
	if header.byte(dictionaryIsDelta) != 0 && s.current[id] != nil {
		s.deltas[id] = append(s.deltas[id], values)
	} else {
		delete(s.deltas, id)
		s.set(id, values)
	}
	return nil
}

func (s *dictionarySet) applyDeltas() (err error) {
	defer panicAsDamage(&err)
	for id, deltas := range s.deltas {
		parts := append([]arrow.Array{array.MakeFromData(s.current[id])}, deltas...)
		room := s.limits.Expanded(s.src.Size())
		for _, part := range parts {
			if room = spend(room, part, 0, part.Len()); room < 0 {
				return s.tooExpanded()
			}
		}
		joined, err := array.Concatenate(parts, memory.DefaultAllocator)
		if err != nil {
			return err
		}
		s.set(id, joined)
	}
	clear(s.deltas)
	return nil
}

func (s *dictionarySet) set(id int64, values arrow.Array) {
	s.current = maps.Clone(s.current)
	s.current[id] = values.Data()
}
