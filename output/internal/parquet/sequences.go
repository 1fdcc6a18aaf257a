package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const minMatch = 3

// A sequence is some literals, and then a repeat of minMatch+match bytes.
type sequence struct{ literals, match uint32 }

// A lengthCode maps a length to a symbol, whose range of lengths further bits choose from.
type lengthCode struct {
	starts []uint32
	short  [shortLengths]struct{ symbol, bits, width, _ uint8 }
}

const shortLengths = 128

var (
	literalCode = newLengthCode(16, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16)
	matchCode   = newLengthCode(32, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16)
)

// newLengthCode takes the number of symbols with one length each, and the further bits of the others.
func newLengthCode(exact int, extraBits ...int) lengthCode {
	c := lengthCode{starts: []uint32{0}}
	for symbol, n := range append(make([]int, exact), extraBits...) {
		start, end := c.starts[symbol], c.starts[symbol]+1<<n
		for length := start; length < min(end, shortLengths); length++ {
			s := &c.short[length]
			s.symbol, s.bits, s.width = uint8(symbol), uint8(length-start), uint8(n)
		}
		c.starts = append(c.starts, end)
	}
	return c
}

func (c *lengthCode) symbol(length uint32) uint8 {
	if length < shortLengths {
		return c.short[length].symbol
	}
	return c.short[shortLengths-1].symbol + uint8(bits.Len32(length/shortLengths)) // from here on, each doubling has one
}

// put adds the bits that tell a length from the others with its symbol.
func (c *lengthCode) put(w bitWriter, length uint32) bitWriter {
	starts := c.starts[c.symbol(length):]
	return w.put(length-starts[0], uint8(bits.TrailingZeros32(starts[1]-starts[0])))
}

const (
	maxSymbols = 64
	stateBits  = 7
	states     = 1 << stateBits

	oneSymbol, described = 1, 2 // the modes of a table
)

// A stateTable codes the symbols of one kind of length with finite state entropy.
type stateTable struct {
	mode, state uint8
	shares      [maxSymbols]int // of the states
	// steps is indexed by a symbol and the state that follows it.
	steps [maxSymbols][states]step
}

// A step is the state that decodes to a symbol, and the bits that lead on from there.
type step struct{ state, bits, width, _ uint8 }

// build turns the counts in shares into a table.
func (t *stateTable) build(total int) {
	if t.mode = described; slices.Contains(t.shares[:], total) {
		t.mode = oneSymbol
	}
	spare := states
	for i, count := range t.shares {
		t.shares[i] = min(count, 1) * max(count*states/total, 1)
		spare -= t.shares[i]
	}
	for spare != 0 {
		change := max(spare, -1)
		t.shares[slices.Index(t.shares[:], slices.Max(t.shares[:]))] += change
		spare -= change
	}
	var symbols [states]uint8
	at := 0
	for symbol, share := range t.shares {
		for range share {
			symbols[at], at = uint8(symbol), (at+states/2+states/8+3)%states
		}
	}
	ranks := t.shares
	for state, symbol := range symbols {
		width := stateBits + 1 - bits.Len(uint(ranks[symbol]))
		following := t.steps[symbol][ranks[symbol]<<width-states:][:1<<width]
		for i := range following {
			following[i] = step{state: uint8(state), bits: uint8(i), width: uint8(width)}
		}
		ranks[symbol]++
	}
}

// describe appends what a decoder builds the same table from.
func (t *stateTable) describe(dst []byte) []byte {
	if t.mode == oneSymbol {
		return append(dst, byte(slices.Index(t.shares[:], states)))
	}
	w := bitWriter{}.put(stateBits-5, 4)
	for i, left := 0, states; left > 0; i++ {
		// A value from 0 to left+1 takes width bits, or one fewer if it is among the smallest.
		value, width := t.shares[i]+1, bits.Len(uint(left+1))
		switch small := 1<<width - left - 2; {
		case value < small:
			width--
		case value >= 1<<(width-1):
			value += small
		}
		w, left = w.put(uint32(value), uint8(width)), left-t.shares[i]
		for zeros := 3; t.shares[i] == 0 && zeros == 3; i += zeros {
			zeros = min(3, slices.IndexFunc(t.shares[i+1:], func(share int) bool { return share > 0 }))
			w = w.put(uint32(zeros), 2)
		}
		dst, w = w.flush(dst)
	}
	return w.pad(dst)
}

