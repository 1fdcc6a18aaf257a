package chunked

import (
	"fmt"
	"iter"
	"math"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
)

// A topicChunk is a chunk and the rows that one topic has in it.
type topicChunk struct {
	*container.Chunk
	rows scan.Range
}

// topicChunks yields the chunks that hold messages of these channels, and the broken
// ones that may have.
func topicChunks(chunks []container.Chunk, channels channelSet) iter.Seq[topicChunk] {
	return func(yield func(topicChunk) bool) {
		var rows scan.Range
		for i := range chunks {
			c := &chunks[i]
			rows.Start = rows.End
			for _, count := range c.Counts {
				if _, ok := channels[count.Channel]; ok {
					rows.End += count.Messages
				}
			}
			if p := (topicChunk{c, rows}); p.exists() && !yield(p) {
				return
			}
		}
	}
}

func (p topicChunk) exists() bool { return p.rows.Len() > 0 || p.Damage != nil && p.Counts == nil }

func (p topicChunk) isWanted(req *sdk.Request) bool {
	if p.Form == container.Passed {
		return false
	}
	if p.rows.Len() == 0 {
		return true // What it held is unknown, so it concerns every read.
	}
	if req.Window != nil && req.Clock.Kind != scan.PublishTime && p.LogSpan != nil && !p.LogSpan.Overlaps(*req.Window) {
		return false
	}
	return req.Rows.Overlaps(p.rows)
}

// loss says which rows of a topic the damage to p has cost.
func (p topicChunk) loss(name string, damage error) *fault.Error {
	var warning *fault.Error
	switch p.rows.Len() {
	case 0:
		extent := fmt.Sprint(p.Length)
		if p.Offset == container.Nowhere {
			extent = "some"
		}
		warning = fault.New(fault.CorruptFile, "%s bytes are broken: %v; any rows of %s in them are lost, and rows from %d on are numbered as if there were none",
			extent, damage, name, p.rows.Start)
	case 1:
		warning = fault.New(fault.CorruptFile, "a chunk is broken: %v; row %d of %s is lost", damage, p.rows.Start, name)
	default:
		warning = fault.New(fault.CorruptFile, "a chunk is broken: %v; rows %d to %d of %s are lost",
			damage, p.rows.Start, p.rows.End-1, name)
	}
	return warning.AtOffset(p.Offset).AtRow(p.rows.Start)
}

// A chunkRead is a chunk to load, and the rows that each topic wants from it.
type chunkRead struct {
	*container.Chunk
	selections []selection
}

// A selection is the rows that one topic, given by its index in the read, has in a chunk.
type selection struct {
	topic int
	rows  scan.Range
}

// chunkReads yields the chunks that any of the requests wants, given the topic of each.
func (f *file) chunkReads(topics []*topic, reqs []*sdk.Request) iter.Seq[chunkRead] {
	routes := routesOf(topics)
	return func(yield func(chunkRead) bool) {
		rows := make([]scan.Range, len(topics))
		for i := range f.index.Chunks {
			s := chunkRead{Chunk: &f.index.Chunks[i]}
			for _, count := range s.Counts {
				if to, ok := routes[count.Channel]; ok {
					rows[to.topic].End += count.Messages
				}
			}
			for t, own := range rows {
				if p := (topicChunk{s.Chunk, own}); p.exists() && p.isWanted(reqs[t]) {
					s.selections = append(s.selections, selection{t, own})
				}
				rows[t].Start = own.End
			}
			if s.selections != nil && !yield(s) {
				return
			}
		}
	}
}

// work estimates the cost of reading s, in bytes.
func (s chunkRead) work() int64 { return min(max(s.Length, s.Size), math.MaxInt32) }

func (s chunkRead) rows() (sum uint64) {
	for _, selected := range s.selections {
		sum += selected.rows.Len()
	}
	return sum
}
