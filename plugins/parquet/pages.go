package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

const (
	// padding follows every page in memory, since bit unpacking reads past its input.
	padding = 64
	// readStep is how much is read beyond what is needed: the next header, or
	// several small pages.
	readStep = 32 << 10
)

type pageHeader struct {
	Type       format.PageType                          `thrift:"1,required"`
	Size       int32                                    `thrift:"2,required"`
	StoredSize int32                                    `thrift:"3,required"`
	CRC        thrift.Null[int32]                       `thrift:"4,optional"`
	V1         thrift.Null[format.DataPageHeader]       `thrift:"5,optional"`
	Dictionary thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
	V2         thrift.Null[format.DataPageHeaderV2]     `thrift:"8,optional"`
}

// entries returns the number of values, nulls included, or -1 if none is stated.
func (h *pageHeader) entries() int {
	switch {
	case h.Type == format.DataPage && h.V1.Valid:
		return int(h.V1.V.NumValues)
	case h.Type == format.DataPageV2 && h.V2.Valid:
		return int(h.V2.V.NumValues)
	case h.Type == format.DictionaryPage && h.Dictionary.Valid:
		return int(h.Dictionary.V.NumValues)
	}
	return -1
}

// A page is a data or dictionary page, verified and decompressed.
type page struct {
	pageHeader
	offset int64
	// data is pooled, and whoever takes the page frees it.
	data []byte
	// rows is empty where they are unknown: in a repeated column with no index.
	rows scan.Range
	// err is set in place of all but the offset. After the last page it is errNoPages.
	err error
}

var (
	errNoPages       = errors.New("the column ends before its row group does, so earlier values may be in the wrong rows")
	errIndexMismatch = errors.New("its rows are not those that the page index states")
)

// A pager yields the pages of one chunk, less those known to hold no wanted row.
type pager struct {
	file     *file
	codec    codec
	repeated bool
	wanted   scan.Mask

	// index has the pages yet to come. Without one they are walked header by header.
	index   []location
	indexed bool
	row     uint64
	entries int64 // those that the chunk still has

	// buffer holds the file's bytes from bufferAt. Reads go beyond what is needed
	// up to readEnd, and no page goes beyond end.
	buffer            []byte
	bufferAt          int64
	pos, readEnd, end int64
}

func (f *file) newPager(group *rowGroup, leaf *node, wanted scan.Mask) (*pager, error) {
	c := &group.Chunks[leaf.column]
	start, end := f.extent(c)
	switch {
	case c.Crypto.Value != nil:
		return nil, fault.New(fault.UnsupportedEncoding, "it is encrypted; leave it out with --exclude, or write a decrypted copy")
	case c.FilePath != "" && c.Meta.CompressedSize > end-start: // some writers name the file itself
		return nil, fault.New(fault.UnsupportedEncoding, "its pages are in another file, %q; read that one", c.FilePath)
	case c.Meta.Type != leaf.physical:
		return nil, fmt.Errorf("it is stored as %s, but the schema says %s", c.Meta.Type, leaf.physical)
	}
	codec, err := codecOf(c.Meta.Codec)
	if err != nil {
		return nil, err
	}
	p := &pager{file: f, codec: codec, repeated: leaf.rep > 0, wanted: wanted, row: group.rows.Start, entries: c.Meta.NumValues}
	p.pos, p.readEnd, p.end = start, end, min(end+f.footer.chunkSlack(), f.dataEnd)
	if ranges := wanted.Ranges(); len(ranges) != 1 || ranges[0] != group.rows {
		if p.index, err = f.locations(group, c); p.index != nil {
			p.indexed, p.readEnd = true, p.index[0].start
		}
	}
	return p, err
}

func (p *pager) close() { column.Free(p.buffer) }

func (p *pager) next() (pg page) {
	defer panicAsDamage(&pg.err)
	for pg.data == nil && pg.err == nil {
		pg = page{}
		pg.err = p.advance(&pg)
	}
	return pg
}

// advance moves past one page, and loads it if it is wanted.
func (p *pager) advance(pg *page) error {
	more := p.entries > 0
	// What precedes the first page of the index is the dictionary.
	if p.indexed && (len(p.index) == 0 || p.pos >= p.readEnd) {
		pg.rows, more = p.jump()
	}
	if pg.offset = p.pos; !more {
		return errNoPages
	}
	if p.pos >= p.end {
		return errors.New("the column has fewer values than the footer states, so earlier ones may be in the wrong rows")
	}
	if err := p.readHeader(&pg.pageHeader); err != nil {
		return err
	}
	body := p.pos
	p.pos += int64(pg.StoredSize)
	switch entries := pg.entries(); {
	case pg.Type == format.IndexPage:
		return nil
	case entries < 0:
		return errors.New("its header is of no known sort")
	case pg.Type == format.DictionaryPage:
	case p.indexed:
		if pg.rows.Len() == 0 || !p.repeated && pg.rows.Len() != uint64(entries) {
			return errIndexMismatch
		}
	case !p.countRows(pg):
		return nil
	}
	return p.load(pg, body)
}

