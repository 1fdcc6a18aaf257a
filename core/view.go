package core

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/filter"
)

// An openPartition is a partition whose files are open, each of them once.
type openPartition struct {
	*execution
	*Partition
	decoders map[string]FileDecoder

	// output has the projected fields. If the plan has a filter, filtered has its
	// fields, condition is bound to those, and files supplies both views.
	output, filtered view
	condition        *filter.Program
	files            []*file
}

// A view is some of a partition's fields, and the files that supply them.
type view struct {
	files  []*file
	fields []combined
	// columns are made of the fields, and are just those if asStored is set. schema
	// has the field of each.
	columns  []shaped
	schema   []arrow.Field
	asStored bool
}

// openPartition opens the files that supply something. The caller closes the result.
func (e *execution) openPartition(ctx context.Context, plan *Partition) (_ *openPartition, err error) {
	o := &openPartition{execution: e, Partition: plan, decoders: map[string]FileDecoder{}}
	defer func() {
		if err != nil {
			o.close()
		}
	}()
	if o.output, err = o.view(ctx, e.paths); err != nil {
		return nil, err
	}
	if err := o.shape(&o.output, e.paths, e.meta); err != nil {
		return nil, err
	}
	if o.files = o.output.files; e.filter == nil {
		return o, nil
	}
	paths := LeafMostPaths(e.filter.Paths())
	if o.filtered, err = o.view(ctx, paths); err != nil {
		return nil, err
	}
	if err := o.shape(&o.filtered, paths, nil); err != nil {
		return nil, err
	}
	if o.condition, err = e.filter.Bind(o.filtered.schema); err != nil {
		return nil, planFault(err).InFile(o.filtered.files[0].name)
	}
	o.files, err = o.mergeFiles()
	return o, err
}

// inspect opens a partition, prunes its splits and calls use. It decodes no row. It returns
// the partition, closed again, or nil if that could not be opened.
func (e *execution) inspect(ctx context.Context, partition *Partition, use func(*openPartition, map[string]pruning) error) (*openPartition, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, fault.From(err, fault.Canceled)
	}
	open, err := e.openPartition(ctx, partition)
	if err != nil {
		return nil, err
	}
	defer open.close()
	prunings, err := open.prune(ctx, open.wholePass(), true)
	if err != nil {
		return open, err
	}
	return open, use(open, prunings)
}

// planFault is for the errors of a filter or a step that stands in a plan.
func planFault(err error) *fault.Error {
	f := fault.From(err, fault.InvalidPlan)
	if f.Kind == fault.InvalidRequest {
		f.Kind = fault.InvalidPlan
	}
	return f
}

func (o *openPartition) close() {
	for _, decoder := range o.decoders {
		_ = decoder.Close() // Nothing was written, so nothing can be lost.
	}
}

func (o *openPartition) view(ctx context.Context, paths []fieldpath.Path) (v view, err error) {
	groups, err := Assign(o.ScanTasks, slices.DeleteFunc(slices.Clone(paths), o.isAdded))
	if err != nil {
		return v, err
	}
	for _, group := range groups {
		name := group.Task.Object.ID
		if o.decoders[name] == nil {
			decoder, err := o.open(ctx, group.Task)
			if err != nil {
				return v, err
			}
			o.decoders[name] = decoder
		}
		f := &file{name: name, decoder: o.decoders[name], supplied: group.Fields}
		if err := f.bind(o); err != nil {
			return v, err
		}
		v.files = append(v.files, f)
	}
	v.fields, err = combineFiles(v.files)
	return v, err
}

// mergeFiles returns each file once, supplying what it does in either view.
func (o *openPartition) mergeFiles() (merged []*file, err error) {
	for _, f := range slices.Concat(o.output.files, o.filtered.files) {
		i := indexOfFile(merged, f.name)
		if i < 0 {
			i, merged = len(merged), append(merged, &file{name: f.name, decoder: f.decoder})
		}
		merged[i].supplied = append(merged[i].supplied, f.supplied...)
		merged[i].messageTimes = slices.Compact(slices.Sorted(slices.Values(append(merged[i].messageTimes, f.messageTimes...))))
		if err := merged[i].bind(o); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func indexOfFile(files []*file, name string) int {
	return slices.IndexFunc(files, func(f *file) bool { return f.name == name })
}

// assemble returns the view's chunk, given the same rows from each of the files that
// were read. Those include the view's, and may supply more. It borrows the parts.
func (v view) assemble(read []*file, parts []chunk) chunk {
	own := make([]chunk, len(v.files))
	for i, f := range v.files {
		at := indexOfFile(read, f.name)
		own[i] = parts[at].narrow(read[at].fields, f.fields)
	}
	first := indexOfFile(read, v.files[0].name)
	return v.reshape(assemble(v.fields, own), read[first], parts[first])
}

// readInStep yields the same rows from each file, with the file's own pass, and
// releases them when the loop's body is done with them.
func readInStep(ctx context.Context, files []*file, passOf func(*file) pass) iter.Seq2[[]chunk, error] {
	sources := make([]iter.Seq2[chunk, error], len(files))
	for i, f := range files {
		sources[i] = f.chunks(ctx, passOf(f))
	}
	return func(yield func([]chunk, error) bool) {
		inStep(files, sources)(func(parts []chunk, err error) bool {
			defer func() {
				for _, part := range parts {
					part.release()
				}
			}()
			return yield(parts, err)
		})
	}
}
