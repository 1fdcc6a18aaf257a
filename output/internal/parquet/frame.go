package parquet

import (
	"encoding/binary"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/huff0"
)

// A frame is zstd (RFC 8878) under construction, for pages whose repeats are known without a search.
type frame []byte

const (
	// maxBlockBytes bounds a block both as it is stored and decompressed. One of blockBytes has room to grow.
	maxBlockBytes = 128 << 10
	blockBytes    = 124 << 10

	rawBlock, compressedBlock, lastBlock = 0, 2 << 1, 1
)

var huffmanCoders = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

func startFrame(dst []byte, size int) frame {
	const sizeAndChecksum, window128KiB = 0b1000_0100, (17 - 10) << 3
	return binary.LittleEndian.AppendUint32(append(dst, 0x28, 0xb5, 0x2f, 0xfd, sizeAndChecksum, window128KiB), uint32(size))
}

// end adds the rest of body as it is, which must fit one block.
func (f frame) end(body, rest []byte) []byte {
	f.raw(rest, lastBlock)
	return binary.LittleEndian.AppendUint32(f, uint32(xxhash.Sum64(body)))
}

func (f *frame) raw(data []byte, flags int) {
	f.block(rawBlock|flags, func() { f.add(data...) })
}

func (f *frame) block(flags int, content func()) {
	start := len(*f)
	f.add(0, 0, 0)
	content()
	header := (len(*f)-start-3)<<3 | flags
	copy((*f)[start:], []byte{byte(header), byte(header >> 8), byte(header >> 16)})
}

func (f *frame) add(b ...byte) { *f = append(*f, b...) }

// addNumber adds the n low bytes of v.
func (f *frame) addNumber(v uint64, n int) {
	*f = binary.LittleEndian.AppendUint64(*f, v)[:len(*f)+n]
}

// literals starts a compressed block with the bytes that are no repeats.
func (f *frame) literals(data []byte, huffman bool) {
	const raw, huffmanInFourStreams, minHuffmanBytes = 0b11_00, 0b11_10, 1 << 10
	if huffman && len(data) >= minHuffmanBytes {
		coder := huffmanCoders.Get().(*huff0.Scratch)
		defer huffmanCoders.Put(coder)
		if coded, _, err := huff0.Compress4X(data, coder); err == nil { // it fails where it would gain nothing
			f.addNumber(huffmanInFourStreams|uint64(len(data))<<4|uint64(len(coded))<<22, 5)
			f.add(coded...)
			return
		}
	}
	f.addNumber(raw|uint64(len(data))<<4, 3)
	f.add(data...)
}

// sequenceCount follows the literals.
func (f *frame) sequenceCount(n int) {
	switch {
	case n < 0x80:
		f.add(byte(n))
	case n < 0x7f00:
		f.add(byte(n>>8)|0x80, byte(n))
	default:
		f.addNumber(0xff|uint64(n-0x7f00)<<8, 3)
	}
}
