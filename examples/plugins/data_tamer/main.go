// Command unspool-encoding-data_tamer decodes the snapshots that DataTamer logs in MCAP.
package main

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
)

func main() {
	sdk.ServeEncoding(sdk.Encoding{Name: "data_tamer", Version: "1", Summary: "Snapshots of DataTamer", Parse: parse})
}

func parse(channel sdk.Channel, limits scan.Limits) (codec.Type, error) {
	root, err := parseSchema(string(channel.Schema), limits)
	if err != nil {
		return nil, err
	}
	return codec.Func(arrow.NewSchema(root.arrow.(*arrow.StructType).Fields(), nil), root.decodeSnapshot), nil
}

var errShort = errors.New("it ends within a value")

// decodeSnapshot reads two runs of bytes, each after its length: a mask with a bit for each
// field, and the values of the fields whose bits are set.
func (k *kind) decodeSnapshot(row *column.Builder, payload []byte) error {
	mask, payload, err := cutRun(payload)
	if err != nil {
		return err
	}
	values, extra, err := cutRun(payload)
	if err != nil {
		return err
	}
	if 8*len(mask) < len(k.fields) {
		return fmt.Errorf("its mask has %d bits for %d fields", 8*len(mask), len(k.fields))
	}
	for i, field := range k.fields {
		if mask[i/8]>>(i%8)&1 == 0 {
			row.Child(i).AppendNull()
		} else if values, err = field.decode(row.Child(i), values, 1); err != nil {
			return err
		}
	}
	if left := len(values) + len(extra); left > 0 {
		return fmt.Errorf("it has %d bytes after its last value", left)
	}
	return nil
}

// cutLength reads a count of things that each take a byte or more.
func cutLength(b []byte) (n int, rest []byte, err error) {
	if len(b) < 4 || int64(binary.LittleEndian.Uint32(b)) > int64(len(b)-4) {
		return 0, nil, errShort
	}
	return int(binary.LittleEndian.Uint32(b)), b[4:], nil
}

func cutRun(b []byte) (run, rest []byte, err error) {
	n, b, err := cutLength(b)
	return b[:n], b[n:], err
}

// decode appends n values, and returns the bytes after them.
func (k *kind) decode(dst *column.Builder, b []byte, n int) (rest []byte, err error) {
	if k.size > 0 { // Numbers are little-endian and unpadded, as in Arrow.
		if n > len(b)/k.size {
			return nil, errShort
		}
		return b[copy(dst.Extend(n), b[:n*k.size]):], nil
	}
	for ; n > 0 && err == nil; n-- {
		b, err = k.decodeNested(dst, b)
	}
	return b, err
}

func (k *kind) decodeNested(dst *column.Builder, b []byte) (rest []byte, err error) {
	switch {
	case k.item == nil:
		for i, field := range k.fields {
			if b, err = field.decode(dst.Child(i), b, 1); err != nil {
				return nil, err
			}
		}
		dst.Advance(1)
	case k.length > 0:
		if b, err = k.item.decode(dst.Child(0), b, k.length); err == nil {
			dst.Advance(1)
		}
	default:
		var n int
		if n, b, err = cutLength(b); err != nil {
			return nil, err
		}
		if b, err = k.item.decode(dst.Child(0), b, n); err == nil {
			dst.EndList()
		}
	}
	return b, err
}
