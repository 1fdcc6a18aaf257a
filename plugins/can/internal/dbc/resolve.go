package dbc

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
)

// maxNesting bounds a chain of multiplexers, and so finds one that is a circle.
const maxNesting = 32

// resolve makes a parsed message ready to decode.
func (m *Message) resolve() {
	m.linkMultiplexers()
	names := map[string]int{}
	for _, s := range m.Signals {
		name := cmp.Or(s.longName, s.Name)
		if s.Name = unique(names, name); s.Name != name {
			m.doubt("has two signals called %s, so the second is %s", name, s.Name)
		}
		switch {
		case s.length < 1 || s.length > 64:
			m.reject(s, fmt.Sprintf("has %d bits, not 1 to 64", s.length))
		case s.ieee && s.length != 32 && s.length != 64:
			m.reject(s, fmt.Sprintf("is a float of %d bits, not 32 or 64", s.length))
		default:
			s.locate()
			s.chooseKind()
			m.Size = max(m.Size, s.end)
		}
		s.scaleLabels()
	}
	m.findAddresses(names)
}

// unique returns name, with a number if it has been taken, and takes it.
func unique(taken map[string]int, name string) string {
	free := name
	for taken[free] > 0 {
		taken[name]++
		free = fmt.Sprintf("%s_%d", name, taken[name])
	}
	taken[free] = 1
	return free
}

func (m *Message) doubt(format string, args ...any) {
	m.Doubts = append(m.Doubts, fmt.Sprintf("%s in %s %s; check the DBC", m.Name, m.file, fmt.Sprintf(format, args...)))
}

func (m *Message) reject(s *Signal, why string) {
	s.broken = true
	m.doubt("has a signal that is always null: %s %s", s.Name, why)
}

func (m *Message) linkMultiplexers() {
	byName := map[string]*Signal{}
	var roots []*Signal
	for _, s := range m.Signals {
		if byName[s.Name] = s; s.isSwitch && !s.switched {
			roots = append(roots, s)
		}
	}
	for _, s := range m.Signals {
		if s.parent = byName[s.switchName]; s.switched && s.switchName == "" && len(roots) == 1 {
			s.parent = roots[0]
		}
		if s.switched && s.parent == nil {
			m.reject(s, "is multiplexed, but by no one signal")
		}
	}
	for _, s := range m.Signals {
		depth := 0
		for above := s.parent; above != nil && depth <= maxNesting; above = above.parent {
			depth++
		}
		if depth > maxNesting {
			m.reject(s, "has multiplexers that depend on each other")
		}
	}
}

// locate finds the bytes of a signal. A big-endian one starts at its highest bit.
func (s *Signal) locate() {
	skip := s.start % 8
	if s.bigEndian {
		skip = 7 - skip
	}
	s.first = s.start / 8
	s.end = s.first + (skip+s.length+7)/8
}

func (s *Signal) chooseKind() {
	whole := s.factor == math.Trunc(s.factor) && s.offset == math.Trunc(s.offset)
	switch {
	case s.ieee:
	case s.unscaled() && s.length == 64 && !s.signed:
		s.Kind = Uint
	case s.unscaled(), whole && math.Ldexp(math.Abs(s.factor), s.length)+math.Abs(s.offset) < 1<<63:
		s.Kind = Int
	}
}

// scaleLabels gives each label the value that the signal's column has for it.
func (s *Signal) scaleLabels() {
	slices.SortStableFunc(s.Labels, func(a, b Label) int { return a.raw.Cmp(b.raw) })
	names := map[string]int{}
	for i := range s.Labels {
		label := &s.Labels[i]
		label.Name = unique(names, label.Name)
		raw := new(big.Int).And(label.raw, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
		// Editors write the negative values of a signed signal as their bit patterns too.
		if s.signed && !s.broken && label.raw.Sign() > 0 && label.raw.BitLen() == s.length {
			raw = uint64(int64(raw) << (64 - s.length) >> (64 - s.length))
		}
		switch {
		case s.Kind == Uint:
			label.Value = raw
		case s.Kind == Int:
			label.Value = s.Int(raw)
		case s.ieee:
			label.Value = s.scale(float64(int64(raw)))
		default:
			label.Value = s.Float(raw)
		}
	}
}
