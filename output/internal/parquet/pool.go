package parquet

import (
	"math/bits"
	"sync"
)

// minPooled is the capacity below which a buffer is left to the garbage collector.
const minPooled = 4 << 10

// pools holds spare buffers by capacity, in four steps to each power of two, so that a
// column holds little more than it has been given.
var pools [4 * bits.UintSize]sync.Pool

// sizeClass returns the pool for at least n bytes, and the capacity of its buffers.
func sizeClass(n int) (pool *sync.Pool, capacity int) {
	shift := bits.Len(uint(n-1)) - 3
	steps := (n-1)>>shift + 1
	return &pools[4*shift+steps-5], steps << shift
}

// newBuffer returns an empty buffer with room for n bytes, which are not zeroed.
func newBuffer(n int) []byte {
	if n < minPooled {
		return make([]byte, 0, n)
	}
	pool, capacity := sizeClass(n)
	if spare, ok := pool.Get().(*[]byte); ok {
		return (*spare)[:0]
	}
	return make([]byte, 0, capacity)
}

func recycle(buf []byte) {
	if cap(buf) < minPooled {
		return
	}
	if pool, capacity := sizeClass(cap(buf)); capacity == cap(buf) {
		spare := buf // only a buffer that is kept escapes
		pool.Put(&spare)
	}
}

// extend lengthens a buffer by n bytes, and returns them for the caller to fill.
func extend(buf *[]byte, n int) []byte {
	old := *buf
	if len(old)+n > cap(old) {
		*buf = append(newBuffer(max(len(old)+n, 2*len(old), 16)), old...)
		recycle(old)
	}
	*buf = (*buf)[:len(old)+n]
	return (*buf)[len(old):]
}
