package container

import (
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

const keptIndexVersion = 1

// A keptIndex is the stored form of an [Index].
type keptIndex struct {
	Format   string
	FileSize int64
	Channels []Channel
	// Chunks lack their Damage, which is stored by the chunk's place.
	Chunks   []Chunk
	Damage   map[int]string
	Warnings []*fault.Error
}

// MarshalIndex returns what the host is to keep of a file's index. That is nothing unless
// it took a scan.
func (f File) MarshalIndex(format string, index *Index) ([]byte, error) {
	if !index.scanned {
		return nil, nil
	}
	kept := keptIndex{format, f.Size, index.Channels, slices.Clone(index.Chunks), map[int]string{}, index.Warnings}
	for i := range kept.Chunks {
		if c := &kept.Chunks[i]; c.Damage != nil {
			kept.Damage[i], c.Damage = c.Damage.Error(), nil
		}
	}
	return sdk.MarshalState(keptIndexVersion, kept)
}

// UnmarshalIndex returns nil for data that is empty, damaged or of another file.
func (f File) UnmarshalIndex(format string, data []byte) *Index {
	var kept keptIndex
	if sdk.UnmarshalState(keptIndexVersion, data, &kept) != nil || kept.Format != format || kept.FileSize != f.Size {
		return nil
	}
	for i := range kept.Chunks {
		if cause, isDamaged := kept.Damage[i]; isDamaged {
			kept.Chunks[i].Damage = damage(cause)
		}
	}
	return &Index{Channels: kept.Channels, Chunks: kept.Chunks, Warnings: kept.Warnings, scanned: true}
}
