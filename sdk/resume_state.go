package sdk

import (
	"bytes"
	"encoding/gob"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/unspool/unspool/core/fault"
)

const maxStateBytes = 256 << 20

var zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
})

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxStateBytes), zstd.WithDecoderConcurrency(1))
})

// MarshalState returns a [Position.State]: the version, and then the value's exported
// fields, compressed and with a checksum.
func MarshalState(version byte, value any) ([]byte, error) {
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(value); err != nil {
		return nil, err
	}
	encoder, err := zstdEncoder()
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(plain.Bytes(), []byte{version}), nil
}

// UnmarshalState is the inverse of [MarshalState]. An empty state leaves the value alone.
func UnmarshalState(version byte, state []byte, value any) error {
	if len(state) == 0 {
		return nil
	}
	if state[0] != version {
		return fault.New(fault.InvalidRequest, "its position has version %d, and this decoder knows %d; use the unspool that wrote the checkpoint, or start a new one",
			state[0], version)
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	plain, err := decoder.DecodeAll(state[1:], nil)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(plain)).Decode(value)
	}
	if err != nil {
		return fault.New(fault.InvalidRequest, "its position is damaged (%v); restore the checkpoint, or start a new one", err)
	}
	return nil
}
