//go:build unix

package sync

import "syscall"

func descriptorLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return ampleDescriptors
	}
	return int(min(limit.Cur, ampleDescriptors))
}
