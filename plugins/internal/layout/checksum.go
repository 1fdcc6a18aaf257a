package layout

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

// A checksum ends each record, and covers it from an offset on. The zero value is none.
type checksum struct {
	size      int
	sum       func([]byte) uint32
	from      int
	bigEndian bool
}

func newChecksum(kind string) (checksum, error) {
	castagnoli := crc32.MakeTable(crc32.Castagnoli)
	kinds := map[string]checksum{
		"sum8":              {size: 1, sum: sumBytes},
		"sum16":             {size: 2, sum: sumBytes},
		"sum32":             {size: 4, sum: sumBytes},
		"xor8":              {size: 1, sum: xorBytes},
		"fletcher8":         {size: 2, sum: fletcher(256)},
		"fletcher16":        {size: 2, sum: fletcher(255)},
		"crc8":              crc(8, 0x07, 0),
		"crc8-dvb-s2":       crc(8, 0xD5, 0),
		"crc8-maxim":        reflectedCRC(8, 0x31, 0, 0),
		"crc16-ccitt-false": crc(16, 0x1021, 0xFFFF),
		"crc16-xmodem":      crc(16, 0x1021, 0),
		"crc16-kermit":      reflectedCRC(16, 0x1021, 0, 0),
		"crc16-mcrf4xx":     reflectedCRC(16, 0x1021, 0xFFFF, 0),
		"crc16-x25":         reflectedCRC(16, 0x1021, 0xFFFF, 0xFFFF),
		"crc16-arc":         reflectedCRC(16, 0x8005, 0, 0),
		"crc16-modbus":      reflectedCRC(16, 0x8005, 0xFFFF, 0),
		"crc32":             {size: 4, sum: crc32.ChecksumIEEE},
		"crc32c":            {size: 4, sum: func(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }},
		"crc32-mpeg2":       crc(32, 0x04C11DB7, 0xFFFFFFFF),
	}
	c, ok := kinds[kind]
	if !ok {
		return c, fmt.Errorf("%q is not one of %s", kind, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	return c, nil
}

// matches reports whether a whole record has the right checksum.
func (c *checksum) matches(record []byte) bool {
	end := len(record) - c.size
	sum := c.sum(record[c.from:end])
	for i, stored := range record[end:] {
		if c.bigEndian {
			i = c.size - 1 - i
		}
		if stored != byte(sum>>(8*i)) {
			return false
		}
	}
	return true
}

func sumBytes(data []byte) (sum uint32) {
	for _, b := range data {
		sum += uint32(b)
	}
	return sum
}

func xorBytes(data []byte) (sum uint32) {
	for _, b := range data {
		sum ^= uint32(b)
	}
	return sum
}

// fletcher has the plain sum in its low byte, and the sum of sums above it.
func fletcher(modulus uint64) func([]byte) uint32 {
	return func(data []byte) uint32 {
		var low, high uint64
		for block := range slices.Chunk(data, 1<<20) {
			for _, b := range block {
				low += uint64(b)
				high += low
			}
			low, high = low%modulus, high%modulus
		}
		return uint32(high<<8 | low)
	}
}

// crc takes the most significant bit first. Its register is kept in the top bits of a word.
func crc(width int, polynomial, initial uint32) checksum {
	var table [256]uint32
	unused := 32 - width
	for i := range table {
		r := uint32(i) << 24
		for range 8 {
			r = r<<1 ^ r>>31*(polynomial<<unused)
		}
		table[i] = r
	}
	return checksum{size: width / 8, sum: func(data []byte) uint32 {
		r := initial << unused
		for _, b := range data {
			r = r<<8 ^ table[byte(r>>24)^b]
		}
		return r >> unused
	}}
}

func reflectedCRC(width int, polynomial, initial, final uint32) checksum {
	table := crc32.MakeTable(bits.Reverse32(polynomial) >> (32 - width))
	// Update inverts the register before and after.
	return checksum{size: width / 8, sum: func(data []byte) uint32 { return ^crc32.Update(^initial, table, data) ^ final }}
}
