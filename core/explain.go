package core

import (
	"context"

	"github.com/unspool/unspool/core/scan"
)

// An Explanation tells what executing a plan would do with one file.
type Explanation struct {
	// Input is nil for a file of the main topic. InputName tells it from others, as
	// "--with odom" does, and Join is set too if it stands in [Plan.With].
	Input     *Input
	InputName string
	Join      *Join
	// Partition is an index into the input's partitions, or the plan's.
	Partition int
	File      string
	// Fields go to the output, and FilterFields to the filter.
	Fields, FilterFields []SuppliedField
	// Of its Splits, SplitsPruned would not be read. Bytes and BytesPruned add up
	// their byte ranges, where the decoder knows them.
	Splits, SplitsPruned int
	Bytes, BytesPruned   uint64
	// Span bounds the times of all of the file's rows; nil is unknown.
	Span *scan.Window
}

// Explain opens the files that [Execute] would, in plan order, and decodes no row.
func Explain(ctx context.Context, plan *Plan, opener FileDecoderOpener, options Options) ([]Explanation, error) {
	e, err := newExecution(ctx, plan, opener, options)
	if err != nil {
		return nil, err
	}
	e.narrowWindows(ctx)
	var all []Explanation
	for i := range plan.Partitions {
		if len(plan.Partitions[i].ScanTasks) == 0 {
			continue
		}
		if _, err := e.inspect(ctx, &plan.Partitions[i], func(open *openPartition, prunings map[string]pruning) error {
			all = append(all, open.explain(i, prunings)...)
			return nil
		}); err != nil {
			return nil, err
		}
	}
	inputs, err := e.explainInputs(ctx)
	if err != nil {
		return nil, err
	}
	return append(all, inputs...), nil
}

func (o *openPartition) explain(index int, prunings map[string]pruning) []Explanation {
	explanations := make([]Explanation, len(o.files))
	for i, f := range o.files {
		splits, kept := prunings[f.name].splits, prunings[f.name].kept()
		explanations[i] = Explanation{
			Partition: index, File: f.name, Fields: o.output.suppliedBy(f), FilterFields: o.filtered.suppliedBy(f),
			Splits: len(splits), SplitsPruned: len(splits) - len(kept),
			Bytes: bytesOf(splits), BytesPruned: bytesOf(splits) - bytesOf(kept), Span: f.spanOf(splits),
		}
	}
	return explanations
}

func (v view) suppliedBy(f *file) []SuppliedField {
	if i := indexOfFile(v.files, f.name); i >= 0 {
		return v.files[i].supplied
	}
	return nil
}

func (f *file) spanOf(splits []scan.Split) *scan.Window {
	var whole *scan.Window
	for _, split := range splits {
		switch span, known := f.clock.span(split, split.Columns); {
		case split.Rows.Len() == 0:
		case !known:
			return nil
		case whole == nil:
			whole = &span
		default:
			*whole = whole.Hull(span)
		}
	}
	return whole
}
