package core

import (
	"context"

	"github.com/unspool/unspool/core/scan"
)

// A reading is the pass over an open partition's rows, once they are pruned.
type reading struct {
	*openPartition
	whole    pass
	prunings map[string]pruning
	// emit takes over a chunk of the output.
	emit func(chunk) error
}

func (r *reading) run(ctx context.Context) error {
	if r.condition == nil {
		return r.copyRows(ctx, r.prunedPass)
	}
	switch apart, err := r.filterIsNarrow(ctx); {
	case err != nil:
		return err
	case apart:
		return r.filterFirst(ctx)
	}
	return r.filterAlong(ctx)
}

func (r *reading) prunedPass(f *file) pass {
	p := r.whole
	p.rows = r.prunings[f.name].rows
	return p
}

func (r *reading) copyRows(ctx context.Context, passOf func(*file) pass) error {
	for parts, err := range readInStep(ctx, r.output.files, passOf) {
		if err == nil {
			err = r.emit(r.output.assemble(r.output.files, parts))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// filterIsNarrow reports whether the filter's fields can be read apart, at no more
// than half the bytes of all. That is so in a columnar file, and not where rows are
// compressed whole.
func (r *reading) filterIsNarrow(ctx context.Context) (bool, error) {
	// A file that only the filter reads has to be in step with the others, or nothing
	// would show that its rows are not theirs.
	if len(r.files) > len(r.output.files) {
		return false, nil
	}
	var all, narrow uint64
	for _, f := range r.files {
		size := bytesOf(r.prunings[f.name].splits)
		if all += size; size == 0 {
			return false, nil
		}
	}
	for _, f := range r.filtered.files {
		splits, err := f.splits(ctx, nil)
		if err != nil {
			return false, err
		}
		narrow += bytesOf(splits)
	}
	return narrow <= all/2, nil
}

// filterAlong reads the filter's fields and the projected ones together.
func (r *reading) filterAlong(ctx context.Context) error {
	passOf := func(f *file) pass {
		p := r.prunedPass(f)
		// Files that are read in step have to give the same rows.
		if len(r.files) == 1 {
			p.filter = r.filter.Over(r.storedAsFiltered())
		}
		return p
	}
	for parts, err := range readInStep(ctx, r.files, passOf) {
		if err != nil {
			return err
		}
		if matches := r.matches(r.files, parts); len(matches) > 0 {
			if err := r.emit(r.output.assemble(r.files, parts).keep(matches)); err != nil {
				return err
			}
		}
	}
	return nil
}

// filterFirst reads the filter's fields, and then the projected ones of only the rows
// that match. It goes in stages, which bounds the mask and the wait for the first row.
func (r *reading) filterFirst(ctx context.Context) error {
	const maxRanges, maxRows = 1 << 16, 1 << 20
	var matched []scan.Range
	fetch := func() error {
		mask := scan.MaskOf(matched...)
		matched = matched[:0]
		return r.copyRows(ctx, func(f *file) pass {
			p := r.prunedPass(f)
			p.rows, p.unpruned, p.leastRows = p.rows.Intersect(mask), mask, 0
			return p
		})
	}
	var failure error
	for parts, err := range readInStep(ctx, r.filtered.files, r.prunedPass) {
		if failure = err; err != nil {
			break
		}
		rows := parts[0].rowNumbers()
		matched = appendRanges(matched, rows, r.matches(r.filtered.files, parts))
		if len(matched) >= maxRanges || len(matched) > 0 && rows[len(rows)-1]-matched[0].Start >= maxRows {
			if err := fetch(); err != nil {
				return err
			}
		}
	}
	// The rows before a failure come out before it.
	if err := fetch(); err != nil {
		return err
	}
	return failure
}

func (r *reading) matches(read []*file, parts []chunk) (kept runs) {
	c := r.filtered.assemble(read, parts)
	defer c.release()
	for i, matches := range r.condition.Match(r.filtered.schema, c.values(), c.len()) {
		if matches {
			kept = kept.with(i)
		}
	}
	return kept
}

func appendRanges(ranges []scan.Range, rows []uint64, kept runs) []scan.Range {
	for _, r := range kept {
		for _, row := range rows[r.from:r.to] {
			if last := len(ranges) - 1; last >= 0 && ranges[last].End == row {
				ranges[last].End++
			} else {
				ranges = append(ranges, scan.Range{Start: row, End: row + 1})
			}
		}
	}
	return ranges
}
