package wire

import (
	"encoding/binary"
	"os"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/unspool/unspool/internal/util/arena"
)

// ArenaVariable names the file descriptor, if there is one, of the arena that a plugin shares with its host.
const ArenaVariable = "UNSPOOL_ARENA_FD"

// JoinArena makes this plugin build its columns in the host's arena, if it has inherited one.
func JoinArena() {
	if fd, err := strconv.Atoi(os.Getenv(ArenaVariable)); err == nil {
		heap, _ := arena.Open(fd) // Without one, batches go through the socket.
		arena.Columns.Store(heap)
	}
}

const (
	// A smaller body is cheaper to send than to lend.
	worthLending = 32 << 10
	// These stand in for the socket's buffer: a writer waits while the host has more to take.
	aheadBytes, aheadBatches = 2 << 20, 1
)

// A Lender lends the host the batches of one data connection. One goroutine writes with it.
type Lender struct {
	heap    *arena.Heap
	offered []*arena.Loan
	heard   chan struct{}
	gone    <-chan struct{}
}

// NewLender returns a lender for a connection whose end closes gone. It lends nothing
// unless [JoinArena] has found an arena.
func NewLender(gone <-chan struct{}) *Lender {
	return &Lender{heap: arena.Columns.Load(), heard: make(chan struct{}, 1), gone: gone}
}

// Heard reports a message from the host, which sends one for each loan that it takes.
// Any goroutine may call it.
func (l *Lender) Heard() {
	select {
	case l.heard <- struct{}{}:
	default:
	}
}

// Close waits until the host has taken every batch or has left, and withdraws the rest.
func (l *Lender) Close() {
	if l.heap != nil {
		l.await(0)
		l.heap.Withdraw(l.offered)
	}
}

// await returns when the host has at most that many bytes and aheadBatches left to take, or has left.
func (l *Lender) await(maxBytes int) {
	for {
		l.offered = slices.DeleteFunc(l.offered, func(loan *arena.Loan) bool { return !loan.Offered() })
		waiting := 0
		for _, loan := range l.offered {
			waiting += loan.Bytes
		}
		if waiting <= maxBytes && len(l.offered) <= aheadBatches {
			return
		}
		select {
		case <-l.heard:
		case <-l.gone:
			return
		}
	}
}

// lend returns a record batch as a message with no body, whose buffers are in the arena. The
// ticket is 0 if the payload has to go through the socket.
func (l *Lender) lend(p ipc.Payload) (message []byte, ticket uint64) {
	if l == nil || l.heap == nil {
		return nil, 0
	}
	var body bodyParts
	if p.SerializeBody(&body) != nil || body.size < worthLending {
		return nil, 0
	}
	meta := p.Meta()
	defer meta.Release()
	const prefix = 8
	message = make([]byte, prefix+(meta.Len()+7)&^7)
	binary.LittleEndian.PutUint32(message, 0xffffffff)
	binary.LittleEndian.PutUint32(message[4:], uint32(len(message)-prefix))
	metadata := message[prefix:]
	copy(metadata, meta.Bytes())

	root := table{flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}}
	if ipc.MessageType(root.GetByteSlot(messageType, 0)) != ipc.MessageRecordBatch {
		return nil, 0
	}
	first, n := (&checker{entries: len(metadata)}).vector(root.child(messageHeader), batchBuffers)
	// Each entry is an offset and a length.
	entries, buffers := metadata[first:], make([][]byte, n)
	for i := range buffers {
		offset, length := binary.LittleEndian.Uint64(entries[16*i:]), binary.LittleEndian.Uint64(entries[16*i+8:])
		if at, found := slices.BinarySearch(body.starts, offset); found && length <= uint64(len(body.parts[at])) {
			buffers[i] = body.parts[at][:length:length]
		} else if length > 0 {
			return nil, 0
		}
	}
	loan := l.heap.Lend(buffers)
	if loan == nil {
		return nil, 0
	}
	for i, offset := range loan.Offsets {
		binary.LittleEndian.PutUint64(entries[16*i:], uint64(offset))
	}
	l.offered = append(l.offered, loan)
	return message, loan.Ticket
}

// bodyParts notes the buffers and padding of a body, and where each starts in it.
type bodyParts struct {
	parts  [][]byte
	starts []uint64
	size   uint64
}

func (b *bodyParts) Write(part []byte) (int, error) {
	b.parts, b.starts = append(b.parts, part), append(b.starts, b.size)
	b.size += uint64(len(part))
	return len(part), nil
}
