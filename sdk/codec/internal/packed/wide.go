package packed

import (
	"unicode/utf16"
	"unicode/utf8"

	"github.com/unspool/unspool/core/column"
)

// In ROS 2, under Fast DDS and Cyclone DDS, a wstring is a count and that many
// UTF-16 code units, each widened to four bytes. Fast DDS 1 and 2 on their own put
// whole code points there.
const wideUnitSize = 4

func (d *decoder) walkWideText(s *step, count uint32, data []byte, at int) (int, error) {
	size := wideUnitSize * int64(count)
	if size > int64(len(data)-at) && int64(count) > int64(len(data)-at) {
		return 0, s.tooLong(count, len(data)-at)
	}
	if count > 0 && (size > int64(len(data)-at) || !d.plan.dialect.isXCDR1() || !d.areCodePoints(data[at:at+int(size)])) {
		return 0, unsupported("%s is a wstring, and not one of four-byte characters in XCDR1, as ROS 2 writes it", s.field)
	}
	d.addSpan(s, data[at:at+int(size)])
	return at + int(size), nil
}

func (d *decoder) areCodePoints(units []byte) bool {
	for ; len(units) > 0; units = units[wideUnitSize:] {
		if uint32At(units, d.bigEndian) > utf8.MaxRune {
			return false
		}
	}
	return true
}

func (d *decoder) fillWideTexts(b *column.Builder, spans [][]byte) {
	for _, units := range spans {
		d.text = d.text[:0]
		for len(units) > 0 {
			r := rune(uint32At(units, d.bigEndian))
			if units = units[wideUnitSize:]; utf16.IsSurrogate(r) && len(units) > 0 {
				if pair := utf16.DecodeRune(r, rune(uint32At(units, d.bigEndian))); pair != utf8.RuneError {
					r, units = pair, units[wideUnitSize:]
				}
			}
			if utf16.IsSurrogate(r) {
				d.text = append(d.text, 0xff) // not UTF-8, so the builder repairs and counts it
			} else {
				d.text = utf8.AppendRune(d.text, r)
			}
		}
		b.AppendText(d.text)
	}
}
