package mcapwrite

import (
	"bytes"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/unspool/unspool/core/fault"
)

// A Compression is a way to store chunks.
type Compression string

// The compressions.
const (
	None Compression = "none"
	Zstd Compression = "zstd"
	LZ4  Compression = "lz4"
)

// ParseCompression returns the compression with a name, in any letter case.
func ParseCompression(name string) (Compression, error) {
	if c := Compression(strings.ToLower(name)); c == None || c == Zstd || c == LZ4 {
		return c, nil
	}
	return "", fault.New(fault.InvalidRequest, "unknown compression %q; choose zstd, lz4 or none", name)
}

// A compressor keeps its tables from one chunk to the next.
type compressor struct {
	zstd *zstd.Encoder
	lz4  *lz4.Writer
}

// compress appends one frame to dst. Frames need no checksum, since the chunk has one.
func (c *compressor) compress(how Compression, dst, src []byte) (_ []byte, err error) {
	if how == Zstd {
		if c.zstd == nil {
			c.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
				zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
			if err != nil {
				return nil, err
			}
		}
		return c.zstd.EncodeAll(src, dst), nil
	}
	if c.lz4 == nil {
		c.lz4 = lz4.NewWriter(nil)
		if err := c.lz4.Apply(lz4.BlockSizeOption(lz4.Block256Kb), lz4.ChecksumOption(false)); err != nil {
			return nil, err
		}
	}
	out := bytes.NewBuffer(dst)
	c.lz4.Reset(out)
	if _, err := c.lz4.Write(src); err != nil {
		return nil, err
	}
	err = c.lz4.Close()
	return out.Bytes(), err
}
