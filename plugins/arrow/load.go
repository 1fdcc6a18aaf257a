package arrow

import (
	"errors"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/zstd"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/lz4frame"
	"github.com/unspool/unspool/sdk"
)

// A message up to this size is read in one piece, whichever columns are wanted.
const smallMessage = 256 << 10

// The members of CompressionType in Message.fbs.
const (
	uncompressed = iota - 1
	lz4Codec
	zstdCodec
)

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

// A loader makes arrays of one message, in the order of the schema. They are valid until
// free is called, and need no release. Its methods panic on malformed metadata.
type loader struct {
	*file
	message      message
	metadata     table
	dictionaries map[int64]arrow.ArrayData
	// body is nil if each buffer is read alone.
	body  []byte
	codec int
	// nodes, buffers and variadicCounts are what is left of the message's vectors.
	nodes, buffers, variadicCounts []byte

	pooled [][]byte
	// loaded is the size of the buffers so far, once they are decompressed.
	loaded int64
}

func (l *loader) start(wantsAll bool) error {
	m := l.message
	isWhole := m.bodySize <= smallMessage || wantsAll && m.bodySize <= 16*smallMessage
	end := m.bodyAt
	if isWhole {
		end = m.end()
	}
	data, err := l.read(m.offset, end-m.offset)
	if err != nil {
		return err
	}
	if l.metadata = rootOf(data[m.metadataAt-m.offset : m.bodyAt-m.offset]); isWhole {
		l.body = data[m.bodyAt-m.offset:]
	}
	batch := l.metadata.child(messageHeader)
	if m.kind == ipc.MessageDictionaryBatch {
		batch = batch.child(dictionaryData)
	}
	l.nodes, l.buffers, l.variadicCounts = batch.vector(batchNodes, 16), batch.vector(batchBuffers, 16), batch.vector(batchVariadicCounts, 8)
	if l.codec = uncompressed; batch.has(batchCompression) {
		l.codec = int(batch.child(batchCompression).byte(compressionCodec))
	}
	return nil
}

func (l *loader) alloc(n int64) []byte {
	data := column.Alloc(int(n))
	l.pooled = append(l.pooled, data)
	return data[:n:n]
}

func (l *loader) read(offset, n int64) ([]byte, error) {
	data := l.alloc(n)
	return data, sdk.ReadFull(l.src, data, offset)
}

func (l *loader) free() {
	for _, data := range l.pooled {
		column.Free(data)
	}
}

// countBuffers returns how many the message has for the next array.
func (l *loader) countBuffers(t arrow.DataType) int {
	switch t := t.(type) {
	case *arrow.NullType, *arrow.RunEndEncodedType:
		return 0
	case arrow.UnionType:
		if l.metadata.version() < ipc.MetadataV5 {
			return len(t.Layout().Buffers) + 1
		}
	case arrow.BinaryViewDataType:
		n := next(&l.variadicCounts)
		if n < 0 || n > int64(len(l.buffers)/16) {
			panic("a view column claims more buffers than there are")
		}
		return 2 + int(n)
	}
	return len(t.Layout().Buffers)
}

func (l *loader) skip(n *node) {
	l.nodes, l.buffers = l.nodes[16:], l.buffers[16*l.countBuffers(n.storage):]
	for _, child := range n.children {
		l.skip(child)
	}
}

// array loads and validates the next column.
func (l *loader) array(n *node) (arrow.Array, error) {
	data, err := l.data(n)
	if err != nil {
		return nil, err
	}
	values := array.MakeFromData(data)
	if err := array.ValidateFull(values); err != nil {
		return nil, fmt.Errorf("the column %q is invalid: %.200q", n.name, err.Error())
	}
	return values, nil
}

func (l *loader) data(n *node) (_ arrow.ArrayData, err error) {
	length, nulls := next(&l.nodes), next(&l.nodes)
	if length < 0 || nulls < 0 || nulls > length {
		return nil, fmt.Errorf("%q claims %d values, of which %d are null", n.name, length, nulls)
	} else if length > l.expansionLimit() {
		return nil, l.tooExpanded()
	}
	count := l.countBuffers(n.storage)
	buffers := make([]*memory.Buffer, max(count, 1))
	for i := range count {
		if offset, size := next(&l.buffers), next(&l.buffers); i > 0 || nulls > 0 {
			if buffers[i], err = l.buffer(offset, size); err != nil {
				return nil, err
			}
		}
	}
	children := make([]arrow.ArrayData, len(n.children))
	for i, child := range n.children {
		if children[i], err = l.data(child); err != nil {
			return nil, err
		}
	}
	if n.storage.ID() == arrow.NULL {
		nulls = length
	}
	data := array.NewData(n.dataType, int(length), buffers, children, int(nulls), 0)
	if t, ok := n.storage.(*arrow.DictionaryType); ok {
		values := l.dictionaries[n.dictionary]
		if values == nil { // Nulls need none.
			values = array.MakeArrayOfNull(memory.DefaultAllocator, t.ValueType, 0).Data()
		}
		data.SetDictionary(values)
	}
	return data, nil
}

func (l *loader) buffer(offset, size int64) (_ *memory.Buffer, err error) {
	if offset < 0 || size < 0 || size > l.message.bodySize-offset {
		return nil, errors.New("a buffer lies outside its message")
	}
	if err := l.reserve(size); err != nil {
		return nil, err
	}
	var data []byte
	if l.body != nil && (offset%8 == 0 || l.codec != uncompressed) {
		data = l.body[offset:][:size:size]
	} else if data, err = l.read(l.message.bodyAt+offset, size); err != nil {
		return nil, err
	}
	if l.codec != uncompressed && size > 0 {
		data, err = l.decompress(data)
	}
	return memory.NewBufferBytes(data), err
}

func (l *loader) decompress(stored []byte) ([]byte, error) {
	// No codec does better than these, so a larger claim is damage and gets no memory.
	maxRatio := map[int]int64{lz4Codec: 255, zstdCodec: 1 << 15}[l.codec]
	size := next(&stored)
	switch {
	case size == -1: // The writer left it uncompressed.
		return stored, nil
	case size == 0:
		return nil, nil
	case maxRatio == 0:
		return nil, fmt.Errorf("its compression, number %d, is unknown", l.codec)
	case size < 0 || size/maxRatio > int64(len(stored)):
		return nil, fmt.Errorf("a buffer of %d bytes claims to hold %d", len(stored), size)
	}
	if err := l.reserve(size); err != nil {
		return nil, err
	}
	data := l.alloc(size)
	n, err := decode(l.codec, data, stored)
	if err == nil && n != len(data) {
		err = fmt.Errorf("a buffer holds %d bytes, and claims %d", n, size)
	}
	return data, err
}

func decode(codec int, dst, src []byte) (int, error) {
	if codec == lz4Codec {
		return lz4frame.Decode(dst, src)
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	decoded, err := decoder.DecodeAll(src, dst[:0])
	return len(decoded), err
}

func (l *loader) expansionLimit() int64 { return l.limits.Expanded(l.message.end() - l.message.offset) }

func (l *loader) reserve(size int64) error {
	switch l.loaded += size; {
	case l.loaded > l.limits.ChunkBytes:
		return fault.New(fault.LimitExceeded, "the columns of a batch take more than %d bytes; select fewer, or raise --max-chunk-size", l.limits.ChunkBytes)
	case l.loaded > l.expansionLimit():
		return l.tooExpanded()
	}
	return nil
}
