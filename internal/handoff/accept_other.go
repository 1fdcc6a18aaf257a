//go:build !linux

package handoff

import (
	"errors"
	"os"
)

// Accept returns nil: memory is shared only on Linux.
func Accept() *Arena { return nil }

func makeHugePage(*os.File, int64) error { return errors.ErrUnsupported }
