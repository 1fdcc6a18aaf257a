package textual

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"sync"
)

// base64Pairs has the two characters for each twelve bits.
var base64Pairs = sync.OnceValue(func() *[1 << 12]uint16 {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	var pairs [1 << 12]uint16
	for i := range pairs {
		pairs[i] = uint16(alphabet[i>>6]) | uint16(alphabet[i&63])<<8
	}
	return &pairs
})

// appendBase64 takes six bytes at a step, where the standard encoder takes three.
func appendBase64(dst, src []byte) []byte {
	pairs := base64Pairs()
	dst = slices.Grow(dst, base64.StdEncoding.EncodedLen(len(src)))
	for ; len(src) >= 8; src = src[6:] {
		v := binary.BigEndian.Uint64(src)
		dst = binary.LittleEndian.AppendUint64(dst,
			uint64(pairs[v>>52])|uint64(pairs[v>>40&0xfff])<<16|uint64(pairs[v>>28&0xfff])<<32|uint64(pairs[v>>16&0xfff])<<48)
	}
	return base64.StdEncoding.AppendEncode(dst, src)
}
