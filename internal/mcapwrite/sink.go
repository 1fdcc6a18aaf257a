package mcapwrite

import (
	"hash/crc32"
	"io"
)

// A sink counts and sums what is written. It keeps the first error, and writes nothing after it.
type sink struct {
	w      io.Writer
	offset uint64
	crc    uint32
	err    error
}

func (s *sink) Write(p []byte) (int, error) {
	if s.write(p); s.err != nil {
		return 0, s.err
	}
	return len(p), nil
}

func (s *sink) write(p []byte) {
	s.crc = crc32.Update(s.crc, crc32.IEEETable, p)
	s.send(p)
}

// writeSummed writes a and b, whose joint checksum is known, without summing them again.
func (s *sink) writeSummed(a, b []byte, crc uint32) {
	s.crc = combineCRC(s.crc, crc, len(a)+len(b))
	s.send(a)
	s.send(b)
}

func (s *sink) send(p []byte) {
	if s.err == nil && len(p) > 0 {
		_, s.err = s.w.Write(p)
		s.offset += uint64(len(p))
	}
}

func (s *sink) fail(err error) error {
	if s.err == nil {
		s.err = err
	}
	return s.err
}

// combineCRC returns the checksum of two runs of bytes from that of each: the first is
// multiplied by x⁸ for each byte of the second.
func combineCRC(first, second uint32, secondLength int) uint32 {
	power := uint32(1) << (31 - 8)
	for n := secondLength; n > 0; n >>= 1 {
		if n&1 != 0 {
			first = multiplyCRC(first, power)
		}
		power = multiplyCRC(power, power)
	}
	return first ^ second
}

// multiplyCRC multiplies modulo the checksum's polynomial. The highest bit stands for x⁰.
func multiplyCRC(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.IEEE*(b&1)
	}
	return product
}
