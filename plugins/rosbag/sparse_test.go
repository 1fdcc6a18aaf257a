package rosbag_test

import (
	"testing"

	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/plugins/rosbag"
)

func TestSparseReadsGiveTheSameRows(t *testing.T) {
	write := func(chunks [][]logtest.Blob) []byte {
		b := newBuilder().named("/c", 2, "test/Blob", logtest.BlobDefinition).named("/d", 3, "test/Blob", logtest.BlobDefinition)
		for _, blobs := range chunks {
			var messages []message
			for _, blob := range blobs {
				messages = append(messages, message{uint32(blob.Channel), blob.LogTime, blob.Fields})
			}
			b.chunk(messages...)
		}
		return b.close()
	}
	logtest.CheckSparseReads(t, logtest.BlobFormat{Decoder: rosbag.New(), Write: write, IndexHeadBytes: 55, EntryBytes: 12})
}
