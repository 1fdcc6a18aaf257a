package sdk

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/internal/util/guard"
)

// A ReadCost says what reading a source in many small pieces costs.
type ReadCost struct {
	// GapBytes is how many bytes take as long to read as one more read does.
	GapBytes int64
	// InFlight is how many reads should be under way at once, to hide their latency.
	InFlight int
}

// A SparseSource is a [Source] whose reads cost more than a disk's, and which therefore
// fetches ahead of ReadAt. Decoders use it through [Sparse] and [ReadPieces].
type SparseSource interface {
	// ReadCost returns positive numbers.
	ReadCost() ReadCost
	// ReadExactAt is ReadAt that fetches no bytes but those of p.
	ReadExactAt(p []byte, offset int64) (int, error)
}

// Sparse returns src if it is a [SparseSource], and otherwise src with the cost of a disk.
func Sparse(src io.ReaderAt) SparseSource {
	if sparse, ok := src.(SparseSource); ok {
		return sparse
	}
	return diskSource{src}
}

type diskSource struct{ io.ReaderAt }

func (diskSource) ReadCost() ReadCost { return ReadCost{GapBytes: 4 << 10, InFlight: 1} }

func (s diskSource) ReadExactAt(p []byte, offset int64) (int, error) { return s.ReadAt(p, offset) }

type exactReader struct{ SparseSource }

func (r exactReader) ReadAt(p []byte, offset int64) (int, error) { return r.ReadExactAt(p, offset) }

// A Piece is a buffer for the bytes of a source at an offset.
type Piece struct {
	Offset int64
	Data   []byte
}

func (p Piece) end() int64 { return p.Offset + int64(len(p.Data)) }

// maxMergedBytes bounds the buffer for a read of several pieces.
const maxMergedBytes = 1 << 20

// ReadPieces fills pieces that lie within a source, for a decoder that needs little of a
// large file. Neighbours in rising order share a read where the gap costs less than another,
// a remote file has many reads in flight, and nothing is fetched ahead. Its errors are those
// of [ReadFull].
func ReadPieces(ctx context.Context, src io.ReaderAt, pieces []Piece) error {
	sparse := Sparse(src)
	cost, exact := sparse.ReadCost(), exactReader{sparse}
	if cost.InFlight <= 1 {
		for len(pieces) > 0 {
			n := cost.neighbours(pieces)
			if err := readMerged(ctx, exact, pieces[:n]); err != nil {
				return err
			}
			pieces = pieces[n:]
		}
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cost.InFlight)
	for len(pieces) > 0 {
		merged := pieces[:cost.neighbours(pieces)]
		pieces = pieces[len(merged):]
		group.Go(func() error { return guard.Call(func() error { return readMerged(ctx, exact, merged) }) })
	}
	return group.Wait()
}

// neighbours returns how many of the first pieces share a read.
func (c ReadCost) neighbours(pieces []Piece) int {
	for i, next := range pieces[1:] {
		if gap := next.Offset - pieces[i].end(); gap < 0 || gap > c.GapBytes || next.end()-pieces[0].Offset > maxMergedBytes {
			return i + 1
		}
	}
	return len(pieces)
}

func readMerged(ctx context.Context, src io.ReaderAt, pieces []Piece) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	start := pieces[0].Offset
	if len(pieces) == 1 {
		return ReadFull(src, pieces[0].Data, start)
	}
	merged := column.Alloc(int(pieces[len(pieces)-1].end() - start))
	defer column.Free(merged)
	if err := ReadFull(src, merged, start); err != nil {
		return err
	}
	for _, p := range pieces {
		copy(p.Data, merged[p.Offset-start:])
	}
	return nil
}
