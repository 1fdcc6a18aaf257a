package parquet

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
)

// A node is a field at any depth. It holds that field's array while a batch is written.
type node struct {
	children []*node
	optional bool
	isList   bool
	hasLists bool // at or below this node
	def      byte // the definition level of a value that is not null
	rep      byte // the repetition level of the list around it

	array    arrow.Array
	list     array.ListLike
	hasNulls bool
}

// newNode returns the tree of a field, and passes on the path to each of its leaves.
func newNode(f arrow.Field, above []*node, def, rep int, visit func([]*node, arrow.DataType)) (*node, error) {
	if f.Nullable {
		def++
	}
	if def >= math.MaxUint8 {
		return nil, fmt.Errorf("field %q is nested too deeply", f.Name)
	}
	n := &node{optional: f.Nullable, def: byte(def), rep: byte(rep)}
	path := append(slices.Clip(above), n)
	nested, ok := f.Type.(arrow.NestedType)
	if !ok {
		visit(path, f.Type)
		return n, nil
	}
	if f.Type.ID() != arrow.STRUCT {
		n.isList, n.hasLists = true, true
		def, rep = def+1, rep+1
	}
	for _, inner := range nested.Fields() {
		inner.Nullable = inner.Nullable && f.Type.ID() != arrow.MAP // an entry is never null
		child, err := newNode(inner, path, def, rep, visit)
		if err != nil {
			return nil, err
		}
		n.children, n.hasLists = append(n.children, child), n.hasLists || child.hasLists
	}
	return n, nil
}

// bind points a tree at an array, or with nil, lets go of it.
func (n *node) bind(a arrow.Array) {
	n.array = a
	n.list, _ = a.(array.ListLike)
	n.hasNulls = a != nil && (a.DataType().ID() == arrow.NULL || a.NullN() > 0)
	for i, child := range n.children {
		switch {
		case a == nil:
			child.bind(nil)
		case n.isList:
			child.bind(n.list.ListValues())
		default:
			child.bind(a.(*array.Struct).Field(i))
		}
	}
}

// items returns the range of the items of some lists, of which there is at least one.
func (n *node) items(from, to int) (start, end int) {
	first, last := n.list.ValueOffsets(from)
	if to > from+1 {
		_, last = n.list.ValueOffsets(to - 1)
	}
	return int(first), int(last)
}

// A leaf is a column of the file. It splits rows into levels and values, and those into pages.
type leaf struct {
	path           []*node
	column         *pqschema.Column
	maxDef, maxRep byte
	width          int
	order          order
	copyValues     copier
	allNull        bool

	open       rawPage
	pages      []*page // of the open row group
	dictionary dictionary
	// indexed is closed once the last page is done with the dictionary, which pages take in turn.
	indexed chan struct{}
	err     error
}

func newLeaf(path []*node, t arrow.DataType, c *pqschema.Column) *leaf {
	last := path[len(path)-1]
	l := &leaf{path: path, column: c, maxDef: last.def, maxRep: last.rep, allNull: t.ID() == arrow.NULL}
	l.width, l.order = layoutOf(t, c)
	l.copyValues = copierOf(t, l.width)
	return l
}

// write adds rows of the bound batch. A page ends with the row that fills it, so
// pages do not depend on how the rows came in batches.
func (l *leaf) write(from, to int, encoding *sync.WaitGroup) error {
	for from < to && l.err == nil {
		end := rowsToFill(from, to, pageBytes-l.open.weight, l.weigh)
		l.open.weight += l.weigh(from, end)
		l.open.rows += end - from
		l.shred(l.path, from, end, 0)
		if l.open.weight >= pageBytes {
			l.seal(encoding)
		}
		from = end
	}
	return l.err
}

// rowsToFill returns the end of the fewest rows that weigh at least room, or of all rows.
func rowsToFill(from, to int, room int64, weigh func(from, to int) int64) int {
	if weigh(from, to) < room {
		return to
	}
	return from + 1 + sort.Search(to-from-1, func(i int) bool { return weigh(from, from+i+1) >= room })
}

// weigh returns about how many bytes some rows take in a page.
func (l *leaf) weigh(from, to int) int64 {
	var lists int64
	for _, n := range l.path {
		if n.isList {
			lists += int64(to - from)
			if from, to = n.items(from, to); from == to {
				return lists
			}
		}
	}
	weight := lists + int64(to-from)*int64(l.width)
	if a, ok := l.path[len(l.path)-1].array.(byteOffsets); ok {
		offsets := a.ValueOffsets()
		weight += int64(offsets[to] - offsets[from])
	}
	return weight
}

// shred adds a range of path[0], whose first value has the repetition level rep.
func (l *leaf) shred(path []*node, from, to int, rep byte) {
	n := path[0]
	switch {
	case !n.hasNulls:
		l.shredValid(path, from, to, rep)
		return
	case l.allNull && len(path) == 1:
		l.addLevels(to-from, rep, n.rep, n.def-1)
		return
	}
	for from < to {
		null, end := n.array.IsNull(from), from+1
		for end < to && n.array.IsNull(end) == null {
			end++
		}
		if null && !n.optional {
			l.err = fmt.Errorf("field %q has a null, but its schema allows none", l.column.Path())
		}
		if null {
			l.addLevels(end-from, rep, n.rep, n.def-1)
		} else {
			l.shredValid(path, from, end, rep)
		}
		from, rep = end, n.rep
	}
}

func (l *leaf) shredValid(path []*node, from, to int, rep byte) {
	switch n := path[0]; {
	case n.isList:
		l.shredLists(path, from, to, rep)
	case len(path) > 1:
		l.shred(path[1:], from, to, rep)
	default:
		l.addLevels(to-from, rep, n.rep, n.def)
		if err := l.copyValues(&l.open.values, n.array, from, to); err != nil {
			l.err = fmt.Errorf("in field %q, %w", l.column.Path(), err)
		}
	}
}

func (l *leaf) shredLists(path []*node, from, to int, rep byte) {
	n := path[0]
	for ; from < to; rep = n.rep {
		start, end := n.items(from, from+1)
		from++
		if start == end {
			l.addLevels(1, rep, rep, n.def)
			continue
		}
		if path[1].hasLists {
			l.shred(path[1:], start, end, rep)
			continue
		}
		// Each item has one level, so neighbouring lists go as one, and their starts are marked after.
		var buffer [64]int
		starts := buffer[:0]
		for ; from < to && len(starts) < len(buffer); from++ {
			_, next := n.list.ValueOffsets(from)
			if int(next) == end {
				break
			}
			starts, end = append(starts, end-start), int(next)
		}
		base := len(l.open.reps)
		l.shred(path[1:], start, end, rep)
		for _, i := range starts {
			l.open.reps[base+i] = n.rep
		}
	}
}

// addLevels adds n entries of one definition level.
func (l *leaf) addLevels(n int, firstRep, rep, def byte) {
	l.open.entries += n
	if def < l.maxDef {
		l.open.nulls += n
	}
	if l.maxDef > 0 {
		fill(extend(&l.open.defs, n), def)
	}
	if l.maxRep > 0 {
		reps := extend(&l.open.reps, n)
		fill(reps, rep)
		reps[0] = firstRep
	}
}

func fill(b []byte, v byte) {
	done := min(len(b), 16)
	for i := range done {
		b[i] = v
	}
	for done < len(b) {
		done += copy(b[done:], b[:done])
	}
}
