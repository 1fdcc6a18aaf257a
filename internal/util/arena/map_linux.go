package arena

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// A read past the end of a file that has shrunk would kill the reader.
const seals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL

func create() (*os.File, []byte, error) {
	fd, err := unix.MemfdCreate("unspool-arena", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(fd), "arena")
	memory, err := sealAndMap(fd)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, memory, nil
}

func sealAndMap(fd int) ([]byte, error) {
	if err := unix.Ftruncate(fd, Size); err != nil {
		return nil, err
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, seals); err != nil {
		return nil, err
	}
	memory, err := unix.Mmap(fd, 0, Size, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	if err := unix.Mprotect(memory[:tableBytes], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		unmap(memory)
		return nil, err
	}
	return memory, nil
}

func open(fd int) ([]byte, error) {
	// A launcher may have passed on the number, and not the descriptor.
	var info unix.Stat_t
	if got, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0); err != nil || got&seals != seals || unix.Fstat(fd, &info) != nil || info.Size != Size {
		return nil, errors.New("the descriptor is not that of an arena")
	}
	unix.CloseOnExec(fd)
	return unix.Mmap(fd, 0, Size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// These fail only for memory that is not a mapping.
func unmap(memory []byte)   { _ = unix.Munmap(memory) }
func discard(memory []byte) { _ = unix.Madvise(memory, unix.MADV_REMOVE) }
