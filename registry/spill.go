package registry

import (
	"context"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/util/scratch"
)

// NewSpillFile makes a registry the default [core.SpillStore] of the reads that it opens. The
// file is in the folder for temporary files, and goes when it is closed or the process ends.
func (*Registry) NewSpillFile(context.Context) (core.SpillFile, error) {
	file, err := scratch.Create()
	if err != nil {
		return nil, err
	}
	return file, nil
}
