//go:build !linux

package arena

import (
	"errors"
	"os"
)

func create() (*os.File, []byte, error) { return nil, nil, errors.ErrUnsupported }
func open(int) ([]byte, error)          { return nil, errors.ErrUnsupported }
func unmap([]byte)                      {}
func discard([]byte)                    {}
