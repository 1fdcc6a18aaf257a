package mcap_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/registry"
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

var bundled registry.Bundled

func TestMain(m *testing.M) {
	bundled = registry.Bundle(mcap.New())
	m.Run()
}

type rowCounter struct{ rows int }

func (c *rowCounter) Write(b scan.Batch) error {
	c.rows += b.Len()
	b.Release()
	return nil
}

func (*rowCounter) Warn(warning *fault.Error) error { return warning }
func (*rowCounter) Credit() int64                   { return 0 }

type countingReader struct {
	io.ReadSeeker
	bytes *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.ReadSeeker.Read(p)
	r.bytes.Add(int64(n))
	return n, err
}

func TestAPluginReadsSparselyFromADiskAndFromAServer(t *testing.T) {
	const chunks = 8
	image := logtest.Blob{Channel: 3, LogTime: 2, Fields: make([]byte, 2<<20)}
	data := writeBlobs(slices.Repeat([][]logtest.Blob{{{Channel: 2, LogTime: 1, Fields: pack(u32(5), u32(0), u32(6))}, image}}, chunks))
	path := filepath.Join(t.TempDir(), "robot.mcap")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	var served atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "robot.mcap", time.Unix(1e9, 0), countingReader{bytes.NewReader(data), &served})
	}))
	defer server.Close()
	r, err := registry.New(registry.Config{Bundled: bundled})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	for _, uri := range []string{path, server.URL + "/robot.mcap"} {
		d, err := r.Open(t.Context(), core.OpenRequest{URI: uri, Format: "mcap", Topic: "/c", Options: map[string]string{"verify": "false"}})
		if err != nil {
			t.Fatal(err)
		}
		var out rowCounter
		if err := errors.Join(d.Read(t.Context(), core.ReadRequest{}, &out), d.Close()); err != nil || out.rows != chunks {
			t.Errorf("%s: got %d rows and %v", uri, out.rows, err)
		}
		if read := max(r.BytesRead(), served.Load()); read > int64(len(data)/10) {
			t.Errorf("%s: %d of %d bytes were read", uri, read, len(data))
		}
	}
}
