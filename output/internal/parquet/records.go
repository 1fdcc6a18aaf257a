package parquet

import (
	"encoding/binary"
	"math/bits"
	"sync"
)

// records compress a blob of records of one size, such as a lidar's points. Their repeats are
// padding and fields that seldom change, so each byte is compared only with the one a stride before it.
type records struct {
	stride  int
	huffman bool
}

const (
	minStride, maxStride = 8, 128
	// maskBytes are compared at a time, with a bit for each.
	maskBytes = 64
)

// findRecords reports whether a part of body gets about as small as records as it does by a search.
func findRecords(body, scratch []byte) (r records, ok bool) {
	const minSample, probeBytes = 32 << 10, 16 * maskBytes
	if len(body) < 4*minSample {
		return r, false
	}
	sample := body[len(body)/2:][:max(minSample, len(body)/32)]
	most := probeBytes / 8
	for stride := minStride; stride <= maxStride; stride++ {
		repeats := 0
		for at := maxStride; at < maxStride+probeBytes; at += maskBytes {
			repeats += bits.OnesCount64(matchStarts(equalBytes(sample[at:], sample[at-stride:]), 0))
		}
		if repeats > most+most/16 { // a multiple of the stride does about as well
			r.stride, most = stride, repeats
		}
	}
	if r.stride == 0 {
		return r, false
	}
	usual := len(compressor().EncodeAll(sample, scratch))
	for _, r.huffman = range []bool{false, true} {
		if len(r.appendFrame(scratch, sample)) <= usual+usual/20 {
			return r, true
		}
	}
	return r, false
}

// equalBytes returns a bit for each of the first maskBytes that are the same in a and b.
func equalBytes(a, b []byte) uint64 {
	x, y := (*[maskBytes]byte)(a), (*[maskBytes]byte)(b)
	differ := func(at int) uint64 {
		const low, high = 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
		v := binary.LittleEndian.Uint64(x[at:]) ^ binary.LittleEndian.Uint64(y[at:])
		return (v&low + low | v) & high * 0x0002040810204081 >> 56 << at
	}
	return ^(differ(0) | differ(8) | differ(16) | differ(24) | differ(32) | differ(40) | differ(48) | differ(56))
}

// matchStarts keeps the bits with which minMatch set ones start, given the next mask.
func matchStarts(equal, next uint64) uint64 {
	return equal & (equal>>1 | next<<63) & (equal>>2 | next<<62)
}

// A splitter cuts a block into literals and matches.
type splitter struct {
	// edges has where each match starts and ends.
	edges     [blockBytes / 2]uint32
	sequences [blockBytes / 4]sequence
	literals  [blockBytes + 16]byte
	coder     sequenceCoder
}

var splitters = sync.Pool{New: func() any { return new(splitter) }}

func (r records) appendFrame(dst, body []byte) []byte {
	s := splitters.Get().(*splitter)
	defer splitters.Put(s)
	f, at := startFrame(dst, len(body)), r.stride
	f.raw(body[:at], 0)
	// Blocks are short until one has stated the offset. The later ones repeat it, which takes no bits.
	limit, offset := 16*maskBytes, uint32(r.stride+3)
	for len(body)-at >= 2*maskBytes {
		size := min(limit, (len(body)-at-maskBytes)&^(maskBytes-1))
		literals, sequences := s.split(body[at:], s.findEdges(body[at:at+size], body[at-r.stride:]), size)
		f.block(compressedBlock, func() {
			f.literals(literals, r.huffman)
			s.coder.encode(&f, sequences, offset)
		})
		if at += size; len(sequences) > 0 {
			limit, offset = blockBytes, 1
		}
	}
	return f.end(body, body[at:])
}

// findEdges takes a multiple of maskBytes.
func (s *splitter) findEdges(block, earlier []byte) []uint32 {
	// A repeated offset has another meaning after no literals, so the first byte is always one.
	equal, n := equalBytes(block, earlier)&^1, 0
	var lastStarts, lastMatched uint64
	for at := 0; at < len(block); at += maskBytes {
		var next uint64
		if after := at + maskBytes; after < len(block) {
			next = equalBytes(block[after:], earlier[after:])
		}
		starts := matchStarts(equal, next)
		matched := starts | starts<<1 | starts<<2 | lastStarts>>63 | lastStarts>>62
		for edges := matched ^ (matched<<1 | lastMatched>>63); edges != 0; edges &= edges - 1 {
			s.edges[n] = uint32(at + bits.TrailingZeros64(edges))
			n++
		}
		equal, lastStarts, lastMatched = next, starts, matched
	}
	if n%2 == 1 {
		s.edges[n] = uint32(len(block))
		n++
	}
	return s.edges[:n]
}

// split takes a block of size bytes at the start of data, which goes on for at least 16 more.
func (s *splitter) split(data []byte, edges []uint32, size int) ([]byte, []sequence) {
	sequences := s.sequences[:len(edges)/2]
	var at, n uint32
	for i := range sequences {
		start, end := edges[2*i], edges[2*i+1]
		if start-at <= 16 {
			*(*[16]byte)(s.literals[n : n+16]) = [16]byte(data[at : at+16])
		} else {
			copy(s.literals[n:], data[at:start])
		}
		sequences[i] = sequence{literals: start - at, match: end - start - minMatch}
		at, n = end, n+start-at
	}
	return append(s.literals[:n], data[at:size]...), sequences
}
