package cstruct

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/sdk/codec"
)

// A program copies the selected fields of a struct, a column at a time.
type program struct {
	*Struct
	schema *arrow.Schema
	root   step
}

// A step fills one column, and those inside it.
type step struct {
	*ctype
	// A payload has count values in a row at each of the offsets, which are several
	// within an array of structs.
	offsets []int
	count   int
	// bitField reads a value from its offset on.
	bitField *Number
	inner    []step
}

// Compile returns a program for the selected fields.
func (s *Struct) Compile(fields fieldpath.Selection) codec.Program {
	schema := arrow.NewSchema(fields.Apply(s.ctype.arrowFields()), nil)
	return &program{s, schema, s.step(s.ctype, fields, []int{0}, 1)}
}

func (s *Struct) step(t *ctype, fields fieldpath.Selection, offsets []int, count int) step {
	made := step{ctype: t, offsets: offsets, count: count}
	if t.kind == arrayKind {
		made.inner = []step{s.step(t.item, fields, offsets, count*t.size/t.item.size)}
	}
	for _, f := range t.fields {
		inside, selected := fields.Child(f.name)
		if !selected {
			continue
		}
		places := make([]int, 0, len(offsets)*count)
		for _, offset := range offsets {
			for i := range count {
				places = append(places, offset+i*t.size+f.offset)
			}
		}
		inner := s.step(f.ctype, inside, places, 1)
		if f.bits > 0 {
			f.offset = 0
			inner.bitField = new(f.number(s.bigEndian))
		}
		made.inner = append(made.inner, inner)
	}
	return made
}

func (p *program) Schema() *arrow.Schema { return p.schema }

func (p *program) Decode(dst *column.Table, payloads [][]byte) (n int, err error) {
	for i, payload := range payloads {
		if len(payload) != p.Size() {
			payloads, err = payloads[:i], fmt.Errorf("it has %d bytes, and %s takes %d", len(payload), p.name, p.Size())
			break
		}
	}
	if len(payloads) > 0 {
		p.fill(dst.Root(), &p.root, payloads)
	}
	return len(payloads), err
}

func (p *program) fill(b *column.Builder, s *step, payloads [][]byte) {
	n := len(payloads) * len(s.offsets) * s.count
	switch {
	case s.kind == structKind || s.kind == arrayKind:
		b.Advance(n)
		for i := range s.inner {
			p.fill(b.Child(i), &s.inner[i], payloads)
		}
	case s.kind == textKind:
		s.appendTexts(b, payloads)
	case s.bitField != nil:
		s.copyBitFields(b.Extend(n), payloads)
	default:
		out := b.Extend(n)
		if s.copyValues(out, payloads); p.bigEndian {
			swapBytes(out, s.size)
		}
	}
}

func (s *step) appendTexts(b *column.Builder, payloads [][]byte) {
	for _, payload := range payloads {
		for _, offset := range s.offsets {
			for i := range s.count {
				text := payload[offset+i*s.size:][:s.size]
				if end := bytes.IndexByte(text, 0); end >= 0 {
					text = text[:end]
				}
				b.AppendText(text)
			}
		}
	}
}

func (s *step) copyBitFields(out []byte, payloads [][]byte) {
	var word [8]byte
	for _, payload := range payloads {
		for _, offset := range s.offsets {
			binary.LittleEndian.PutUint64(word[:], uint64(s.bitField.Int(payload[offset:])))
			out = out[copy(out, word[:s.size]):]
		}
	}
}

func (s *step) copyValues(out []byte, payloads [][]byte) {
	size := s.count * s.size
	if len(s.offsets) == 1 {
		column.Gather(out, payloads, s.offsets[0], size)
		return
	}
	for _, payload := range payloads {
		for _, offset := range s.offsets {
			out = out[copy(out, payload[offset:offset+size]):]
		}
	}
}

func swapBytes(values []byte, size int) {
	le := binary.LittleEndian
	switch size {
	case 2:
		for ; len(values) >= 2; values = values[2:] {
			values[0], values[1] = values[1], values[0]
		}
	case 4:
		for ; len(values) >= 4; values = values[4:] {
			le.PutUint32(values, bits.ReverseBytes32(le.Uint32(values)))
		}
	case 8:
		for ; len(values) >= 8; values = values[8:] {
			le.PutUint64(values, bits.ReverseBytes64(le.Uint64(values)))
		}
	}
}
