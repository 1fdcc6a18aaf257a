package logtest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// BlobDefinition is the type of the topics /c and /d, which [CheckSparseReads] reads.
const BlobDefinition = "uint32 first\nuint8[] data\nuint32 last"

// A Blob is a message of /c, on channel 2, or of /d, on channel 3.
type Blob struct {
	Channel uint16
	LogTime int64
	// Fields lack the header of CDR.
	Fields []byte
	// ListedAs, if set, is the channel that all indexes and counts give it. They omit it for [Unlisted].
	ListedAs uint16
}

// Unlisted is for [Blob.ListedAs].
const Unlisted = math.MaxUint16

// A BlobFormat writes logs of blobs in uncompressed chunks.
type BlobFormat struct {
	Decoder sdk.Decoder
	Options sdk.Options
	Write   func(chunks [][]Blob) []byte
	// A channel's message index has IndexHeadBytes, and then EntryBytes for each message.
	IndexHeadBytes, EntryBytes int
}

type pricedSource struct {
	*Source
	cost sdk.ReadCost
}

func (s pricedSource) ReadCost() sdk.ReadCost { return s.cost }

func (s pricedSource) ReadExactAt(p []byte, offset int64) (int, error) { return s.ReadAt(p, offset) }

// CheckSparseReads checks that reading messages gives what reading chunks does, from sound files
// and from those with damaged or lying indexes, and that it reads far less.
func CheckSparseReads(t *testing.T, format BlobFormat) {
	t.Helper()
	var sparseBytes, wholeBytes int64
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 16))
		chunks := randomBlobs(random)
		data := format.Write(chunks)
		isSound := seed%4 == 0
		if !isSound {
			format.spoil(random, data, Open(format.Decoder, data).Splits(t, "/c"), chunks)
		}
		field := []string{"first", "data", "last"}[random.IntN(3)]
		req := sdk.Request{Topic: "/c", Fields: fieldpath.Select(fieldpath.Path{field}), Workers: 1 + random.IntN(3)}
		want, whole := format.read(data, req, sdk.ReadCost{GapBytes: math.MaxInt32, InFlight: 1})
		got, sparse := format.read(data, req, sdk.ReadCost{GapBytes: 1 << random.IntN(10), InFlight: 1 << random.IntN(6)})
		if !slices.Equal(got.Rows, want.Rows) || fmt.Sprint(got.Warnings, got.Err) != fmt.Sprint(want.Warnings, want.Err) {
			t.Fatalf("seed %d: %d rows, %v, %v; from whole chunks %d rows, %v, %v",
				seed, len(got.Rows), got.Warnings, got.Err, len(want.Rows), want.Warnings, want.Err)
		}
		if isSound && (len(got.Rows) == 0 || got.Kinds() != "") {
			t.Fatalf("seed %d: a sound file gives %d rows and %q", seed, len(got.Rows), got.Kinds())
		}
		if isSound && field != "data" {
			sparseBytes, wholeBytes = sparseBytes+sparse, wholeBytes+whole
		}
	}
	if sparseBytes > wholeBytes/5 {
		t.Errorf("sparse reads took %d bytes, and whole chunks %d", sparseBytes, wholeBytes)
	}
}

