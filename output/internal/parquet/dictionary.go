package parquet

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
)

// maxDictionaryBytes is the size at which the values of a chunk count as seldom repeating.
const maxDictionaryBytes = 1 << 20

// A dictionary numbers the strings, blobs or floats of one column chunk. Integers do as well without.
type dictionary struct {
	ids    map[string]uint32
	plain  []byte
	size   int  // how many values plain holds
	closed bool // the remaining pages do without it
}

// encode returns the indexes for a PLAIN page as they are stored, or nil if the page stays as it is.
func (d *dictionary) encode(plain []byte, physical parquet.Type) []byte {
	if d.closed || len(plain) == 0 {
		return nil
	}
	switch started := d.size > 0; {
	case physical == parquet.Types.ByteArray:
		return d.index(byteArrays(plain), true)
	case physical == parquet.Types.Float && (started || isQuantised(arrow.GetData[uint32](plain))):
		return d.index(slices.Chunk(plain, 4), false)
	case physical == parquet.Types.Double && (started || isQuantised(arrow.GetData[uint64](plain))):
		return d.index(slices.Chunk(plain, 8), false)
	}
	d.closed = true
	return nil
}

// index takes whether a value follows its length in the dictionary's page.
func (d *dictionary) index(values iter.Seq[[]byte], sized bool) []byte {
	if d.ids == nil {
		d.ids = map[string]uint32{}
	}
	var ids []uint32
	var last []byte
	var id uint32
	before := len(d.plain)
	for v := range values {
		if len(v) > maxDictionaryBytes || len(d.plain) > maxDictionaryBytes {
			d.ids, d.plain, d.closed = nil, d.plain[:before], true
			return nil
		}
		if last == nil || string(v) != string(last) {
			id = d.add(v, sized)
		}
		ids, last = append(ids, id), v
	}
	d.size = len(d.ids)
	width := max(1, bits.Len(uint(d.size-1)))
	return appendHybrid([]byte{byte(width)}, ids, width)
}

func (d *dictionary) add(v []byte, sized bool) uint32 {
	id, known := d.ids[string(v)]
	if !known {
		if sized {
			d.plain = binary.LittleEndian.AppendUint32(d.plain, uint32(len(v)))
		}
		id = uint32(len(d.ids))
		d.ids[string(v)], d.plain = id, append(d.plain, v...)
	}
	return id
}

// isQuantised reports whether floats move among values that they had before, as a sensor's
// counts times a scale do. Runs of a value, and a few in any order, compress well as they are.
func isQuantised[T uint32 | uint64](floats []T) bool {
	const minDistinct, hashBits = 16, 19
	var seen [1 << hashBits / 8]uint8
	var last T
	var distinct, returns, earlyReturns int
	for i, v := range floats {
		if i == len(floats)/2 {
			earlyReturns = returns
		}
		if v == last {
			continue
		}
		hash := uint64(v) * 0x9e3779b97f4a7c15 >> (64 - hashBits)
		known := int(seen[hash/8] >> (hash % 8) & 1)
		seen[hash/8] |= 1 << (hash % 8)
		last, distinct, returns = v, distinct+1-known, returns+known
	}
	// In a range too wide for one page to cover, returns are few but grow ever more frequent.
	return distinct >= minDistinct && (returns >= distinct || returns >= distinct/9 && returns >= 3*earlyReturns && len(floats) >= 4096)
}

func (d *dictionary) page() *page {
	const dictionaryPage = 2
	p := &page{}
	header := p.compress(dictionaryPage, d.plain, content{})
	header.nested(7, func() {
		header.i32(1, d.size)
		header.i32(2, encodingPlain)
	})
	p.header = header.end()
	return p
}
