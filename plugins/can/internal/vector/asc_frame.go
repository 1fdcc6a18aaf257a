package vector

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/unspool/unspool/plugins/can/internal/bus"
)

var (
	errOtherEvent = errors.New("the event is no CAN frame")
	errID         = errors.New("a frame has no identifier of up to 29 bits; if it has a name instead, export the log with numeric identifiers")
	errLayout     = errors.New("a frame's channel, direction, kind or length is not valid")
	errData       = errors.New("a frame lacks some of its data bytes, or they are not in the header's base")
)

// A frameParser reads what follows the time on a line of an ASC log.
type frameParser struct {
	decimal bool
	frame   bus.Frame
	whole   bool // Nothing that the line may have lost at its end could change the frame.
	data    [bus.MaxData]byte
}

// parse fills the frame, but for its time. Statistics, other buses and the like are errOtherEvent.
func (p *frameParser) parse(line words) error {
	p.frame, p.whole = bus.Frame{}, false
	first := line.next()
	if p.setChannel(first) {
		return p.parseClassic(line)
	}
	if is(first, "canfd") {
		return p.parseFD(line)
	}
	return errOtherEvent
}

// parseClassic reads "1F3x Rx d 2 0A FF", which may go on with "Length = 1 BitCount = 2 ID = 499x".
func (p *frameParser) parseClassic(line words) error {
	id := line.next()
	if is(id, "errorframe") {
		p.frame.Flags, p.whole = bus.Error, true
		return nil
	}
	if !p.setDirection(line.next()) {
		return errOtherEvent
	}
	kind := line.next()
	dlc, hasDLC := lengthCode(line.next())
	switch {
	case is(kind, "d") && hasDLC:
		if !p.readData(&line, min(dlc, classicData)) {
			return errData
		}
	case is(kind, "r"): // Before version 8.5 it has no length.
		p.frame.Flags |= bus.Remote
		p.frame.Length, p.whole = min(dlc, classicData), hasDLC
	default:
		return errLayout
	}
	base := p.base()
	if id[0] > '9' {
		// It may be a message's name, even if it reads as hex, as ACC does.
		if _, trailer, found := bytes.Cut(line, []byte(" ID = ")); found {
			line = trailer
			id, base = line.next(), 10
			p.whole = len(line) > 0
		}
	}
	return p.setID(id, base)
}

// parseFD reads "1 Rx 1F3x [NAME] BRS ESI DLC LENGTH DATA... DURATION BITS FLAGS ...".
// A channel in FD mode logs its classic frames in this way too.
func (p *frameParser) parseFD(line words) error {
	hasChannel := p.setChannel(line.next())
	if !p.setDirection(line.next()) {
		return errOtherEvent // Such as "CANFD Start of measurement".
	}
	if !hasChannel {
		return errLayout
	}
	id := line.next()
	if is(id, "errorframe") {
		p.frame.Flags |= bus.Error | bus.FD
		p.whole = true
		return nil
	}
	word := line.next()
	if _, numeric := number(word, 10); !numeric {
		word = line.next()
	}
	brs, hasBRS := number(word, 2)
	esi, hasESI := number(line.next(), 2)
	dlc, hasDLC := lengthCode(line.next())
	length, hasLength := number(line.next(), 10)
	if !hasBRS || !hasESI || !hasDLC || !hasLength || length > bus.MaxData {
		return errLayout
	}
	if !p.readData(&line, uint8(length)) {
		return errData
	}
	line.next()
	line.next()
	bits, hasBits := number(line.next(), 16)
	p.whole = hasBits && len(line) > 0
	remote := length == 0 && (bits&fdRemote != 0 || dlc > 0)
	fd := !remote && (!hasBits || bits&fdEDL != 0 || brs != 0 || length > classicData)
	p.frame.Flags |= flagIf(remote, bus.Remote) | flagIf(fd, bus.FD) |
		flagIf(brs != 0, bus.BitrateSwitch) | flagIf(esi != 0, bus.ErrorState)
	if remote {
		p.frame.Length = min(dlc, classicData)
	}
	return p.setID(id, p.base())
}

func (p *frameParser) base() uint64 {
	if p.decimal {
		return 10
	}
	return 16
}

func (p *frameParser) setChannel(word []byte) bool {
	channel, ok := number(word, 10)
	p.frame.Channel = strconv.Itoa(int(channel))
	return ok
}

func (p *frameParser) setDirection(word []byte) bool {
	if is(word, "rx") {
		return true
	}
	p.frame.Flags |= bus.Transmitted
	return is(word, "tx") || is(word, "txrq")
}

func (p *frameParser) setID(word []byte, base uint64) error {
	if last := len(word) - 1; last > 0 && word[last]|0x20 == 'x' {
		word = word[:last]
		p.frame.Flags |= bus.Extended
	}
	id, ok := number(word, base)
	if !ok || id > idMask {
		return errID
	}
	p.frame.ID = id
	return nil
}

func (p *frameParser) readData(line *words, length uint8) bool {
	var word []byte
	base := p.base()
	for i := range length {
		word = line.next()
		value, ok := number(word, base)
		if !ok || value > 0xff {
			return false
		}
		p.data[i] = byte(value)
	}
	p.frame.Length, p.frame.Data = length, p.data[:length]
	p.whole = length == 0 || len(*line) > 0 || len(word) == 3 || len(word) == 2 && !p.decimal
	return true
}

// lengthCode parses a DLC, which is one hex digit or two decimal ones.
func lengthCode(word []byte) (uint8, bool) {
	base := uint64(16)
	if len(word) > 1 {
		base = 10
	}
	dlc, ok := number(word, base)
	return uint8(min(dlc, bus.MaxData)), ok
}