// CheckUnlistedMessages checks that a sparse read notices, as one of whole chunks does, a message
// that all the indexes omit or give to another topic, wherever it lies among large ones.
func CheckUnlistedMessages(t *testing.T, format BlobFormat) {
	t.Helper()
	blob := func(channel uint16, size int) Blob {
		return Blob{Channel: channel, LogTime: 1, Fields: slices.Concat(make([]byte, 4), binary.LittleEndian.AppendUint32(nil, uint32(size)), make([]byte, size+4))}
	}
	const large = 600 << 10
	listed := []Blob{blob(3, large), blob(2, 0), blob(3, 0), blob(3, large), blob(3, large), blob(2, 0), blob(3, large)}
	req, disk := sdk.Request{Topic: "/c", Workers: 1}, sdk.ReadCost{GapBytes: 4 << 10, InFlight: 1}
	if got, read := format.read(format.Write([][]Blob{listed}), req, disk); len(got.Rows) != 2 || got.Kinds() != "" || read > large/50 {
		t.Fatalf("a sound file gives %d rows and %q from %d bytes", len(got.Rows), got.Kinds(), read)
	}
	for _, listedAs := range []uint16{Unlisted, 3} {
		for at := range len(listed) + 1 {
			hidden := blob(2, 0)
			hidden.ListedAs = listedAs
			got, _ := format.read(format.Write([][]Blob{slices.Insert(slices.Clone(listed), at, hidden)}), req, disk)
			if !strings.Contains(fmt.Sprint(got.Warnings), "it holds 3 messages of /c where the index says 2") {
				t.Errorf("a message in place %d, listed as %d: got %d rows and %v", at, listedAs, len(got.Rows), got.Warnings)
			}
		}
	}
}

// read also returns how many bytes it took, once the file was open.
func (f BlobFormat) read(data []byte, req sdk.Request, cost sdk.ReadCost) (*Result, int64) {
	src := pricedSource{NewSource(data), cost}
	log := OpenWith(f.Decoder, src, sdk.Config{Options: f.Options})
	src.Bytes.Store(0)
	return log.ReadWith(req), src.Bytes.Load()
}

func randomBlobs(random *rand.Rand) [][]Blob {
	le, time := binary.LittleEndian, int64(1)
	chunks := make([][]Blob, 2+random.IntN(4))
	for i := range chunks {
		for k := range 3 + random.IntN(10) {
			blob := Blob{Channel: 2, LogTime: time}
			if k > 0 {
				blob.Channel += uint16(random.IntN(2))
			}
			size := 4 * random.IntN([]int{4, 500, 6000}[random.IntN(3)])
			blob.Fields = le.AppendUint32(le.AppendUint32(nil, random.Uint32()), uint32(size))
			blob.Fields = le.AppendUint32(append(blob.Fields, bytes.Repeat([]byte{byte(random.Uint32())}, size)...), random.Uint32())
			chunks[i], time = append(chunks[i], blob), time+random.Int64N(2)
		}
	}
	return chunks
}

// spoil changes one chunk's message indexes, its head, or the array length of its first message.
func (f BlobFormat) spoil(random *rand.Rand, data []byte, splits []scan.Split, chunks [][]Blob) {
	i := random.IntN(len(splits) - 1)
	chunk := data[splits[i].Bytes[0].Start:splits[i+1].Bytes[0].Start]
	indexBytes := f.IndexHeadBytes + f.EntryBytes*len(chunks[i])
	if slices.ContainsFunc(chunks[i], func(b Blob) bool { return b.Channel == 3 }) {
		indexBytes += f.IndexHeadBytes
	}
	indexes := chunk[len(chunk)-indexBytes:]
	var entries [][]byte
	at := 0
	for _, channel := range []uint16{2, 3} {
		at += f.IndexHeadBytes
		for _, blob := range chunks[i] {
			if blob.Channel == channel {
				entries, at = append(entries, indexes[at:][:f.EntryBytes]), at+f.EntryBytes
			}
		}
	}
	entry := func() []byte { return entries[random.IntN(len(entries))] }
	const timeBytes = 8
	switch random.IntN(7) {
	case 0:
		indexes[random.IntN(len(indexes))] ^= 1 << random.IntN(8)
	case 1:
		clear(indexes[random.IntN(len(indexes)):])
	case 2:
		copy(entry(), entry())
	case 3:
		entry()[timeBytes+random.IntN(2)] += byte(1 + random.IntN(255))
	case 4: // Two messages, perhaps of two topics, change places.
		a, b := entry(), entry()
		for k := range a {
			a[k], b[k] = b[k], a[k]
		}
	case 5:
		chunk[random.IntN(49)] ^= 1 << random.IntN(8)
	case 6:
		chunk[bytes.Index(chunk, chunks[i][0].Fields)+4+random.IntN(2)] ^= 1 << random.IntN(8)
	}
}
