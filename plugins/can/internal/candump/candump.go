// Package candump reads the text that candump of can-utils writes: its log
// format, and its screen format with times in seconds.
package candump

import (
	"bytes"
	"fmt"
	"math"

	"github.com/unspool/unspool/plugins/can/internal/bus"
	"github.com/unspool/unspool/sdk/record"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	errorBit      = 1 << 29 // SocketCAN's CAN_ERR_FLAG.
	maxStandardID = 1<<11 - 1
	maxClassic    = 8
	maxChannels   = 256 // Names that are kept for reuse.
	notHex        = 0xff
)

// Is reports whether a file with these first bytes is a candump log.
func Is(head []byte) bool {
	var p parser
	tries := 3 // A capture may begin with part of a line, or with candump's own notices.
	for line := range bytes.Lines(bytes.TrimPrefix(head, []byte(byteOrderMark))) {
		if p.parse(bytes.TrimRight(line, "\r\n")) {
			return true
		}
		if !isRemark(line) {
			if tries--; tries == 0 {
				break
			}
		}
	}
	return false
}

// Read is the [bus.Reader] of candump logs.
func Read(log *record.Log, emit func(*bus.Frame)) error {
	var p parser
	log.Restartable()
	for log.Next() {
		// A last line without its end counts as cut, as it could pass for a shorter frame.
		line, err := log.Line()
		if err != nil {
			return err
		}
		if !p.parse(line) {
			if line = bytes.TrimPrefix(line, []byte(byteOrderMark)); isRemark(line) {
				continue
			}
			if !p.parse(line) {
				log.Warn(fmt.Errorf("the line %.60q is no CAN or CAN FD frame as candump -l writes it", line))
				continue
			}
		}
		emit(&p.frame)
	}
	return nil
}

func isRemark(line []byte) bool {
	if len(line) > 0 && line[0] == '\t' && !bytes.ContainsRune(line, '(') {
		return true // With -e, an error frame is explained below its line.
	}
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("DROPCOUNT:"))
}

type parser struct {
	frame    bus.Frame
	data     [bus.MaxData]byte
	channels map[string]string
}

var nibbles = func() (table [256]byte) {
	for i := range table {
		table[i] = notHex
	}
	for i := range byte(16) {
		table["0123456789abcdef"[i]], table["0123456789ABCDEF"[i]] = i, i
	}
	return table
}()

// parse sets p.frame from a line such as "(1631416514.717133) can0 0D2#00FF".
func (p *parser) parse(line []byte) bool {
	if p.parseUsual(line) {
		return true
	}
	rest, ok := p.time(skipSpace(line))
	if !ok {
		return false
	}
	name, rest := word(rest)
	if string(name) != p.frame.Channel {
		p.setChannel(name)
	}
	rest = skipSpace(rest)
	after, ok := p.id(rest)
	if !ok || len(after) == 0 || after[0] != '#' {
		return p.screenFrame(rest)
	}
	return p.loggedData(after[1:])
}

func (p *parser) time(s []byte) (rest []byte, ok bool) {
	if len(s) == 0 || s[0] != '(' {
		return nil, false
	}
	var seconds, fraction int64
	i := 1
	for ; i < len(s) && i < 12 && s[i]-'0' <= 9; i++ {
		seconds = seconds*10 + int64(s[i]-'0')
	}
	if i == 1 || i == len(s) || s[i] != '.' || seconds >= math.MaxInt64/1_000_000_000 {
		return nil, false
	}
	s = s[i+1:]
	for i = 0; i < len(s) && i < 9 && s[i]-'0' <= 9; i++ {
		fraction = fraction*10 + int64(s[i]-'0')
	}
	if i == len(s) || s[i] != ')' {
		return nil, false
	}
	p.frame.Time = seconds*1e9 + fraction*lastDigitNanos[i]
	return s[i+1:], true
}

