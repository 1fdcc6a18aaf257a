package jsonl

import (
	"context"
	"fmt"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const indexVersion = 1

// An index is what the survey has found. Without its blocks, runs and damage, it is the
// position of a growing file.
type index struct {
	// Size is the file's. Offset is where the surveyed lines end, and Lines counts them.
	Size, Offset, Lines int64
	Blocks              []block
	Topics              []*topicIndex
	Damage              damage
	// Cut says how the file's end shows that it is cut short, if it does.
	Cut string
}

// A block is whole lines. Line is the number of the first.
type block struct {
	Offset, Size, Line int64
	Damaged            bool
}

type topicIndex struct {
	// Name is empty for the lines that name no topic, since a file can be renamed.
	Name string
	Rows uint64
	// Survey is a stored json.Survey.
	Survey []byte
	Runs   []run
}

// A run is the rows that one topic has in one block.
type run struct {
	Block  int
	Rows   scan.Range
	Bounds []bound
}

type bound struct {
	Column   string
	Min, Max float64
}

// damage counts the lines that are left out, and describes the first.
type damage struct {
	Count, Line, Offset int64
	Cause               string
}

func (x *index) warnings() (warnings []*fault.Error) {
	if d := x.Damage; d.Count > 0 {
		outcome := "it is left out"
		if d.Count > 1 {
			outcome = fmt.Sprintf("it is the first of %d damaged lines, which are left out", d.Count)
		}
		warnings = append(warnings, fault.New(fault.CorruptFile, "line %d is %s; %s", d.Line, d.Cause, outcome).AtOffset(d.Offset))
	}
	if x.Cut != "" {
		warnings = append(warnings, fault.New(fault.TruncatedFile, "%s", x.Cut))
	}
	return warnings
}

// findIndex takes the kept index, or surveys the lines after the position, if there is one.
func (f *file) findIndex(ctx context.Context, config sdk.Config) error {
	if f.growing {
		if err := sdk.UnmarshalState(indexVersion, config.From, &f.index); err != nil {
			return err
		}
		return f.survey(ctx)
	}
	if len(config.Index) > 0 && sdk.UnmarshalState(indexVersion, config.Index, &f.index) == nil && f.index.fits(f.src.Size()) {
		return nil
	}
	f.index = index{}
	if err := f.survey(ctx); err != nil {
		return err
	}
	return f.checkHasRows()
}

func (x *index) fits(size int64) bool {
	isOutside := func(b block) bool { return b.Offset < 0 || b.Size < 0 || b.Size > size-b.Offset }
	hasStrayRun := func(t *topicIndex) bool {
		return slices.ContainsFunc(t.Runs, func(r run) bool { return r.Block < 0 || r.Block >= len(x.Blocks) })
	}
	return x.Size == size && len(x.Topics) > 0 && !slices.ContainsFunc(x.Blocks, isOutside) && !slices.ContainsFunc(x.Topics, hasStrayRun)
}

func (f *file) Index(context.Context) ([]byte, error) {
	if f.growing {
		return nil, nil
	}
	return sdk.MarshalState(indexVersion, f.index)
}

func (f *file) Position(context.Context) (p sdk.Position, err error) {
	const witnessBytes = 256
	if p.Offset = f.index.Offset; p.Offset == 0 {
		return p, nil
	}
	end := uint64(p.Offset)
	p.Witness = []scan.Range{{End: min(end, 4*witnessBytes)}, {Start: end - min(end, witnessBytes), End: end}}
	state := index{Offset: f.index.Offset, Lines: f.index.Lines}
	for _, t := range f.index.Topics {
		state.Topics = append(state.Topics, &topicIndex{Name: t.Name, Rows: t.Rows, Survey: t.Survey})
	}
	p.State, err = sdk.MarshalState(indexVersion, state)
	return p, err
}
