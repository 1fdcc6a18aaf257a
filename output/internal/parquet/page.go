package parquet

import (
	"fmt"
	"math"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
)

const (
	// pageBytes is small enough for the page index to prune a narrow window.
	pageBytes = 128 << 10
	// maxPageBytes leaves room in a page header's 32 bits for what compression may add.
	maxPageBytes = math.MaxInt32 - 1<<20
	// minAsyncBytes is the least work that is worth a goroutine.
	minAsyncBytes = 8 << 10
)

// inFlight bounds the pages that all writers have handed over and that are not yet encoded.
var inFlight = make(chan struct{}, 8*runtime.GOMAXPROCS(0))

// A rawPage is a copy of some rows of one column, with a byte for each level.
type rawPage struct {
	reps, defs, values   []byte
	rows, entries, nulls int
	weight               int64
}

// A page is ready for the file.
type page struct {
	header, body         []byte
	rawSize              int // of the body before compression
	encoding             int
	rows, entries, nulls int
	bounds               bounds
}

// seal ends the open page, and has it encoded on any core.
func (l *leaf) seal(encoding *sync.WaitGroup) {
	raw := l.open
	l.open = rawPage{}
	size := len(raw.reps) + len(raw.defs) + len(raw.values)
	if size > maxPageBytes {
		l.err = fmt.Errorf("a row of field %q takes more than 2 GiB", l.column.Path())
	}
	if raw.rows == 0 || l.err != nil {
		return
	}
	if raw.weight >= pageBytes && raw.weight < 2*pageBytes { // the next is likely to be alike
		l.open = rawPage{reps: newBuffer(len(raw.reps)), defs: newBuffer(len(raw.defs)), values: newBuffer(len(raw.values))}
	}
	p := &page{rows: raw.rows, entries: raw.entries, nulls: raw.nulls}
	l.pages = append(l.pages, p)
	previous, indexed := l.indexed, make(chan struct{})
	l.indexed = indexed
	encode := func() {
		if previous != nil {
			<-previous
		}
		indexes := l.dictionary.encode(raw.values, l.column.PhysicalType())
		close(indexed)
		l.encode(p, raw, indexes)
	}
	if size < minAsyncBytes {
		encode()
		return
	}
	inFlight <- struct{}{}
	encoding.Go(func() {
		encode()
		<-inFlight
	})
}

// encode fills p and recycles raw. It reads only what never changes in l.
func (l *leaf) encode(p *page, raw rawPage, indexes []byte) {
	if l.order.bounds != nil && len(raw.values) > 0 {
		p.bounds = l.order.bounds(raw.values)
	}
	var c content
	body := newBuffer(len(raw.reps) + len(raw.defs) + len(raw.values) + 32)
	body = appendLevels(appendLevels(body, raw.reps, l.maxRep), raw.defs, l.maxDef)
	if indexes != nil {
		body, p.encoding = append(body, indexes...), encodingDictionary
	} else {
		body, p.encoding = appendValues(body, raw.values, l.column.PhysicalType())
		c.oneBlob = raw.entries == 1 && l.column.PhysicalType() == parquet.Types.ByteArray
		if l.column.PhysicalType() == parquet.Types.Double {
			c.doubles = raw.values
		}
	}
	const dataPage = 0
	header := p.compress(dataPage, body, c)
	recycle(raw.reps)
	recycle(raw.defs)
	recycle(raw.values)
	recycle(body)
	header.nested(5, func() {
		header.i32(1, p.entries)
		header.i32(2, p.encoding)
		header.i32(3, encodingRLE)
		header.i32(4, encodingRLE)
	})
	p.header = header.end()
}

// appendValues chooses an encoding. Floats stay PLAIN, because Spark's vectorised
// reader lacks BYTE_STREAM_SPLIT.
func appendValues(dst, values []byte, physical parquet.Type) (body []byte, encoding int) {
	switch {
	case physical == parquet.Types.Boolean:
		return appendPadded(dst, values, 1), encodingPlain
	case physical == parquet.Types.Int32 && rising(arrow.GetData[int32](values)):
		return appendDeltas(dst, arrow.GetData[int32](values)), encodingDelta
	case physical == parquet.Types.Int64 && rising(arrow.GetData[int64](values)):
		return appendDeltas(dst, arrow.GetData[int64](values)), encodingDelta
	}
	return append(dst, values...), encodingPlain
}

// compress sets the body, and returns the start of the header.
func (p *page) compress(pageType int, body []byte, c content) record {
	p.rawSize = len(body)
	p.body = compressBody(body, c)
	if roomy := p.body; len(roomy) < cap(roomy)*3/4 { // it is held until the row group ends
		p.body = append(newBuffer(len(roomy)), roomy...)
		recycle(roomy)
	}
	header := record{buf: make([]byte, 0, 32)}
	header.i32(1, pageType)
	header.i32(2, p.rawSize)
	header.i32(3, len(p.body))
	return header
}