var lastDigitNanos = [...]int64{1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

func (p *parser) setChannel(name []byte) {
	channel, known := p.channels[string(name)]
	if !known {
		if p.channels == nil || len(p.channels) == maxChannels {
			p.channels = map[string]string{}
		}
		channel = string(name)
		p.channels[channel] = channel
	}
	p.frame.Channel = channel
}

// id reads an identifier, which has three digits unless it is extended.
func (p *parser) id(s []byte) (rest []byte, ok bool) {
	var id uint32
	i := 0
	for ; i < len(s) && nibbles[s[i]] != notHex; i++ {
		id = id<<4 | uint32(nibbles[s[i]])
	}
	p.frame.ID, p.frame.Flags = id&(errorBit-1), 0
	switch {
	case id&errorBit != 0:
		p.frame.Flags = bus.Error
	case i > 3 || id > maxStandardID:
		p.frame.Flags = bus.Extended
	}
	return s[i:], i > 0 && i <= 8
}

// loggedData reads what follows the first '#'.
func (p *parser) loggedData(s []byte) bool {
	f, limit := &p.frame, maxClassic
	switch {
	case len(s) > 0 && s[0]|0x20 == 'r':
		f.Flags |= bus.Remote
		f.Data, f.Length, s = p.data[:0], 0, s[1:]
		if len(s) > 0 && s[0]-'0' <= maxClassic {
			f.Length, s = s[0]-'0', s[1:]
		}
		return p.loggedEnd(s)
	case len(s) > 1 && s[0] == '#' && nibbles[s[1]] != notHex:
		p.flagIf(true, bus.FD)
		p.flagIf(nibbles[s[1]]&1 != 0, bus.BitrateSwitch)
		p.flagIf(nibbles[s[1]]&2 != 0, bus.ErrorState)
		s, limit = s[2:], bus.MaxData
	}
	n := 0
	for ; n < limit && len(s) > 1; n++ {
		high, low := nibbles[s[0]], nibbles[s[1]]
		if high|low == notHex {
			break
		}
		p.data[n], s = high<<4|low, s[2:]
	}
	f.Data, f.Length = p.data[:n], uint8(n)
	return len(s) == 0 || p.loggedEnd(s)
}

// loggedEnd reads a raw length code above 8, which adds no data, and the direction.
func (p *parser) loggedEnd(s []byte) bool {
	if len(s) > 1 && s[0] == '_' && nibbles[s[1]] != notHex {
		s = s[2:]
	}
	switch string(bytes.TrimSpace(s)) {
	case "T", "t":
		p.frame.Flags |= bus.Transmitted
	case "R", "r", "":
	default:
		return false
	}
	return true
}

// screenFrame reads what follows the channel on a screen: "RX - -  0D2   [2]  00 FF".
func (p *parser) screenFrame(s []byte) bool {
	var direction, brs, esi []byte
	id, s := word(s)
	if string(id) == "RX" || string(id) == "TX" {
		direction = id
		brs, s = word(s)
		esi, s = word(s)
		id, s = word(s)
	}
	if rest, ok := p.id(id); !ok || len(rest) > 0 {
		return false
	}
	size, s := word(s)
	n, ok := screenLength(size)
	if !ok {
		return false
	}
	p.flagIf(len(size) == len("[08]"), bus.FD)
	p.flagIf(string(direction) == "TX", bus.Transmitted)
	p.flagIf(string(brs) == "B", bus.BitrateSwitch)
	p.flagIf(string(esi) == "E", bus.ErrorState)
	p.frame.Length, p.frame.Data = uint8(n), p.data[:0]
	if string(bytes.TrimSpace(s)) == "remote request" {
		p.frame.Flags |= bus.Remote
		return true
	}
	for range n {
		var pair []byte
		if pair, s = word(s); len(pair) != 2 || nibbles[pair[0]]|nibbles[pair[1]] == notHex {
			return false
		}
		p.frame.Data = append(p.frame.Data, nibbles[pair[0]]<<4|nibbles[pair[1]])
	}
	s = bytes.TrimSpace(s)
	return len(s) == 0 || s[0] == '\'' || string(s) == "ERRORFRAME"
}

func screenLength(s []byte) (n int, ok bool) {
	if len(s) < len("[8]") || len(s) > len("[64]") || s[0] != '[' || s[len(s)-1] != ']' {
		return 0, false
	}
	for _, c := range s[1 : len(s)-1] {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int(c-'0')
	}
	return n, n <= bus.MaxData
}

func (p *parser) flagIf(set bool, flag bus.Flags) {
	if set {
		p.frame.Flags |= flag
	}
}

func skipSpace(s []byte) []byte {
	for len(s) > 0 && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	return s
}

func word(s []byte) (first, rest []byte) {
	s = skipSpace(s)
	i := 0
	for i < len(s) && s[i] > ' ' {
		i++
	}
	return s[:i], s[i:]
}
