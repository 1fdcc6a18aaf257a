package sdk

import (
	"context"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/wire"
)

// CanResume declares that the decoder honours [Config.Growing], and that its files
// implement [Resumer].
const CanResume Capability = "resume"

// A Resumer is a [File] that can be read while it is written. Opened with
// [Config.Growing], it stands for the rows from [Config.From] up to the source's last
// whole record, and reads little more than their bytes.
//
// Rows keep the numbers that they have in the finished file. [Topic.Rows] is always set,
// and counts the rows before From too; the host does not ask for those. An unfinished end
// is neither an error nor a warning, and a file that is too short to tell has no topics.
type Resumer interface {
	// Position returns where the rows end. It is called after Topics.
	Position(ctx context.Context) (Position, error)
}

// A Position says how far a growing file has been read.
type Position struct {
	// State is all that a new process needs to go on from here: definitions, counts and
	// guesses. The host stores it, so it should be small and start with a version. It may
	// be empty while nothing has been consumed.
	State []byte
	// Offset is the number of bytes that have been consumed.
	Offset int64
	// Closed is set if the file has its final footer or index. It is not opened
	// again, and so needs no State.
	Closed bool
	// Witness names a few short ranges before Offset that the writer will never change, and
	// that another recording would not share. By them the host tells this file from one
	// that has taken its place.
	Witness []scan.Range
}

func positionMessage(ctx context.Context, f Resumer) (*wire.Position, error) {
	p, err := f.Position(ctx)
	return &wire.Position{State: p.State, Offset: p.Offset, Closed: p.Closed, Witness: wire.NewRanges(p.Witness)}, err
}
