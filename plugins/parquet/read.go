package parquet

import (
	"cmp"
	"context"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const (
	// A row group of more bytes than this will not fit in a read's credit, so the
	// next one cannot run beside it for long.
	hugeGroup = 32 << 20
	// The first page of a chunk of more bytes than this is worth a goroutine.
	largeChunk = 128 << 10
	// Rows that are not wanted are decoded anyway if they lie between wanted ones
	// and take fewer bytes than this. Stepping over them would cost more.
	smallGap = 4 << 10
)

// A plan is what the row groups of one read share.
type plan struct {
	file   *file
	root   *node
	leaves []*node
	// stored and schema are root's two forms.
	stored, schema *arrow.Schema
	batchSize      int
	workers        int
	// rowSize is the least that a row takes.
	rowSize int
}

func (f *file) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	const rowNumberSize, largestBatch = 8, 256 << 20
	root := f.root.project(req.Fields)
	p := &plan{
		file: f, root: root, leaves: root.appendLeaves(nil), stored: root.schema(stored), schema: root.schema(restored),
		batchSize: min(req.BatchSize(), largestBatch), rowSize: int(max(root.nullSize(), rowNumberSize)),
		workers: cmp.Or(max(req.Workers, 0), runtime.GOMAXPROCS(0)),
	}
	var groups []*rowGroup
	for i := range f.footer.RowGroups {
		if group := &f.footer.RowGroups[i]; req.Rows.Overlaps(group.rows) {
			groups = append(groups, group)
		}
	}
	if err := checkRowSize(int64(p.rowSize), f.src.Size(), f.limits); err != nil && len(groups) > 0 {
		return err
	}
	jobs := *req
	if len(groups) > 0 && p.isMostlyDictionaries(groups[0]) {
		// Such a group keeps two processors busy, and each further one takes as much fresh memory.
		jobs.Workers = (p.workers + 1) / 2
	}
	return sdk.InOrder(ctx, &jobs, out, func(yield func(sdk.Job) bool) {
		for _, group := range groups {
			size := p.sizeOf(group)
			parallel := p.workers > 1 && (len(groups) < p.workers || size > hugeGroup)
			job := func(ctx context.Context, out sdk.Sink) error {
				gap := smallGap / max(size/group.rows.Len(), uint64(p.rowSize))
				return newGroupReader(p, group, parallel, out).run(ctx, bridge(req.Rows.Intersect(scan.MaskOf(group.rows)), gap))
			}
			if !yield(job) {
				return
			}
		}
	})
}

// isMostlyDictionaries reports whether most of a group's planned bytes are in several
// large dictionaries, which are decompressed side by side.
func (p *plan) isMostlyDictionaries(group *rowGroup) bool {
	var count, dictionaries, all int64
	for _, leaf := range p.leaves {
		c := &group.Chunks[leaf.column]
		start, end := p.file.extent(c)
		if size := min(c.Meta.DataOffset, end) - start; size > largeChunk {
			count, dictionaries = count+1, dictionaries+size
		}
		all += end - start
	}
	return count >= 4 && dictionaries > all/2
}

// sizeOf estimates the bytes of the planned columns of a row group.
func (p *plan) sizeOf(group *rowGroup) (size uint64) {
	for _, leaf := range p.leaves {
		size += uint64(max(group.Chunks[leaf.column].Meta.UncompressedSize, 0))
	}
	return max(size, group.rows.Len()*uint64(p.rowSize))
}

// bridge adds the gaps of fewer than the given rows to a mask.
func bridge(mask scan.Mask, gap uint64) scan.Mask {
	var ranges []scan.Range
	for _, r := range mask.Ranges() {
		if last := len(ranges) - 1; last >= 0 && r.Start-ranges[last].End < gap {
			ranges[last].End = r.End
		} else {
			ranges = append(ranges, r)
		}
	}
	return scan.MaskOf(ranges...)
}
