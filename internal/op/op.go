// Package op is the contract of an operator: a step that turns the stream of a read's batches
// into another, after the scan.
//
// An operator declares its output schema, what it needs and its traits. Planning, slicing,
// sync and follow work from those alone, and know no operator by name. Each operator has a
// folder beneath this one, and a line in package operators.
package op

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// An Operator is one step of a plan, with its arguments. Its JSON form is the step's "args",
// and so a stored format. It never changes, and may be started many times at once.
type Operator interface {
	// Name is that of its [Kind].
	Name() string
	// Check refuses arguments that suit no input.
	Check() error
	Traits() Traits
	Needs() Needs
	// Schema returns the schema of the output, given that of the input and of each of
	// [Needs.Topics]. The row number and the time stay the first two columns.
	Schema(in *arrow.Schema, topics []*arrow.Schema) (*arrow.Schema, error)
	// Start returns the output. It reads nothing before the first call of Next, and does
	// not close the input.
	Start(ctx context.Context, env Env, in Stream) Stream
}

// Traits say where a read with the operator may be cut without changing its rows. The zero
// value allows no cut.
type Traits struct {
	// Stateless is set if what a row gives depends on no other row of its topic. The read may
	// then be cut anywhere.
	Stateless bool
	// RepeatsRows is set if one row may give several. Those must share a batch, since a
	// follower commits by row number.
	RepeatsRows bool
	// Reorders is set if rows leave in time order. The read may then be cut where the times
	// on both sides do not overlap.
	Reorders bool
	// ReplacesColumns is set if the message's own columns do not pass. Then only what steps
	// need is decoded.
	ReplacesColumns bool
	// NeedsWatermarks asks for [Batch.RecordingWatermark] and, if it reorders, for
	// [Batch.Watermark]. They cost a look at the files' indexes before the first row.
	NeedsWatermarks bool
}

// Needs are what an operator reads besides the selected columns.
type Needs struct {
	// Fields are the paths that it reads. Those that are stored are decoded even if they are
	// not selected, and then left out of the result.
	Fields []fieldpath.Path
	Topics []Topic
	// Reach, which only a first step may have, asks for its own topic's rows around the window.
	// They come a recording at a time, in time order, and the step keeps its output within
	// each [Recording]'s window. The read may then be cut between recordings.
	Reach *Reach
	// Interpolates, which only a first step may set, also asks for the [timeline.Siblings] of
	// whatever is decoded.
	Interpolates bool
}

// A Topic is another topic that an operator reads, a recording at a time.
type Topic struct {
	// Flag and Column name it in messages, as in "--with odom".
	Flag, Column string
	// Name and Fields tell the planner what to look for; an operator that was loaded from a
	// plan need not know them. Nil Fields is every field, unless Name ends in :FIELD,FIELD.
	Name   string
	Fields []string
	// Clock, unless it is empty, takes the place of the query's --time for this topic. Offset
	// is nanoseconds that are added to its times, besides the query's own offset.
	Clock  string
	Offset int64
	Reach  Reach
	// Optional is for a [Binder] that has yet to learn whether the sources have the topic.
	Optional bool
	// Interpolated also asks for the [timeline.Siblings] of Fields. The operator is a [Trimmer].
	Interpolated bool
}

// A Trimmer is an [Operator] that may read more of a topic than was selected.
type Trimmer interface {
	// Trimmed returns the operator that gives only these fields of its topic.
	Trimmed(selected []fieldpath.Path) Operator
}

// OwnClock is the [Topic.Clock] that the topic has without --time: in a log, the log time.
const OwnClock = "\x00own"

// Label names the topic in a message.
func (t Topic) Label() string { return t.Flag + " " + t.Column }

// Unbounded is a reach without a limit.
const Unbounded = math.MaxUint64

// A Reach says how far around some times a topic is read.
type Reach struct {
	// Before and After are nanoseconds.
	Before, After uint64
	// Nearest is set if, on each side, only the rows of the nearest time are needed.
	Nearest bool
	// OnDemand is set if the operator works out the times that it needs: [Input.Read] then gives
	// only its span, which must be within reach.
	OnDemand bool
}

// Around returns the times that rows within span can reach.
func (r Reach) Around(span scan.Window) scan.Window {
	// As unsigned numbers, the distances to the ends of int64 cannot overflow.
	before, after := uint64(span.Start)+1<<63, math.MaxInt64-uint64(span.End)
	return scan.Window{Start: span.Start - int64(min(r.Before, before)), End: span.End + int64(min(r.After, after))}
}

// Narrow returns what is left of reached, the times that rows within span can reach, once it is
// known that there is a row within occupied.
func (r Reach) Narrow(reached, span, occupied scan.Window) scan.Window {
	switch {
	case !r.Nearest || occupied.Start > occupied.End:
	case occupied.End <= span.Start:
		reached.Start = max(reached.Start, occupied.Start)
	case occupied.Start > span.End:
		reached.End = min(reached.End, occupied.End)
	}
	return reached
}
