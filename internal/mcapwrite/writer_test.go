package mcapwrite

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/unspool/unspool/core/fault"
)

var le = binary.LittleEndian

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func contentAt(file []byte, at uint64) []byte { return file[at+9:][:le.Uint64(file[at+1:])] }

// payloads reads a chunk's messages through its message index.
func payloads(t *testing.T, file, chunkIndex []byte) (all [][]byte) {
	t.Helper()
	chunk := contentAt(file, le.Uint64(chunkIndex[16:]))
	name := string(chunk[32:][:le.Uint32(chunk[28:])])
	records := chunk[32+len(name)+8:]
	switch name {
	case "zstd":
		records = must(must(zstd.NewReader(nil)).DecodeAll(records, nil))
	case "lz4":
		records = must(io.ReadAll(lz4.NewReader(bytes.NewReader(records))))
	}
	if uint64(len(records)) != le.Uint64(chunk[16:]) || crc32.ChecksumIEEE(records) != le.Uint32(chunk[24:]) {
		t.Error("a chunk has the wrong size or checksum")
	}
	for entries := contentAt(file, le.Uint64(chunkIndex[38:]))[6:]; len(entries) > 0; entries = entries[16:] {
		all = append(all, contentAt(records, le.Uint64(entries[8:]))[22:])
	}
	return all
}

func TestIndexesLeadToEveryMessage(t *testing.T) {
	for _, how := range []Compression{None, Zstd, LZ4} {
		var out bytes.Buffer
		w := must(NewWriter(&out, Options{Compression: how, ChunkSize: 500}))
		id, random := must(w.AddChannel(Channel{Topic: "/a"})), rand.NewChaCha8([32]byte{})
		var want, got [][]byte
		for i := range 200 {
			data := make([]byte, i+directSize*(i%50/49))
			must(random.Read(data))
			want = append(want, data)
			must(0, w.WriteMessage(Message{ChannelID: id, LogTime: uint64(i), Data: data}))
		}
		must(0, w.WriteAttachment(Attachment{Name: "a", Size: 2, Data: strings.NewReader("hi")}))
		must(0, w.Close())

		file := out.Bytes()
		end := len(file) - len(magic)
		start := le.Uint64(file[end-20:])
		if crc32.ChecksumIEEE(file[:start-13]) != le.Uint32(file[start-4:]) || crc32.ChecksumIEEE(file[start:end-4]) != le.Uint32(file[end-4:]) {
			t.Errorf("%s: the data or the summary has the wrong checksum", how)
		}
		for at := start; file[at] != opFooter; at += 9 + le.Uint64(file[at+1:]) {
			if file[at] == opChunkIndex {
				got = append(got, payloads(t, file, contentAt(file, at))...)
			}
		}
		if !bytes.Equal(bytes.Join(got, []byte{0}), bytes.Join(want, []byte{0})) {
			t.Errorf("%s: the %d messages read differ from the %d written", how, len(got), len(want))
		}
	}
}

func TestShortAttachmentFailsTheFile(t *testing.T) {
	w := must(NewWriter(io.Discard, Options{}))
	err := w.WriteAttachment(Attachment{Name: "a", Size: 3, Data: strings.NewReader("hi")})
	if !errors.Is(err, fault.OutputError) || !errors.Is(w.Close(), err) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkUncompressed(b *testing.B) {
	w := must(NewWriter(io.Discard, Options{}))
	m := Message{ChannelID: must(w.AddChannel(Channel{})), Data: make([]byte, 900<<10)}
	b.SetBytes(int64(len(m.Data)))
	for b.Loop() {
		must(0, w.WriteMessage(m))
	}
}
