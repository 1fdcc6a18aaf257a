package parquet

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/parquet-go/bitpack"
)

var errDeltaLayout = errors.New("its delta encoding is malformed")

// A deltas streams DELTA_BINARY_PACKED integers. These come in blocks with one
// least step, each of miniblocks with one bit width. Its data is followed by padding.
type deltas struct {
	data                 []byte // what follows the current miniblock
	miniblocks, miniSize int
	left                 int // values not yet unpacked

	minStep int64
	widths  []byte // of the block's further miniblocks
	packed  []byte
	width   int
	inMini  int

	last     int64
	from, to int // the part of room that is not yet taken
	room     [128]int64
}

func newDeltas(data []byte) (*deltas, error) {
	var header [3]int
	for i := range header {
		v, n := binary.Uvarint(data)
		if n <= 0 || v > math.MaxInt32 {
			return nil, errDeltaLayout
		}
		header[i], data = int(v), data[n:]
	}
	blockSize, miniblocks, count := header[0], header[1], header[2]
	first, n := binary.Varint(data)
	if n <= 0 || miniblocks == 0 || blockSize == 0 || blockSize%(8*miniblocks) != 0 {
		return nil, errDeltaLayout
	}
	d := &deltas{data: data[n:], miniblocks: miniblocks, miniSize: blockSize / miniblocks, last: first}
	if count > 0 {
		d.room[0], d.to, d.left = first, 1, count-1
	}
	return d, nil
}

// next takes between 1 and most values.
func (d *deltas) next(most int) ([]int64, error) {
	if d.from == d.to {
		if err := d.unpack(); err != nil {
			return nil, err
		}
	}
	values := d.room[d.from:min(d.from+most, d.to)]
	d.from += len(values)
	return values, nil
}

func (d *deltas) unpack() error {
	if d.inMini == 0 {
		if err := d.startMiniblock(); err != nil {
			return err
		}
	}
	values := d.room[:min(d.inMini, len(d.room))]
	if d.width == 0 {
		clear(values)
	} else {
		bitpack.Unpack(values, d.packed, uint(d.width))
	}
	last := d.last
	for i, step := range values {
		last += step + d.minStep
		values[i] = last
	}
	d.last, d.from, d.to = last, 0, len(values)
	d.packed, d.inMini = d.packed[len(values)*d.width/8:], d.inMini-len(values)
	return nil
}

func (d *deltas) startMiniblock() error {
	if d.left == 0 {
		return errShortPage
	}
	if len(d.widths) == 0 {
		step, n := binary.Varint(d.data)
		if n <= 0 || len(d.data)-n < d.miniblocks {
			return errShortPage
		}
		d.minStep, d.widths, d.data = step, d.data[n:n+d.miniblocks], d.data[n+d.miniblocks:]
	}
	d.width, d.widths = int(d.widths[0]), d.widths[1:]
	d.inMini = min(d.miniSize, d.left)
	d.left -= d.inMini
	if d.width > 64 || d.inMini*d.width > 8*len(d.data) {
		return errDeltaLayout
	}
	size := min(d.miniSize*d.width/8, len(d.data))
	d.packed, d.data = d.data[:size], d.data[size:]
	return nil
}

// rest returns the bytes behind the last value, without decoding up to there.
func (d *deltas) rest() ([]byte, error) {
	ahead := *d
	for ahead.left > 0 {
		if err := ahead.startMiniblock(); err != nil {
			return nil, err
		}
	}
	return ahead.data, nil
}

// readDeltas fills dst. Sums wrap around, so the low bits are right at any width.
func readDeltas[T int32 | int64](d *deltas, dst []T) error {
	for len(dst) > 0 {
		values, err := d.next(len(dst))
		if err != nil {
			return err
		}
		for i, v := range values {
			dst[i] = T(v)
		}
		dst = dst[len(values):]
	}
	return nil
}
