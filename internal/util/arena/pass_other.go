//go:build !linux

package arena

import (
	"errors"
	"net"
	"os"
)

// Pass fails, since this system has no arenas.
func (*Arena) Pass(*net.UnixConn, int) error { return errors.ErrUnsupported }

// Receive fails, since this system has no arenas.
func Receive(*net.UnixConn) (*os.File, int64, error) { return nil, 0, errors.ErrUnsupported }
