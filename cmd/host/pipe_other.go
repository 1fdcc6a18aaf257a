//go:build !windows

package main

import (
	"errors"
	"syscall"
)

// isBrokenPipe takes a reset too, since some shells join commands with sockets.
func isBrokenPipe(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}
