//go:build !linux

package atomicfile

import "os"

func startWriteBack(*os.File, int64, int64) {}
