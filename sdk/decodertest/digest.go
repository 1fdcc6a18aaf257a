package decodertest

import (
	"fmt"
	"math"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A digest sums up what a request asks for in a read, and ignores whatever else the
// read has. Its size is bounded, so in a long topic a bucket stands for several rows.
type digest struct {
	request sdk.Request
	hasher  hasher
	// stride is the number of rows to a bucket. The last bucket takes all that are left.
	stride  uint64
	buckets []bucket
	// last is the bucket of the latest row, and beforeLast what it held without that row.
	last       int
	beforeLast bucket
}

type bucket struct{ rows, hash uint64 }

const maxBuckets = 1 << 14

func (t *topic) newDigest(request sdk.Request) *digest {
	return &digest{
		request: request,
		hasher:  hasher{seed: t.seed, fields: request.Fields.Apply(t.fields)},
		stride:  t.end/maxBuckets + 1,
	}
}

// add takes a batch with the message times that the request asks for.
func (d *digest) add(b scan.Batch) error {
	rows := b.RowNumbers.Values()
	if !d.request.Rows.Overlaps(scan.Range{Start: rows[0], End: rows[len(rows)-1] + 1}) {
		return nil
	}
	hashes, err := d.hasher.rows(b.Values)
	if err != nil {
		return err
	}
	for i, row := range rows {
		var logTime, publishTime int64
		if d.request.LogTime {
			logTime = b.LogTime.Value(i)
		}
		if d.request.PublishTime {
			publishTime = b.PublishTime.Value(i)
		}
		if d.request.Wants(row, logTime, publishTime) {
			d.addRow(row, mix(mix(mix(hashes[i], row), uint64(logTime)), uint64(publishTime)))
		}
	}
	return nil
}

func (d *digest) addRow(row, hash uint64) {
	i := int(min(row/d.stride, maxBuckets))
	if i >= len(d.buckets) {
		d.buckets = append(d.buckets, make([]bucket, i+1-len(d.buckets))...)
	}
	d.last, d.beforeLast = i, d.buckets[i]
	d.buckets[i] = bucket{d.beforeLast.rows + 1, mix(d.beforeLast.hash, hash)}
}

// dropLast takes back the latest row, of which there must be one.
func (d *digest) dropLast() { d.buckets[d.last] = d.beforeLast }

func (d *digest) bucket(i int) bucket {
	if i < len(d.buckets) {
		return d.buckets[i]
	}
	return bucket{}
}

// differsFrom says where d first departs from the digest of a plain read.
func (d *digest) differsFrom(plain *digest) error {
	for i := range max(len(d.buckets), len(plain.buckets)) {
		got, want := d.bucket(i), plain.bucket(i)
		if got == want {
			continue
		}
		start := uint64(i) * d.stride
		which := fmt.Sprintf("row %d", start)
		if i == maxBuckets {
			which = fmt.Sprintf("a row from %d on", start)
		} else if d.stride > 1 {
			which = fmt.Sprintf("a row between %d and %d", start, start+d.stride-1)
		}
		switch {
		case got.rows < want.rows:
			return fmt.Errorf("%s is missing", which)
		case got.rows > want.rows:
			return fmt.Errorf("%s is one that a plain read does not have", which)
		}
		return fmt.Errorf("%s is not the same as in a plain read", which)
	}
	return nil
}

func rowsFrom(start uint64) scan.Range { return scan.Range{Start: start, End: math.MaxUint64} }