// jump goes to the next page of the index that holds a wanted row.
func (p *pager) jump() (rows scan.Range, found bool) {
	for len(p.index) > 0 {
		at := p.index[0]
		if p.index = p.index[1:]; p.wanted.Overlaps(at.rows) {
			p.pos, p.readEnd, p.end = at.start, at.end, at.end
			return at.rows, true
		}
	}
	return rows, false
}

// countRows numbers a page's rows when there is no index. In a repeated column only decoding tells a
// page's rows: writers have put wrong counts in version 2 headers.
func (p *pager) countRows(pg *page) (wanted bool) {
	entries := pg.entries()
	p.entries -= int64(entries)
	if p.repeated {
		return entries > 0
	}
	pg.rows = scan.Range{Start: p.row, End: p.row + uint64(entries)}
	p.row = pg.rows.End
	return p.wanted.Overlaps(pg.rows)
}

func (p *pager) readHeader(h *pageHeader) error {
	// A header does not state its length, and statistics can make it long.
	for size := int64(256); ; size *= 8 {
		size = min(size, p.end-p.pos)
		data, err := p.bytes(p.pos, size)
		if err != nil {
			return err
		}
		n, err := decodeThrift(data, h)
		isCut := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
		if isCut && size < min(p.end-p.pos, p.file.limits.RecordBytes) {
			continue
		}
		if err != nil {
			return fmt.Errorf("its header does not parse: %w", err)
		}
		if p.pos += int64(n); h.Size < 0 || h.StoredSize < 0 || int64(h.StoredSize) > p.end-p.pos {
			return errors.New("its header states a size that the column cannot hold")
		}
		return nil
	}
}

// bytes returns a part of the chunk, valid until the next call. Offsets only rise.
func (p *pager) bytes(offset, size int64) ([]byte, error) {
	held := p.buffer[min(offset-p.bufferAt, int64(len(p.buffer))):]
	if int64(len(held)) >= size {
		return held[:size], nil
	}
	grown := column.Alloc(int(max(size, min(size+readStep, p.readEnd-offset))))
	kept := copy(grown, held)
	column.Free(p.buffer)
	p.buffer, p.bufferAt = grown, offset
	return grown[:size], p.file.readAt(grown[kept:], offset+int64(kept))
}

func (p *pager) load(pg *page, offset int64) error {
	if err := p.checkSize(int64(pg.Size), int64(pg.StoredSize)); err != nil {
		return err
	}
	src, err := p.bytes(offset, int64(pg.StoredSize))
	if err != nil {
		return err
	}
	if pg.CRC.Valid && crc32.ChecksumIEEE(src) != uint32(pg.CRC.V) {
		return errors.New("its checksum is wrong")
	}
	// A version 2 page leaves its levels uncompressed, and perhaps its values.
	plain, decompress := 0, p.codec.decompress
	if v2 := &pg.V2.V; pg.Type == format.DataPageV2 {
		plain = int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if min(v2.RepetitionLevelsByteLength, v2.DefinitionLevelsByteLength) < 0 || plain > min(len(src), int(pg.Size)) {
			return errors.New("its levels are longer than the page")
		}
		// Arrow's C++ writer used to mark compressed values as uncompressed.
		if v2.IsCompressed.Valid && !v2.IsCompressed.V && pg.Size == pg.StoredSize {
			decompress = copyExactly
		}
	}
	data := column.Alloc(int(pg.Size) + padding)[:pg.Size]
	if copy(data, src[:plain]); len(data) > plain {
		if err := decompress(data[plain:], src[plain:]); err != nil {
			column.Free(data)
			return err
		}
	}
	pg.data = data
	p.shrink()
	return nil
}

// shrink frees the buffer of a large page, which would otherwise be held twice
// for every column.
func (p *pager) shrink() {
	if len(p.buffer) > 4*readStep {
		rest := p.buffer[p.pos-p.bufferAt:]
		small := column.Alloc(len(rest))
		copy(small, rest)
		column.Free(p.buffer)
		p.buffer, p.bufferAt = small, p.pos
	}
}

func (p *pager) checkSize(size, stored int64) error {
	switch limits := p.file.limits; {
	case size > stored*p.codec.ratio:
		return errPageSize
	case max(size, stored) > limits.RecordBytes:
		return fault.New(fault.LimitExceeded, "a page takes %d bytes; raise --max-record-size to read it", max(size, stored))
	case size > limits.Expanded(stored):
		return fault.New(fault.LimitExceeded, "a page of %d bytes expands to %d; raise --max-expansion to read it", stored, size)
	}
	return nil
}
