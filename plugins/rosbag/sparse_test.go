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
			listedAs := map[int]uint32{}
			for i, blob := range blobs {
				listedAs[i] = uint32(blob.ListedAs)
				messages = append(messages, message{uint32(blob.Channel), blob.LogTime, blob.Fields})
			}
			b.mislisted(listedAs, messages...)
		}
		return b.close()
	}
	format := logtest.BlobFormat{Decoder: rosbag.New(), Write: write, IndexHeadBytes: 55, EntryBytes: 12}
	logtest.CheckSparseReads(t, format)
	logtest.CheckUnlistedMessages(t, format)
}
