package parquet

import "encoding/binary"

// isWidenedNoise reports whether doubles all start with three zero bytes, as a sensor's
// float32 values do once widened, and have little else that a search for repeats would find.
func isWidenedNoise(doubles []uint64) bool {
	const minValues, tableBits = 1024, 13
	if len(doubles) < minValues {
		return false
	}
	var seen [1 << tableBits]uint32
	var last uint64
	allowance := len(doubles) / 16
	for _, v := range doubles {
		key := uint32(v >> 29)
		slot := &seen[key*0x9e3779b1>>(32-tableBits)]
		if *slot == key || v>>48 == last>>48 {
			allowance--
		}
		if v<<40 != 0 || allowance < 0 {
			return false
		}
		*slot, last = key, v
	}
	return true
}

// appendWidened compresses levels and widened floats without a search. Each value is the
// same sequence, five literals and then three bytes from eight back, which takes no bits.
func appendWidened(dst, body []byte, levels int) []byte {
	const zeros, literals, stride = 3, 5, 8
	f := startFrame(dst, len(body))
	f.raw(body[:levels+zeros], 0)
	rest := body[levels+zeros:]
	scratch := newBuffer(blockBytes)[:blockBytes]
	defer recycle(scratch)
	// The first sequence has the offset code 1 and a set bit, which pick the third of the
	// initial offsets. That is 8, and the others repeat it.
	for n, offsetCode, stream := 1, byte(1), byte(0b11); n > 0; offsetCode, stream = 0, 1 {
		for i := range n {
			binary.LittleEndian.PutUint64(scratch[i*literals:], binary.LittleEndian.Uint64(rest[i*stride:]))
		}
		f.block(compressedBlock, func() {
			f.literals(scratch[:n*literals], true)
			f.sequenceCount(n)
			f.add(oneSymbol<<6|oneSymbol<<4|oneSymbol<<2, literals, offsetCode, zeros-minMatch, stream)
		})
		rest = rest[n*stride:]
		n = min(len(rest), maxBlockBytes) / stride
	}
	return f.end(body, rest)
}
