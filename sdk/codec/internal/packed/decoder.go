package packed

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
)

// A decoder is the scratch space of one call of Decode.
type decoder struct {
	plan      *plan
	bigEndian bool
	notes     []note
	builders  []*column.Builder // by column
	// hollowLeft is how many more items that take no bytes the payload may hold.
	hollowLeft int64
	// absentBytes is what the members that the payload lacks would have taken.
	absentBytes int64
	// payloadSize is that of the payload being walked.
	payloadSize int
	origin
	// seen has a flag for each member of the mutable structs that are being walked.
	seen []bool
	// discriminator is that of the last union.
	discriminator uint64
	// zeros stands in for the runs of absent members.
	zeros []byte
	// text holds one wstring as UTF-8.
	text []byte
	// negative is a field of unsigned seconds that has come out negative, or nil.
	negative *fieldName
}

// A note is what the walk found for one step, in all payloads.
type note struct {
	// spans are the bytes of each run or string. The runs of a list's items share
	// one span if they lie at a fixed stride.
	spans [][]byte
	// counts are the lengths of a sequence. A member has 1 if present, and 0 if not.
	counts []uint32
}

// A decoder with more spans than this is not kept: one huge message should not
// tie up memory for the rest of the read.
const maxPooledSpans = 1 << 20

func newDecoder(p *plan) *decoder {
	return &decoder{
		plan:      p,
		bigEndian: p.dialect.isBigEndian(),
		notes:     make([]note, p.notes),
		builders:  make([]*column.Builder, len(p.columns)),
	}
}

func (d *decoder) bind(root *column.Builder) {
	d.builders[0] = root
	for i, path := range d.plan.columns[1:] {
		d.builders[i+1] = d.builders[path.parent].Child(path.child)
	}
}

// overflowed reports whether a column has outgrown 32-bit offsets.
func (d *decoder) overflowed() bool {
	isLarge := d.builders[0].Size() > math.MaxInt32
	for _, b := range d.builders {
		if b.Len() > math.MaxInt32 || isLarge && arrow.IsBaseBinary(b.Type().ID()) && b.Size() > math.MaxInt32 {
			return true
		}
	}
	return false
}

// forget drops the notes, and with them every reference to the payloads. It
// returns how many spans there is room for.
func (d *decoder) forget() (room int) {
	for i := range d.notes {
		n := &d.notes[i]
		clear(n.spans)
		n.spans, n.counts = n.spans[:0], n.counts[:0]
		room += cap(n.spans) + cap(n.counts)
	}
	return room
}

func (d *decoder) release() {
	clear(d.builders)
	d.zeros, d.negative = nil, nil
	if d.forget()+cap(d.text) <= maxPooledSpans {
		d.plan.decoders.Put(d)
	}
}
