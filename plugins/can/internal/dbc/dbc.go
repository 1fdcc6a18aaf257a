// Package dbc reads CAN databases in Vector's DBC format, and decodes their signals.
//
// Real databases have small faults, so one costs no more than the signal or the
// message that has it, and is noted there. That is why the parser is our own:
// go.einride.tech/can (v0.17.0) refuses a whole file for Windows-1252 text, nested
// multiplexers or an unmarked long identifier, and so a fifth of cantools' and opendbc's.
package dbc

import (
	"encoding/binary"
	"math"
	"math/big"
)

// A Key is a message's identifier, with [ExtendedBit] set if it has 29 bits.
type Key uint32

// ExtendedBit marks the Key of an extended frame.
const ExtendedBit Key = 1 << 31

// A Message is the layout of the frames that have one identifier.
type Message struct {
	Key     Key
	Name    string
	Signals []*Signal
	// Size is the number of bytes that hold all signals.
	Size int
	// Doubts are the faults of its definition, as sentences for the user.
	Doubts []string
	// Addresses are those that a J1939 message leaves open.
	Addresses []Address

	file string
	// frameFormat is the attribute VFrameFormat, or else the file's default.
	frameFormat string
}

// A Kind is the type that holds all physical values of a signal.
type Kind uint8

// The kinds of a [Signal].
const (
	Float Kind = iota
	Int
	Uint
)

// A Signal is a field of a message.
type Signal struct {
	Name, Unit, Comment string
	Kind                Kind
	Labels              []Label

	longName                string
	start, length           int
	bigEndian, signed, ieee bool
	factor, offset          float64

	// Its bits lie in the bytes from first to before end.
	first, end int

	isSwitch, switched bool
	switchName         string
	// The signal is present while the raw value of parent is within one of the ranges.
	parent *Signal
	ranges [][2]uint64
	broken bool
}

// A Label is an entry of a value table.
type Label struct {
	Name string
	// Value is the physical value, of the signal's kind.
	Value any

	raw *big.Int
}

// Padding is the number of bytes of capacity that [Signal.Raw] needs after a frame's data.
const Padding = 8

// Raw returns the signal's bits, sign-extended if it is signed. It is false if the
// frame is too short, or a multiplexer leaves the signal out.
func (s *Signal) Raw(data []byte) (uint64, bool) {
	if s.end > len(data) || !s.selected(data) {
		return 0, false
	}
	window := data[s.first : s.first+9]
	var top uint64 // The signal is in its highest bits.
	if s.bigEndian {
		skip := 7 - s.start%8
		top = binary.BigEndian.Uint64(window)<<skip | uint64(window[8])>>(8-skip)
	} else {
		skip := s.start % 8
		top = (binary.LittleEndian.Uint64(window)>>skip | uint64(window[8])<<(64-skip)) << (64 - s.length)
	}
	if s.signed {
		return uint64(int64(top) >> (64 - s.length)), true
	}
	return top >> (64 - s.length), true
}

// CutOff reports whether the signal belongs in this frame, but runs past its end.
func (s *Signal) CutOff(data []byte) bool { return s.end > len(data) && s.selected(data) }

func (s *Signal) selected(data []byte) bool {
	if s.parent == nil || s.broken {
		return !s.broken
	}
	value, ok := s.parent.Raw(data)
	for _, r := range s.ranges {
		if ok && r[0] <= value && value <= r[1] {
			return true
		}
	}
	return false
}

// Int returns the physical value of a signal of the kind [Int].
func (s *Signal) Int(raw uint64) int64 { return int64(raw)*int64(s.factor) + int64(s.offset) }

// Float returns the physical value of a signal of the kind [Float].
func (s *Signal) Float(raw uint64) float64 {
	switch {
	case s.ieee && s.length == 32:
		return s.scale(float64(math.Float32frombits(uint32(raw))))
	case s.ieee:
		return s.scale(math.Float64frombits(raw))
	case s.signed:
		return s.scale(float64(int64(raw)))
	}
	return s.scale(float64(raw))
}

func (s *Signal) scale(x float64) float64 {
	if s.unscaled() {
		return x
	}
	// The conversion forbids a fused multiply-add, so that all processors round alike.
	return float64(x*s.factor) + s.offset
}

func (s *Signal) unscaled() bool { return s.factor == 1 && s.offset == 0 }
