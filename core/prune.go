package core

import (
	"context"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/fieldindex"
)

// A pruning is what is left to read of one file.
type pruning struct {
	// splits is nil if they were not asked for. Their bounds are on the clock's columns
	// and then on those of the filter that the file supplies.
	splits []scan.Split
	rows   scan.Mask
}

// prune drops, for each file, the splits that cannot hold a wanted row. Unless always
// is set, it does not ask for splits where it could drop none.
func (o *openPartition) prune(ctx context.Context, whole pass, always bool) (map[string]pruning, error) {
	prunings := make(map[string]pruning, len(o.files))
	// The window prunes each file apart, since their times have to be compared. What the
	// filter rules out in one file is ruled out in all.
	var mayMatch scan.Mask
	for _, f := range o.files {
		p := pruning{rows: whole.rows}
		if always || o.condition != nil || !whole.rows.IsAll() || !f.liesWithin(whole.window) {
			columns, places := o.filterColumns(f)
			var err error
			if p.splits, err = f.splits(ctx, append(f.clock.columns(), columns...)); err != nil {
				return nil, err
			}
			p.rows = p.rows.Intersect(rowsOf(p.splits, func(s scan.Split) bool {
				span, known := f.clock.span(s, s.Columns)
				return !known || span.Overlaps(whole.window)
			}))
			mayMatch = mayMatch.Intersect(rowsOf(p.splits, o.splitTest(places)))
		}
		prunings[f.name] = p
	}
	for name, p := range prunings {
		prunings[name] = pruning{p.splits, p.rows.Intersect(mayMatch)}
	}
	return prunings, nil
}

func (f *file) liesWithin(window scan.Window) bool {
	span, known := f.clock.span(f.wholeSplit(), nil)
	return window == allTime || known && window.Contains(span.Start) && window.Contains(span.End)
}

// filterColumns returns the filter's scalar fields that a file supplies, and the place
// of each among the filter's paths.
func (o *openPartition) filterColumns(f *file) (columns []fieldpath.Path, places []int) {
	if o.condition == nil {
		return nil, nil
	}
	stored := fieldindex.New(f.stored.Fields)
	for i, path := range o.filter.Paths() {
		supplier := winner(o.ScanTasks, path)
		found := stored.Lookup(path)
		if !o.isAdded(path) && supplier != nil && supplier.Object.ID == f.name && len(found) == len(path) && !isNested(found[len(path)-1]) {
			columns, places = append(columns, path), append(places, i)
		}
	}
	return columns, places
}

// splitTest returns whether the filter may match in a split, whose last bounds are on
// the paths in those places.
func (o *openPartition) splitTest(places []int) func(scan.Split) bool {
	if o.condition == nil {
		return func(scan.Split) bool { return true }
	}
	bounds := o.knownBounds()
	return func(s scan.Split) bool {
		for i, place := range places {
			if bounds[place] = (scan.Bounds{}); len(s.Columns) > 0 {
				bounds[place] = s.Columns[len(s.Columns)-len(places)+i]
			}
		}
		return o.condition.MayMatch(bounds)
	}
}

// rowsOf returns the rows of the splits that pass a test. If all do, that is any row.
func rowsOf(splits []scan.Split, test func(scan.Split) bool) scan.Mask {
	var kept []scan.Range
	for _, s := range splits {
		if test(s) {
			kept = append(kept, s.Rows)
		}
	}
	if len(kept) == len(splits) {
		return scan.Mask{}
	}
	return scan.MaskOf(kept...)
}

// kept returns the splits that are still to be read.
func (p pruning) kept() []scan.Split {
	return slices.DeleteFunc(slices.Clone(p.splits), func(s scan.Split) bool { return !p.rows.Overlaps(s.Rows) })
}

// bytesOf counts once the bytes that splits share, such as a dictionary's.
func bytesOf(splits []scan.Split) (size uint64) {
	var ranges []scan.Range
	for _, s := range splits {
		ranges = append(ranges, s.Bytes...)
	}
	for _, r := range scan.MaskOf(ranges...).Ranges() {
		size += r.Len()
	}
	return size
}

// splits returns at least one.
func (f *file) splits(ctx context.Context, columns []fieldpath.Path) ([]scan.Split, error) {
	splits, err := f.decoder.Splits(ctx, f.asked, columns)
	if err != nil {
		return nil, fault.From(err, fault.CorruptFile).InFile(f.name)
	}
	if len(splits) == 0 {
		splits = []scan.Split{f.wholeSplit()}
	}
	return splits, nil
}

func (f *file) wholeSplit() scan.Split {
	return scan.Split{Rows: scan.Range{End: rowsOrAll(f.stored.Rows)}, LogTime: f.stored.LogSpan}
}

func rowsOrAll(count *uint64) uint64 {
	if count == nil {
		return scan.Mask{}.End()
	}
	return *count
}
