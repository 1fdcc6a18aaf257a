package handoff

import (
	"bufio"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Accept returns the arena that this process was offered, or nil. Call it once, before starting
// other processes. The arena lasts as long as the process.
func Accept() *Arena {
	var memory, socket int
	var memoryInode, socketInode uint64
	if _, err := fmt.Sscanf(os.Getenv(Variable), "%d:%d,%d:%d", &memory, &memoryInode, &socket, &socketInode); err != nil {
		return nil
	}
	// A wrapper may pass the variable on without the descriptors, whose numbers then mean other files.
	var m, s unix.Stat_t
	if unix.Fstat(memory, &m) != nil || m.Ino != memoryInode || unix.Fstat(socket, &s) != nil || s.Ino != socketInode {
		return nil
	}
	if seals, err := unix.FcntlInt(uintptr(memory), unix.F_GET_SEALS, 0); err != nil || seals&unix.F_SEAL_SHRINK == 0 {
		return nil
	}
	unix.CloseOnExec(memory)
	unix.CloseOnExec(socket)
	return &Arena{
		memory:   os.NewFile(uintptr(memory), "shared memory"),
		capacity: m.Size,
		replies:  bufio.NewReader(os.NewFile(uintptr(socket), "replies")),
		writer:   bufio.NewWriter(nil),
	}
}

// makeHugePage backs an unused part of the file with one huge page. Most systems give shared
// memory none by themselves, but since Linux 6.1 they grant MADV_COLLAPSE. That needs a page to
// start from, and a mapping at an aligned address.
func makeHugePage(file *os.File, offset int64) error {
	if _, err := file.WriteAt([]byte{0}, offset); err != nil {
		return err
	}
	room, err := unix.Mmap(-1, 0, 2*hugePage, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(room) }()
	page := room[-uintptr(unsafe.Pointer(&room[0]))%hugePage:][:hugePage]
	_, err = unix.MmapPtr(int(file.Fd()), offset, unsafe.Pointer(&page[0]), hugePage, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		return err
	}
	return unix.Madvise(page, unix.MADV_COLLAPSE)
}
