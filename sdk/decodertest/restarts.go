package decodertest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// checkRestarts starts a loop at its restart points, which are the starts of its splits. It
// comes before the other ways of reading, which would fail too and name the wrong cause.
func (c *checker) checkRestarts(ctx context.Context) error {
	if !slices.Contains(c.descriptor.Capabilities, wire.RestartCapability) {
		return skip("the decoder has no restart points")
	}
	var outcome error = skip("no topic of the sample has more than one split")
	for _, t := range spread(c.topics, 32) {
		// What is wrong with the splits themselves is for their own rule to report.
		if splits, _ := c.splitsOf(ctx, t, nil); len(splits) > 1 {
			// One worker passes over the file from its top, which a plain read of a large one does not.
			probes := []probe{{how: "in one pass from the top", request: sdk.Request{Workers: 1, LogTime: t.HasLogTime}}}
			for _, split := range spread(splits[1:], 8) {
				probes = append(probes, t.maskProbe(fmt.Sprintf("from the restart point before row %d", split.Rows.Start), split.Rows))
			}
			if outcome = c.compare(ctx, t, probes...); outcome != nil {
				break
			}
		}
	}
	if _, skipped := errors.AsType[skip](outcome); outcome != nil && !skipped {
		return ownBreach(outcome)
	}
	return outcome
}
