package mcap_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/sdk"
)

func TestCutAtEveryByte(t *testing.T) {
	for _, name := range []string{"zstd", "lz4", "none", "unchunked"} {
		t.Run(name, func(t *testing.T) {
			data := logtest.Fixture(t, name+".mcap")
			counts := logtest.CheckCuts(t, decoder, data, len(magic))
			if name == "lz4" && len(slices.Compact(slices.Clone(counts))) < 16 {
				t.Errorf("a cut block gives too little: %v", slices.Compact(counts))
			}
			if name == "zstd" || name == "lz4" {
				return
			}
			for i, row := range logtest.Rows("/a") {
				record := message{1, u64(row.LogTime), u64(5000 - i), cdr(i)}.record()
				if end := bytes.Index(data, record) + len(record); counts[end-1] != i || counts[end] != i+1 {
					t.Errorf("row %d does not appear with its last byte", i)
				}
			}
		})
	}
}

func TestFlipInEveryByte(t *testing.T) {
	for _, name := range []string{"zstd", "lz4", "none"} {
		logtest.CheckFlips(t, decoder, logtest.Fixture(t, name+".mcap"), 0)
	}
}

// A writer that streams a chunk fills in its sizes last.
func TestUnfinishedChunk(t *testing.T) {
	messages, rows := counting(upTo(6)...)
	var records []byte
	for _, m := range messages[2:] {
		records = append(records, m.record()...)
	}
	frame := zstdFrame(records, len(records)/4)
	for compression, content := range map[string][]byte{"": records[:len(records)-1], "zstd": frame[:len(frame)-12]} {
		for _, size := range []u64{0, 1<<64 - 1} {
			data := pack(newBuilder().chunk(messages[:2]...).data, byte(0x06), size, u64(0), u64(0), size, u32(0), compression, size, content)
			open(data).Read("/a").Want(t, rows[:5], "truncated-file")
		}
	}
}

func TestZerosAfterAPowerLoss(t *testing.T) {
	messages, rows := counting(upTo(6)...)
	whole := newBuilder().chunk(messages[:3]...).data
	got := open(pack(whole, make([]byte, 5000))).Read("/a")
	if got.Want(t, rows[:3], "truncated-file"); !t.Failed() && *got.Warnings[0].Offset != int64(len(whole)) {
		t.Errorf("the records end at %d: %v", len(whole), got.Warnings[0])
	}
	data := newBuilder().chunks(3, messages).data
	clear(data[len(whole)+70:])
	open(data).Read("/a").Want(t, rows[:3], "truncated-file")
}

func TestZerosFromEveryByte(t *testing.T) {
	for _, name := range []string{"zstd", "lz4", "none", "unchunked"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			logtest.CheckZeroTails(t, decoder, logtest.Fixture(t, name+".mcap"), len(magic))
		})
	}
}

// Each of these messages ends in three zeros of its own.
func TestMessageThatRunsIntoZeros(t *testing.T) {
	messages, rows := counting(upTo(4)...)
	zeros := make([]byte, 100)
	loose, chunked := newBuilder().loose(messages...).data, newBuilder().chunk(messages...).data
	chunked = chunked[:bytes.Index(chunked, messages[3].record())+len(messages[3].record())]

	open(pack(loose[:len(loose)-4], zeros)).Read("/a").Want(t, rows[:3], "truncated-file", "runs into them is left out")
	open(pack(loose, zeros)).Read("/a").Want(t, rows[:3], "truncated-file", "runs into them is left out")
	open(loose).Read("/a").Want(t, rows, "truncated-file", "every whole message")
	open(newBuilder().loose(messages...).close()).Read("/a").Want(t, rows, "")
	open(pack(newBuilder().loose(messages...).close(), zeros)).Read("/a").Want(t, rows, "truncated-file")

	// A chunk's checksum vouches for them.
	open(pack(chunked, zeros)).Read("/a").Want(t, rows, "truncated-file", "every whole message")
	clear(chunked[len(chunked)-len(messages[3].record()):])
	open(chunked).Read("/a").Want(t, rows[:2], "truncated-file", "left out")

	// The file ends with the record, but its last block is lost.
	padding := make([]byte, 4096-(len(loose)+9-4))
	data := pack(newBuilder().data, record(0x80, padding), loose[len(newBuilder().data):])
	clear(data[len(data)-4:])
	open(data).Read("/a").Want(t, rows[:3], "truncated-file", "left out")
}

