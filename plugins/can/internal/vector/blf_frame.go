package vector

import (
	"encoding/binary"
	"strconv"

	"github.com/unspool/unspool/plugins/can/internal/bus"
)

var le = binary.LittleEndian

const (
	classicData = 8
	idMask      = 1<<29 - 1
	extendedBit = 1 << 31
)

// The flags of a CAN FD event, in ASC as in BLF.
const (
	fdRemote = 1 << 4
	fdEDL    = 1 << 12
	fdBRS    = 1 << 13
	fdESI    = 1 << 14
)

// The types of BLF objects.
const (
	canMessage     = 1
	canError       = 2
	logContainer   = 10
	canErrorExt    = 73
	canMessage2    = 86
	canFDMessage   = 100
	canFDMessage64 = 101
	canFDError64   = 104
)

// fixedSize returns the bytes that a frame's object must have after its header, or 0 for other objects.
func fixedSize(objectType uint32) int {
	switch objectType {
	case canError:
		return 4
	case canMessage, canMessage2:
		return 16
	case canFDMessage:
		return 20
	case canErrorExt:
		return 24
	case canFDMessage64:
		return 40
	case canFDError64:
		return 44
	}
	return 0
}

// An objectParser turns BLF objects into frames.
type objectParser struct {
	frame bus.Frame
	data  [bus.MaxData]byte
}

// parse fills the frame, but for its time, from a body of at least its [fixedSize].
func (p *objectParser) parse(objectType uint32, headerSize int, body []byte) {
	p.frame = bus.Frame{}
	channel := int(le.Uint16(body))
	switch objectType {
	case canMessage, canMessage2:
		p.frame.Flags = messageFlags(body[2])
		p.setContent(le.Uint32(body[4:]), body[3], min(body[3], classicData), body[8:])
	case canFDMessage:
		bits := body[13]
		p.frame.Flags = messageFlags(body[2]) |
			flagIf(bits&1 != 0, bus.FD) | flagIf(bits&2 != 0, bus.BitrateSwitch) | flagIf(bits&4 != 0, bus.ErrorState)
		p.setContent(le.Uint32(body[4:]), body[3], body[14], body[20:])
	case canFDMessage64:
		channel = int(body[0])
		bits := le.Uint32(body[12:])
		p.frame.Flags = flagIf(body[34] != 0, bus.Transmitted) | flagIf(bits&fdRemote != 0, bus.Remote) |
			flagIf(bits&fdEDL != 0, bus.FD) | flagIf(bits&fdBRS != 0, bus.BitrateSwitch) | flagIf(bits&fdESI != 0, bus.ErrorState)
		data := body[40:]
		if end := int(body[35]); end != 0 { // Bit timings follow the data, at this offset in the object.
			data = data[:min(len(data), max(0, end-headerSize-40))]
		}
		p.setContent(le.Uint32(body[4:]), body[1], body[2], data)
	case canError:
		p.frame.Flags = bus.Error
	case canErrorExt:
		p.frame.Flags = bus.Error
		p.setContent(le.Uint32(body[16:]), 0, min(body[10], classicData), body[24:])
	case canFDError64:
		channel = int(body[0])
		p.frame.Flags = bus.Error | bus.FD
		p.setContent(le.Uint32(body[12:]), 0, body[2], body[44:])
	}
	p.frame.Channel = strconv.Itoa(channel)
}

// setContent sets the identifier and the data. Bytes that the object leaves out are zero, as in CANoe.
func (p *objectParser) setContent(id uint32, dlc, length uint8, stored []byte) {
	p.frame.ID = id & idMask
	p.frame.Flags |= flagIf(id&extendedBit != 0, bus.Extended)
	if p.frame.Flags&bus.Remote != 0 {
		p.frame.Length = min(dlc, classicData)
		return
	}
	p.frame.Length = min(length, bus.MaxData)
	p.frame.Data = p.data[:p.frame.Length]
	clear(p.frame.Data[copy(p.frame.Data, stored):])
}

func messageFlags(bits byte) bus.Flags {
	return flagIf(bits&0x01 != 0, bus.Transmitted) | flagIf(bits&0x80 != 0, bus.Remote)
}

func flagIf(set bool, flag bus.Flags) bus.Flags {
	if set {
		return flag
	}
	return 0
}
