//go:build !windows

package cli

import (
	"errors"
	"syscall"
)

// isBrokenPipe takes a reset too, since some shells join commands with sockets.
func isBrokenPipe(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}
