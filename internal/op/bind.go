package op

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
)

// A Binder is an [Operator] whose arguments depend on the sources, as the columns of a point
// cloud do. The planner calls Bind once, and stores the result as the step. Unbound, it must
// still survive JSON and Check, and have its traits.
type Binder interface {
	// Bind may return nil, for no step.
	Bind(ctx context.Context, s Sources) (Operator, error)
}

// Sources is what the planner knows when it reaches a step.
type Sources interface {
	// Schema has every column that could reach the step, selected or not. When the step runs,
	// its input has only what is selected or needed.
	Schema() *arrow.Schema
	// Resolve finds a name as a person types it: a column whose own name has a dot matches.
	Resolve(dotted string) (fieldpath.Path, error)
	// IsStored reports whether a column is a field of the message, and no key, metadata or added one.
	IsStored(column string) bool
	// Selects reports whether the query's fields keep some of a stored path.
	Selects(path fieldpath.Path) bool
	// TopicNames has each topic once, in the spelling that `unspool topics` shows.
	TopicNames() []string
	// FirstRow returns the topic's first row that suits, whatever the window, or nil. The caller releases it.
	FirstRow(ctx context.Context, fields []fieldpath.Path, suits func(rows arrow.RecordBatch, i int) bool) (arrow.RecordBatch, error)
	// PushFilter has the scan apply those parts of a condition, as it was typed, that cannot
	// change the result by running earlier. It returns what is left, resolved, or "".
	PushFilter(condition string) (rest string, _ error)
}
