package camera

import (
	"encoding/binary"
	"math"

	"github.com/unspool/unspool/core/fault"
)

// A compressedDepth image starts with a format number and two float32s, which turn inverse
// depth into metres. A PNG file or RVL follows.
const depthHeaderBytes = 12

func (c Compressed) isDepth() bool {
	return len(c.Data) > depthHeaderBytes && (isPNG(c.Data[depthHeaderBytes:]) || c.says("compresseddepth rvl"))
}

func (c Compressed) isInverseDepth() bool { return c.says("32fc1") }

func (c Compressed) depth() (Pixels, *fault.Error) {
	body, decode := c.Data[depthHeaderBytes:], decodeRVL
	if isPNG(body) {
		decode = decodePicture
	}
	p, err := decode(body)
	if err != nil || !c.isInverseDepth() {
		return p, err
	}
	if p.Channels != 1 {
		return Pixels{}, fault.New(fault.CorruptFile, "the depth image has %d channels", p.Channels)
	}
	scale, offset := math.Float32frombits(binary.LittleEndian.Uint32(c.Data[4:])), math.Float32frombits(binary.LittleEndian.Uint32(c.Data[8:]))
	out := newPixels(p.Height, p.Width, 1, float32Sample)
	for i := range p.Height * p.Width {
		metres := float32(math.NaN())
		if inverse := p.at(i); inverse != 0 {
			metres = scale / (float32(inverse) - offset)
		}
		binary.LittleEndian.PutUint32(out.Data[4*i:], math.Float32bits(metres))
	}
	return out, nil
}

// decodeRVL reads a width, a height and then Wilson's run-length, variable-length coding.
func decodeRVL(data []byte) (Pixels, *fault.Error) {
	if len(data) < 8 {
		return Pixels{}, fault.New(fault.CorruptFile, "the depth image ends before its size")
	}
	width, height := int64(binary.LittleEndian.Uint32(data)), int64(binary.LittleEndian.Uint32(data[4:]))
	// A run of any length takes a few bytes, so only a dry run shows that the size is true.
	if height > math.MaxInt32 || !walkRVL(data[8:], height*width, func(int, int) {}) {
		return Pixels{}, tooShort(len(data), height, width)
	}
	if err := checkLimit(height, width, 4); err != nil {
		return Pixels{}, err
	}
	p := newPixels(int(height), int(width), 1, uint16Sample)
	walkRVL(data[8:], height*width, p.set)
	return p, nil
}

// walkRVL visits the pixels that are not zero, and reports whether the data has that many in all.
func walkRVL(data []byte, pixels int64, visit func(i, value int)) bool {
	codes := nibbles{data: data}
	var i, value int64
	for i < pixels && !codes.failed {
		i += codes.number()
		end := i + codes.number()
		if end > pixels {
			return false
		}
		for ; i < end && !codes.failed; i++ {
			zigzag := codes.number()
			value += zigzag>>1 ^ -(zigzag & 1)
			visit(int(i), int(value))
		}
	}
	return !codes.failed
}

// nibbles are taken from the high end of little-endian 32-bit words.
type nibbles struct {
	data   []byte
	next   int
	failed bool
}

// number takes three bits from each nibble, lowest first, until one lacks its fourth.
func (n *nibbles) number() (value int64) {
	for shift := 0; shift < 33 && n.next/2^3 < len(n.data); shift += 3 {
		nibble := n.data[n.next/2^3] >> (4 - n.next%2*4)
		n.next++
		if value |= int64(nibble&7) << shift; nibble&8 == 0 {
			return value
		}
	}
	n.failed = true
	return 0
}
