package layout

import "testing"

func TestChecksumsGiveTheirPublishedCheckValues(t *testing.T) {
	for kind, want := range map[string]uint32{
		"sum8": 0xDD, "sum16": 0x1DD, "sum32": 0x1DD, "xor8": 0x31, "fletcher8": 0x15DD, "fletcher16": 0x1EDE,
		"crc8": 0xF4, "crc8-dvb-s2": 0xBC, "crc8-maxim": 0xA1,
		"crc16-ccitt-false": 0x29B1, "crc16-xmodem": 0x31C3, "crc16-kermit": 0x2189, "crc16-mcrf4xx": 0x6F91,
		"crc16-x25": 0x906E, "crc16-arc": 0xBB3D, "crc16-modbus": 0x4B37,
		"crc32": 0xCBF43926, "crc32c": 0xE3069283, "crc32-mpeg2": 0x0376E6E7,
	} {
		c, err := newChecksum(kind)
		if err != nil {
			t.Fatal(err)
		}
		record := []byte("123456789")
		for i := range c.size {
			record = append(record, byte(want>>(8*i)))
		}
		if !c.matches(record) {
			t.Errorf("%s gives %#x, want %#x", kind, c.sum(record[:9]), want)
		}
	}
}
