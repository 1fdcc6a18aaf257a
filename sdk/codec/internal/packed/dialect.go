package packed

import (
	"encoding/binary"
	"fmt"

	"github.com/unspool/unspool/core/fault"
)

// A dialect is one set of layout rules. As in a CDR header, the lowest bit is set
// for little-endian.
type dialect uint8

const (
	xcdr1Big dialect = iota
	xcdr1Little
	plain2Big // XCDR2 of a final type
	plain2Little
	delimited2Big // XCDR2 of an appendable type
	delimited2Little
	mutable2Big // XCDR2 of a mutable type
	mutable2Little
	mutable1Big // XCDR1 of a mutable type
	mutable1Little
	_
	ros1
	dialects
)

const cdrHeaderSize = 4

func (d dialect) isBigEndian() bool { return d&1 == 0 }
func (d dialect) isXCDR1() bool     { return d <= xcdr1Little || d&^1 == mutable1Big }
func (d dialect) isXCDR2() bool     { return plain2Big <= d && d <= mutable2Little }
func (d dialect) isMutable() bool   { return mutable2Big <= d && d <= mutable1Little }
func (d dialect) isDelimited() bool { return delimited2Big <= d && d <= mutable2Little }

// alignment returns the multiple at which a scalar of the given width starts.
func (d dialect) alignment(width int) int {
	switch {
	case d == ros1:
		return 1
	case d.isXCDR2():
		return min(width, 4)
	}
	return width
}

// leadingDialect returns the dialect of the first CDR payload, and the payloads
// from the first on that share it.
func leadingDialect(payloads [][]byte) (dialect, [][]byte, error) {
	if size := len(payloads[0]); size < cdrHeaderSize {
		return 0, nil, fmt.Errorf("%d bytes are too few for a CDR header", size)
	}
	id := binary.BigEndian.Uint16(payloads[0])
	n := 1
	for n < len(payloads) && len(payloads[n]) >= cdrHeaderSize && binary.BigEndian.Uint16(payloads[n]) == id {
		n++
	}
	d, err := dialectOf(id)
	return d, payloads[:n], err
}

// dialectOf reads a representation identifier. The RTPS and XTypes standards
// number those of XCDR2 differently, and the two sets do not overlap.
func dialectOf(id uint16) (dialect, error) {
	order := dialect(id & 1)
	switch id &^ 1 {
	case 0x00:
		return xcdr1Big | order, nil
	case 0x06, 0x10:
		return plain2Big | order, nil
	case 0x08, 0x14:
		return delimited2Big | order, nil
	case 0x02:
		return mutable1Big | order, nil
	case 0x0a, 0x12:
		return mutable2Big | order, nil
	}
	return 0, fmt.Errorf("it starts with %04x, which is not a CDR header", id)
}

func unsupported(format string, args ...any) error {
	return fault.New(fault.UnsupportedEncoding, format+"; --option raw=true gives the payloads", args...)
}
