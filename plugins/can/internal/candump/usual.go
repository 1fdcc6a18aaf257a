package candump

import "encoding/binary"

const (
	stampSize = len("(1631416514.717133) ")
	ones      = 0x0101010101010101
)

// parseUsual is a short cut for nearly every line of a log: candump's own spacing,
// and the channel of the line before. It is false for any other, valid or not.
func (p *parser) parseUsual(line []byte) bool {
	channel := p.frame.Channel
	idAt := stampSize + len(channel) + 1
	if len(line) <= idAt || channel == "" || line[0] != '(' || line[11] != '.' || line[18] != ')' || line[19] != ' ' || line[idAt-1] != ' ' {
		return false
	}
	for i := range len(channel) {
		if line[stampSize+i] != channel[i] {
			return false
		}
	}
	// The sixteen digits around the point are the time in microseconds.
	high, highOK := eightDigits(binary.LittleEndian.Uint64(line[1:]))
	low, lowOK := eightDigits(uint64(binary.LittleEndian.Uint16(line[9:])) | binary.LittleEndian.Uint64(line[12:])<<16)
	if !highOK || !lowOK || line[1] == '9' { // That may be past the last timestamp.
		return false
	}
	p.frame.Time = int64(high*1e8+low) * 1e3
	rest, ok := p.id(line[idAt:])
	if !ok || len(rest) == 0 || rest[0] != '#' {
		return false
	}
	if len(rest) == 1+2*maxClassic {
		first, firstOK := fourBytes(binary.LittleEndian.Uint64(rest[1:]))
		second, secondOK := fourBytes(binary.LittleEndian.Uint64(rest[9:]))
		if firstOK && secondOK {
			binary.LittleEndian.PutUint64(p.data[:], first|second<<32)
			p.frame.Data, p.frame.Length = p.data[:maxClassic], maxClassic
			return true
		}
	}
	return p.loggedData(rest[1:])
}

// within has the top bit of each byte set if that byte of x, which is ASCII, is from low to high.
func within(x, low, high uint64) uint64 {
	return (x + (0x80-low)*ones) &^ (x + (0x7f-high)*ones) & (0x80 * ones)
}

// eightDigits reads the decimal digits in x, whose lowest byte is the first.
func eightDigits(x uint64) (uint64, bool) {
	ok := within(x, '0', '9')&^x == 0x80*ones
	x = (x & (0x0f * ones)) * (10<<8 + 1) >> 8
	x = (x & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16
	return (x & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32, ok
}

// fourBytes reads the upper-case hexadecimal digits in x, whose lowest byte is the first.
func fourBytes(x uint64) (uint64, bool) {
	letters := within(x, 'A', 'F')
	ok := (within(x, '0', '9')|letters)&^x == 0x80*ones
	x = x&(0x0f*ones) + letters>>7*9
	x = (x<<4 | x>>8) & 0x00ff00ff00ff00ff
	x = (x | x>>8) & 0x0000ffff0000ffff
	return (x | x>>16) & 0xffffffff, ok
}
