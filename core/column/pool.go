package column

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/internal/util/arena"
)

// Buffers come in four sizes per doubling, so at most a fifth of one is unused.
// Those above the largest class are rare, and are left to the collector.
const (
	smallestClass = 256
	largestClass  = 64 << 20
)

var pools [4*26 + 1]sync.Pool

// classOf returns the pool for buffers of at least n bytes, and their size.
func classOf(n int) (pool *sync.Pool, size int) {
	n = max(n, smallestClass) - 1
	shift := bits.Len(uint(n)) - 3
	quarters := n>>shift + 1
	return &pools[4*shift+quarters], quarters << shift
}

// Alloc returns n bytes from the pool that all columns share. They are not
// zeroed. Hand them to [Free] or [Buffer], or leave them to the collector.
func Alloc(n int) []byte {
	if n > largestClass {
		return make([]byte, n)
	}
	pool, size := classOf(n)
	if first, ok := pool.Get().(*byte); ok {
		return unsafe.Slice(first, size)[:n]
	}
	return make([]byte, n, size)
}

// Free returns a buffer from [Alloc], which may have been cut shorter, to the
// pool. Nothing may use it afterwards.
func Free(b []byte) {
	if arena.Columns.Load().Free(b) || cap(b) > largestClass {
		return
	}
	if pool, size := classOf(cap(b)); size == cap(b) {
		pool.Put(unsafe.SliceData(b))
	}
}

// Buffer wraps bytes from [Alloc] for Arrow, which frees them when the last
// reference is released.
func Buffer(b []byte) *memory.Buffer { return memory.NewBufferWithAllocator(b, pooled{}) }

type pooled struct{}

func (pooled) Allocate(n int) []byte { return Alloc(n) }
func (pooled) Free(b []byte)         { Free(b) }

func (pooled) Reallocate(n int, b []byte) []byte {
	if n <= cap(b) {
		return b[:n]
	}
	return move(Alloc(n), b)[:n]
}

// move returns the bytes of from in the larger buffer to, and frees from.
func move(to, from []byte) []byte {
	to = to[:copy(to, from)]
	Free(from)
	return to
}
