package handoff

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
)

const (
	hugePage  = 2 << 20
	alignment = 64
	// Smaller bodies cost less to copy than to keep track of.
	minBody = 128 << 10
	// The first bytes of a read go to stdout, so that a small table does not hold a huge page.
	inlineBytes = 4 << 20
	// The host waits while the client has this much to read.
	maxUnreadBytes = 8 << 20
	// Touching small shared pages for the first time costs more than a socket's two copies.
	// They pay only when reused, so there are just enough for a client that keeps nothing.
	maxSmallPageBytes = 32 << 20
	maxReturnsInReply = 64
)

// An Arena is the memory that a client has offered. It is not safe for concurrent use.
type Arena struct {
	memory   *os.File
	capacity int64
	replies  io.Reader // nil once nothing more is to be shared
	writer   *bufio.Writer

	space          space
	backed         int64 // the file has pages up to here
	smallPageBytes int64
	offeredBytes   int64
	unread         []int64 // the sizes of the pieces that await a reply
	unreadBytes    int64
}

// put has fill write size bytes to the arena, and returns their offset. If it reports false,
// the bytes belong on stdout.
func (a *Arena) put(size int64, fill func(io.Writer) error) (offset int64, ok bool) {
	if a.offeredBytes += size; size < minBody || a.offeredBytes <= inlineBytes {
		return 0, false
	}
	for a.replies != nil && a.unreadBytes >= maxUnreadBytes {
		if !a.readReply() {
			a.replies = nil
		}
	}
	if a.replies == nil {
		return 0, false
	}
	offset = a.space.take((size + alignment - 1) &^ (alignment - 1))
	if a.back(offset + size) {
		a.writer.Reset(io.NewOffsetWriter(a.memory, offset))
		ok = fill(a.writer) == nil && a.writer.Flush() == nil
	}
	if !ok {
		a.space.release(offset)
		// Only replies make room.
		if len(a.unread) > 0 && !a.readReply() {
			a.replies = nil
		}
		return 0, false
	}
	a.unread = append(a.unread, size)
	a.unreadBytes += size
	return offset, true
}

// readReply waits until the client has read one more piece, and reports whether it wants more.
func (a *Arena) readReply() bool {
	var count int64
	if binary.Read(a.replies, binary.LittleEndian, &count) != nil || count < 0 || count > maxReturnsInReply {
		return false
	}
	offsets := make([]int64, count)
	if binary.Read(a.replies, binary.LittleEndian, offsets) != nil {
		return false
	}
	for _, offset := range offsets {
		a.space.release(offset)
	}
	a.unreadBytes -= a.unread[0]
	a.unread = a.unread[1:]
	return true
}

// back prepares the file's pages up to end, and reports whether they are worth using.
func (a *Arena) back(end int64) bool {
	if end > a.capacity {
		return false
	}
	for ; a.backed < end; a.backed += hugePage {
		if makeHugePage(a.memory, a.backed) == nil {
			continue
		}
		if a.smallPageBytes >= maxSmallPageBytes {
			return false
		}
		a.smallPageBytes += hugePage
	}
	return true
}
