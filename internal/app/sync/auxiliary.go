package sync

import (
	"context"
	"errors"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/sidefile"
)

// givesWay reports whether the listed files of a format are passed over, as auxiliary.
func (c *converter) givesWay(ctx context.Context, format string) bool {
	return c.recipes[format].isAuxiliary && c.hasPrimary(ctx, false)
}

// excuseGuest makes warnings of the failures of a log that merely lies among other formats, and
// returns what is left. The next sync tries the log again.
func (c *converter) excuseGuest(ctx context.Context, j *job, failures []error) []error {
	isOurs := func(err error) bool { return errors.Is(err, fault.OutputError) }
	format, err := c.formatOf(ctx, j.File)
	if err != nil || ctx.Err() != nil || !j.Listed || !c.recipes[format].mayBeGuest || slices.ContainsFunc(failures, isOurs) || !c.hasPrimary(ctx, true) {
		return failures
	}
	cause := fault.From(failures[0], fault.CorruptFile)
	cause.Message += "; it lies beside files of another format, so the sync goes on"
	c.Catalog.OnWarning(cause.InFile(j.Name))
	j.isExcused = true
	return nil
}

// hasPrimary reports whether any source is neither auxiliary nor unrelated, and perhaps no guest either.
func (c *converter) hasPrimary(ctx context.Context, noGuest bool) bool {
	found, _ := c.primary.Get(noGuest, func() (bool, error) {
		ctx := sidefile.Trace(ctx, new(sidefile.Siblings)) // What other files ask for is not this job's.
		return slices.ContainsFunc(c.surveyed, func(j *job) bool {
			format, err := c.formatOf(ctx, j.File)
			if r := c.recipes[format]; err != nil || r.isAuxiliary || noGuest && j.Listed && r.mayBeGuest {
				return false
			}
			format, _, err = c.open(ctx, j)
			return format != "" || err != nil
		}), nil
	})
	return found
}
