package mcap_test

import (
	"bytes"
	"testing"

	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/sdk"
)

func writeBlobs(chunks [][]logtest.Blob) []byte {
	b := newBuilder().channel(2, "/c", "test/msg/Blob", "ros2msg", logtest.BlobDefinition).
		channel(3, "/d", "test/msg/Blob", "ros2msg", logtest.BlobDefinition)
	for _, blobs := range chunks {
		var messages []message
		listedAs := map[int]u16{}
		for i, blob := range blobs {
			listedAs[i] = blob.ListedAs
			messages = append(messages, message{blob.Channel, u64(blob.LogTime), 0, pack([]byte{0, 1, 0, 0}, blob.Fields)})
		}
		b.mislisted(listedAs, messages...)
	}
	return b.close()
}

func TestSparseReadsGiveTheSameRows(t *testing.T) {
	format := logtest.BlobFormat{
		Decoder: mcap.New(), Options: sdk.Options{"verify": "false"}, Write: writeBlobs, IndexHeadBytes: 15, EntryBytes: 16,
	}
	logtest.CheckSparseReads(t, format)
	logtest.CheckUnlistedMessages(t, format)
}

func TestSparseReadsKeepChecksumsUnlessTold(t *testing.T) {
	filler := bytes.Repeat([]byte{7}, 100<<10)
	data := writeBlobs([][]logtest.Blob{{{Channel: 2, LogTime: 1, Fields: pack(u32(5), u32(0), u32(6))}, {Channel: 3, LogTime: 2, Fields: filler}}})
	data[bytes.Index(data, filler)+50<<10]++
	logtest.Open(mcap.New(), data).Read("/c").Want(t, nil, "corrupt-file", "checksum")
	logtest.OpenWith(mcap.New(), logtest.NewSource(data), sdk.Config{Options: sdk.Options{"verify": "false"}}).
		Read("/c").Want(t, []logtest.Row{{LogTime: 1, Value: "5"}}, "")
}