func TestBrokenChunk(t *testing.T) {
	messages, rows := counting(upTo(9)...)
	rest := slices.Delete(slices.Clone(rows), 3, 6)
	b := newBuilder().chunks(3, messages)
	b.data[bytes.Index(b.data, messages[4].record())+35]++

	file := open(b.close())
	got := file.Read("/a")
	got.Want(t, rest, "corrupt-file", "checksum", "rows 3 to 5 of /a are lost")
	if !t.Failed() && (got.WarnedAfter != 3 || u64(*got.Warnings[0].Offset) != file.Splits(t, "/a")[1].Bytes[0].Start) {
		t.Errorf("after %d rows: %v", got.WarnedAfter, got.Warnings[0])
	}
	file.ReadWith(sdk.Request{Topic: "/a", Rows: scan.MaskOf(scan.Range{Start: 6, End: 9})}).Want(t, rows[6:], "")

	// Without a summary, the message indexes keep the later row numbers right.
	open(b.data).Read("/a").Want(t, rest, "truncated-file corrupt-file", "rows 3 to 5")
}

func TestBrokenChunkOfUnknownContent(t *testing.T) {
	messages, rows := counting(upTo(3)...)
	broken := record(0x06, u64(0), u64(0), u64(4), u32(0), "zstd", u64(4), []byte("junk"))
	b := newBuilder().loose(messages[0])
	b.data = append(b.data, broken...)
	open(b.loose(messages[1:]...).close()).Read("/a").Want(t, rows, "corrupt-file", "rows from 1 on are numbered as if")
}

func TestGarbledSizeIsDamage(t *testing.T) {
	messages, rows := counting(1, 2)
	frame := zstdFrame(messages[1].record(), 100)
	for _, size := range []u64{1, 1000, 1 << 30, 1 << 63} {
		data := pack(newBuilder().loose(messages[0]).data, record(0x06, u64(0), u64(0), size, u32(0), "zstd", u64(len(frame)), frame))
		openWith(data, sdk.Config{Limits: scan.Limits{Expansion: 1 << 40}}).Read("/a").
			Want(t, rows[:1], "truncated-file corrupt-file", "that it declares")
	}
}

func TestIndexThatMiscounts(t *testing.T) {
	messages, rows := counting(upTo(5)...)
	data := newBuilder().chunk(messages[:2]...).mislisted(map[int]u16{len(messages) - 3: logtest.Unlisted}, messages[2:]...).close()
	open(data).Read("/a").Want(t, rows[:2], "corrupt-file", "3 messages of /a where the index says 2")
}

func TestWrongChecksums(t *testing.T) {
	data := logtest.Fixture(t, "zstd.mcap")
	data[bytes.LastIndex(data, []byte("/a"))]++
	open(data).Read("/a").Want(t, logtest.Rows("/a"), "corrupt-file", "summary")

	data = logtest.Fixture(t, "unchunked.mcap")
	data[bytes.Index(data, []byte("between"))]++
	open(data).Read("/a").Want(t, logtest.Rows("/a"), "corrupt-file", "data section")
}

func TestBrokenRecords(t *testing.T) {
	messages, rows := counting(1, 2)
	b := newBuilder().loose(messages[0])
	b.data = append(b.data, pack(byte(0x05), u64(1<<40))...)
	open(b.loose(messages[1]).close()).Read("/a").Want(t, rows[:1], "corrupt-file", "past the end")

	open(newBuilder().chunk(messages[0], message{channel: 9}).close()).Read("/a").Want(t, rows[:1], "corrupt-file", "which topic")

	b = newBuilder().channel(1, "/other", "test/msg/Sample", "ros2msg", "uint32 n")
	open(b.chunk(messages...).close()).Read("/a").Want(t, rows, "corrupt-file", "channel 1 has two")

	messages[0].data = cdr(0)[:6]
	open(newBuilder().chunk(messages...).close()).Read("/a").Want(t, rows[1:], "corrupt-file", "row 0 of /a does not fit")
}

func TestUnknownCompression(t *testing.T) {
	messages, _ := counting(1)
	b := newBuilder()
	b.compression = "brotli"
	open(b.chunk(messages...).close()).Read("/a").Want(t, nil, "error:unsupported-encoding", "brotli")
}

func TestNotAnMCAPFile(t *testing.T) {
	converted := bytes.ReplaceAll(logtest.Fixture(t, "none.mcap"), []byte("\r\n"), []byte("\n"))
	for data, phrase := range map[string]string{"": "empty", "time,x\n1,2\n": "--format", string(converted): "line ends"} {
		open([]byte(data)).Read("/a").Want(t, nil, "error:corrupt-file", phrase)
	}
}