func (t *stateTable) step(w bitWriter, symbol uint8) bitWriter {
	s := t.steps[symbol][t.state]
	t.state = s.state
	return w.put(uint32(s.bits), s.width)
}

// finish adds the state that a decoder starts in.
func (t *stateTable) finish(w bitWriter) bitWriter {
	if t.mode == oneSymbol {
		return w
	}
	return w.put(uint32(t.state), stateBits)
}

// A bitWriter holds up to 63 bits. It is passed by value so that it stays in registers.
type bitWriter struct {
	word uint64
	used uint8
}

func (w bitWriter) put(v uint32, n uint8) bitWriter {
	return bitWriter{w.word | uint64(v)<<(w.used&63), w.used + n}
}

// flush appends the whole bytes.
func (w bitWriter) flush(dst []byte) ([]byte, bitWriter) {
	return binary.LittleEndian.AppendUint64(dst, w.word)[:len(dst)+int(w.used/8)], bitWriter{w.word >> (w.used & 56), w.used & 7}
}

func (w bitWriter) pad(dst []byte) []byte {
	dst, _ = w.put(0, 7).flush(dst)
	return dst
}

// A sequenceCoder has the tables of one block.
type sequenceCoder struct{ literals, matches stateTable }

// encode ends a compressed block. All sequences have one offset value: 1 for the last offset used, or an offset plus 3.
func (c *sequenceCoder) encode(f *frame, all []sequence, offset uint32) {
	if f.sequenceCount(len(all)); len(all) == 0 {
		return
	}
	c.literals.shares, c.matches.shares = [maxSymbols]int{}, [maxSymbols]int{}
	c.literals.state, c.matches.state = 0, 0
	for _, s := range all {
		c.literals.shares[literalCode.symbol(s.literals)%maxSymbols]++
		c.matches.shares[matchCode.symbol(s.match)%maxSymbols]++
	}
	c.literals.build(len(all))
	c.matches.build(len(all))
	offsetBits := uint8(bits.Len32(offset) - 1)
	f.add(c.literals.mode<<6 | oneSymbol<<4 | c.matches.mode<<2)
	*f = c.matches.describe(append(c.literals.describe(*f), offsetBits))

	// A decoder reads the bits backwards. No state follows the last sequence, so its steps leave no bits.
	var w bitWriter
	for rest := all; len(rest) > 0; {
		last := rest[len(rest)-1]
		w = c.literals.step(c.matches.step(w, matchCode.symbol(last.match)), literalCode.symbol(last.literals))
		if len(rest) == len(all) {
			w = bitWriter{}
		}
		*f, w = w.flush(*f)
		*f, w = matchCode.put(literalCode.put(w, last.literals), last.match).put(offset-1<<offsetBits, offsetBits).flush(*f)
		if rest = rest[:len(rest)-1]; offsetBits == 0 {
			w, rest = c.encodeShort(f, w, rest)
		}
	}
	*f = c.literals.finish(c.matches.finish(w)).put(1, 1).pad(*f)
}

// encodeShort is the quick way for the last sequences that have short lengths. It returns those before them.
func (c *sequenceCoder) encodeShort(f *frame, w bitWriter, all []sequence) (bitWriter, []sequence) {
	literalState, matchState := c.literals.state, c.matches.state
	for ; len(all) > 0; all = all[:len(all)-1] {
		last := all[len(all)-1]
		if last.literals >= shortLengths || last.match >= shortLengths {
			break
		}
		literals, match := &literalCode.short[last.literals], &matchCode.short[last.match]
		m := &c.matches.steps[match.symbol%maxSymbols][matchState%states]
		l := &c.literals.steps[literals.symbol%maxSymbols][literalState%states]
		w, literalState, matchState = w.put(uint32(m.bits), m.width).put(uint32(l.bits), l.width), l.state, m.state
		if literals.width|match.width != 0 {
			w = w.put(uint32(literals.bits), literals.width).put(uint32(match.bits), match.width)
		}
		if w.used >= 64-4*stateBits {
			*f, w = w.flush(*f)
		}
	}
	c.literals.state, c.matches.state = literalState, matchState
	return w, all
}
