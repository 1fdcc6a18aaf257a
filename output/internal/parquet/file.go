package parquet

import (
	"context"
	"encoding/binary"
	"io"
	"slices"

	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"
)

const (
	magic     = "PAR1"
	createdBy = "unspool version 1"
	codecZstd = 6
)

// A file lays out pages, and keeps what the page index and the footer say of them.
// The numbers of fields are those of parquet.thrift.
type file struct {
	out    io.Writer
	offset int64
	err    error // the first failure to write

	groups                       []rowGroup
	columnIndexes, offsetIndexes []byte
}

type rowGroup struct {
	chunks                      []chunk
	rows, offset, size, rawSize int64
}

type chunk struct {
	metadata                 []byte // a ColumnMetaData
	columnIndex, offsetIndex span
}

// A span is a place among the column indexes or the offset indexes.
type span struct{ start, size int }

func (f *file) write(b []byte) {
	if f.err == nil {
		_, f.err = f.out.Write(b)
		f.offset += int64(len(b))
	}
}

// writePage returns the page's size before compression.
func (f *file) writePage(p *page) int64 {
	f.write(p.header)
	f.write(p.body)
	recycle(p.body)
	return int64(len(p.header) + p.rawSize)
}

// writeGroup writes the encoded pages of each leaf, and drops them.
func (f *file) writeGroup(leaves []*leaf, rows int64) {
	g := rowGroup{rows: rows, offset: f.offset, chunks: make([]chunk, len(leaves))}
	for i, l := range leaves {
		var rawSize int64
		g.chunks[i], rawSize = f.writeChunk(l)
		g.rawSize += rawSize
		l.open, l.pages, l.dictionary = rawPage{}, nil, dictionary{}
	}
	g.size = f.offset - g.offset
	f.groups = append(f.groups, g)
}

func (f *file) writeChunk(l *leaf) (c chunk, rawSize int64) {
	start, encodings := f.offset, []int{encodingRLE}
	if l.dictionary.size > 0 {
		rawSize, encodings = f.writePage(l.dictionary.page()), append(encodings, encodingPlain)
	}
	firstData := f.offset
	var rows, entries, nulls int64
	var all bounds
	index := record{buf: f.offsetIndexes}
	index.list(1, thriftStruct, len(l.pages))
	for _, p := range l.pages {
		index.structItem(func() {
			index.i64(1, f.offset)
			index.i32(2, len(p.header)+len(p.body))
			index.i64(3, rows)
		})
		rawSize += f.writePage(p)
		rows, entries, nulls = rows+int64(p.rows), entries+int64(p.entries), nulls+int64(p.nulls)
		all = l.order.union(all, p.bounds)
		if !slices.Contains(encodings, p.encoding) {
			encodings = append(encodings, p.encoding)
		}
	}
	c.offsetIndex = grow(&f.offsetIndexes, index.end())
	c.columnIndex = grow(&f.columnIndexes, appendColumnIndex(f.columnIndexes, l))

	var m record
	m.i32(1, int(l.column.PhysicalType()))
	m.list(2, thriftI32, len(encodings))
	for _, e := range encodings {
		m.intItem(int64(e))
	}
	path := l.column.ColumnPath()
	m.list(3, thriftBinary, len(path))
	for _, name := range path {
		m.binaryItem([]byte(name))
	}
	m.i32(4, codecZstd)
	m.i64(5, entries)
	m.i64(6, rawSize)
	m.i64(7, f.offset-start)
	m.i64(9, firstData)
	if firstData > start {
		m.i64(11, start)
	}
	m.nested(12, func() {
		m.i64(3, nulls)
		if all.min != nil {
			m.binary(5, all.max)
			m.binary(6, all.min)
			m.boolean(7, !all.inexact)
			m.boolean(8, !all.inexact)
		}
	})
	c.metadata = m.end()
	return c, rawSize
}

// grow replaces indexes with a longer version, and returns the place of what is new.
func grow(indexes *[]byte, longer []byte) span {
	added := span{len(*indexes), len(longer) - len(*indexes)}
	*indexes = longer
	return added
}

// appendColumnIndex appends nothing if a page has values but no bounds.
func appendColumnIndex(dst []byte, l *leaf) []byte {
	ascending := true
	var last bounds
	for _, p := range l.pages {
		if p.nulls == p.entries {
			continue
		}
		if p.bounds.min == nil {
			return dst
		}
		if last.min != nil && (l.order.compare(last.min, p.bounds.min) > 0 || l.order.compare(last.max, p.bounds.max) > 0) {
			ascending = false
		}
		last = p.bounds
	}
	r := record{buf: dst}
	each := func(id, kind byte, item func(*page)) {
		r.list(id, kind, len(l.pages))
		for _, p := range l.pages {
			item(p)
		}
	}
	each(1, thriftTrue, func(p *page) { r.boolItem(p.nulls == p.entries) })
	each(2, thriftBinary, func(p *page) { r.binaryItem(p.bounds.min) })
	each(3, thriftBinary, func(p *page) { r.binaryItem(p.bounds.max) })
	boundaryOrder := 0
	if ascending {
		boundaryOrder = 1
	}
	r.i32(4, boundaryOrder)
	each(5, thriftI64, func(p *page) { r.intItem(int64(p.nulls)) })
	return r.end()
}

// finish writes the page index and the footer.
func (f *file) finish(schema *pqschema.Schema, metadata [][2]string) error {
	columnIndexes := f.offset
	f.write(f.columnIndexes)
	offsetIndexes := f.offset
	f.write(f.offsetIndexes)

	var r record
	r.i32(1, 2)
	elements := pqschema.ToThrift(schema.Root())
	r.list(2, thriftStruct, len(elements))
	buffer := thrift.NewTMemoryBuffer()
	protocol := thrift.NewTCompactProtocolConf(buffer, nil)
	for _, e := range elements {
		if err := e.Write(context.Background(), protocol); err != nil {
			return err
		}
	}
	r.buf = append(r.buf, buffer.Bytes()...)
	var rows int64
	for _, g := range f.groups {
		rows += g.rows
	}
	r.i64(3, rows)
	r.list(4, thriftStruct, len(f.groups))
	for _, g := range f.groups {
		r.structItem(func() { g.describe(&r, columnIndexes, offsetIndexes) })
	}
	r.list(5, thriftStruct, len(metadata))
	for _, pair := range metadata {
		r.structItem(func() {
			r.binary(1, []byte(pair[0]))
			r.binary(2, []byte(pair[1]))
		})
	}
	r.binary(6, []byte(createdBy))
	r.list(7, thriftStruct, schema.NumColumns())
	for range schema.NumColumns() {
		r.structItem(func() { r.nested(1, func() {}) }) // bounds follow the order of the column's type
	}
	footer := r.end()
	f.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return f.err
}

// describe adds the fields of a RowGroup, given where the two kinds of index start.
func (g rowGroup) describe(r *record, columnIndexes, offsetIndexes int64) {
	r.list(1, thriftStruct, len(g.chunks))
	for _, c := range g.chunks {
		r.structItem(func() {
			r.i64(2, 0)
			r.field(3, thriftStruct)
			r.buf = append(r.buf, c.metadata...)
			r.i64(4, offsetIndexes+int64(c.offsetIndex.start))
			r.i32(5, c.offsetIndex.size)
			if c.columnIndex.size > 0 {
				r.i64(6, columnIndexes+int64(c.columnIndex.start))
				r.i32(7, c.columnIndex.size)
			}
		})
	}
	r.i64(2, g.rawSize)
	r.i64(3, g.rows)
	r.i64(5, g.offset)
	r.i64(6, g.size)
}
