package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sys/unix"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/arena"
)

// mixedBatch has columns of most layouts, from Arrow's builders and from ours, sliced at random.
func mixedBatch(random *rand.Rand) scan.Batch {
	text := arrow.BinaryTypes.String
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "built", Type: arrow.PrimitiveTypes.Int64},
		{Name: "clock", Type: arrow.PrimitiveTypes.Int64},
		{Name: "text", Type: text, Nullable: true},
		{Name: "blob", Type: arrow.BinaryTypes.Binary, Nullable: true},
		{Name: "flag", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
		{Name: "word", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}, Nullable: true},
		{Name: "view", Type: arrow.BinaryTypes.StringView, Nullable: true},
		{Name: "nested", Type: arrow.StructOf(arrow.Field{Name: "a", Type: arrow.ListOf(arrow.PrimitiveTypes.Int16)}, arrow.Field{Name: "b", Type: arrow.Null}), Nullable: true},
	}, nil)
	rows := make([]string, 600+random.IntN(200))
	for i := range rows {
		n := random.IntN(1000)
		if rows[i] = fmt.Sprintf(`{"built":%d,"clock":%d}`, n, i); n%5 > 0 {
			rows[i] = fmt.Sprintf(`{"built":%d,"clock":%d,"text":"é%[1]d","blob":"AAEC","flag":%[3]t,"word":"w%d","view":"more than twelve %[1]d","nested":{"a":[%[1]d,1],"b":null}}`, n, i, n%2 == 0, n%9)
		}
	}
	whole, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	must(err)
	built := column.NewBuilder(arrow.PrimitiveTypes.Int64)
	copy(column.Extend[int64](built, len(rows)), whole.Column(0).(*array.Int64).Int64Values())
	values := built.Finish()
	defer values.Release()
	whole = get(whole.SetColumn(0, values))
	defer whole.Release()
	b := scan.Batch{Values: whole.NewSlice(random.Int64N(2)*random.Int64N(50), int64(len(rows)))}
	must(Complete(&b))
	return b
}

// sendMixed writes the batches of a seed without waiting for the host, and releases each at once.
func sendMixed(conn io.Writer, seed uint64, batches int) {
	gone := make(chan struct{})
	close(gone)
	w, random := NewLender(gone).NewBatchWriter(conn, 0), rand.New(rand.NewPCG(seed, 0))
	for range batches {
		b := mixedBatch(random)
		must(w.Write(b, 0))
		b.Release()
	}
}

// receiveAll returns the valid batches up to the stream's end or its first error.
func receiveAll(conn io.Reader, from *arena.Arena) (batches []scan.Batch, err error) {
	var r BatchReader
	defer r.Release()
	for {
		var frame Frame
		var b scan.Batch
		if err = ReadMessage(conn, &frame); errors.Is(err, io.EOF) {
			return batches, nil
		} else if frame.Ticket == 0 {
			b, err = r.Read(conn, frame.GetArrowBytes())
		} else {
			b, err = r.ReadLent(conn, frame.GetArrowBytes(), from, frame.Ticket, scan.Clock{Field: []string{"clock"}})
		}
		if err == nil && b.Values != nil {
			if err = Validate(&b); err == nil {
				batches = append(batches, b)
			}
		}
		if err != nil {
			return batches, err
		}
	}
}

// shareArena makes this process both sides of an arena.
func shareArena(t *testing.T) *arena.Arena {
	t.Helper()
	a := get(arena.New())
	arena.Columns.Store(get(arena.Open(int(a.File().Fd()))))
	t.Cleanup(func() { arena.Columns.Store(nil); a.Close() })
	return a
}

func isLent(values arrow.Array) bool {
	in, _ := arena.Locate(values.Data().Buffers()[1].Bytes())
	return in != nil
}

func TestLentBatchesEqualSentOnes(t *testing.T) {
	var sent, lent bytes.Buffer
	sendMixed(&sent, 1, 5)
	want := get(receiveAll(&sent, nil))
	a := shareArena(t)
	sendMixed(&lent, 1, 5)
	got := get(receiveAll(&lent, a))
	if len(got) != len(want) {
		t.Fatalf("got %d batches, want %d", len(got), len(want))
	}
	for i, b := range got {
		if !array.RecordEqual(b.Values, want[i].Values) || !array.Equal(b.RowNumbers, want[i].RowNumbers) {
			t.Errorf("batch %d differs", i)
		}
		if !isLent(b.Values.Column(0)) || isLent(b.Values.Column(1)) || isLent(b.RowNumbers) {
			t.Errorf("batch %d: values should stay in the arena, and the clock and row numbers should not", i)
		}
		b.Release()
	}
}

func TestOffsetsOutsideTheArenaAndFalseTicketsAreRefused(t *testing.T) {
	a := shareArena(t)
	for _, offset := range []uint64{arena.Size, arena.Size - 8, 1 << 62, 1<<64 - 8, 4} {
		var conn bytes.Buffer
		sendMixed(&conn, 2, 1)
		// The last buffer with bytes is that of the list's items.
		stream := conn.Bytes()
		b := get(receiveAll(bytes.NewReader(stream), a))[0]
		_, at := arena.Locate(b.Values.Column(7).Data().Children()[0].Children()[0].Buffers()[1].Bytes())
		if _, err := receiveAll(bytes.NewReader(stream), a); err == nil || !strings.Contains(err.Error(), "not on offer") {
			t.Errorf("a ticket used twice: got %v", err)
		}
		b.Release()
		// The same batch gets the same place again, once the first is collected.
		arena.Columns.Load().Withdraw(nil)
		conn.Reset()
		sendMixed(&conn, 2, 1)
		stream = conn.Bytes()
		binary.LittleEndian.PutUint64(stream[bytes.LastIndex(stream, binary.LittleEndian.AppendUint64(nil, uint64(at))):], offset)
		if _, err := receiveAll(&conn, a); err == nil || !strings.Contains(err.Error(), "outside the body") {
			t.Errorf("offset %d: got %v", offset, err)
		}
		arena.Columns.Load().Withdraw(nil)
	}
}

// scribble is a plugin that sends batches, and on a signal tries to shrink the arena and then
// overwrites it until it is killed.
func scribble() {
	JoinArena()
	conn := os.NewFile(4, "data")
	sendMixed(conn, 3, 2)
	must(conn.Close())
	_, _ = os.Stdin.Read(make([]byte, 1))
	if unix.Ftruncate(3, 0) == nil {
		panic("the arena has shrunk")
	}
	used := get(unix.Mmap(3, 64<<10, 2<<20, unix.PROT_WRITE, unix.MAP_SHARED))
	for pass := 0; ; pass++ {
		for i := range used {
			used[i] = byte(rand.Uint32())
		}
		if pass == 0 {
			fmt.Println()
		}
	}
}

func TestAPluginThatScribblesAndDiesSpoilsOnlyItsValues(t *testing.T) {
	if os.Getenv(ArenaVariable) != "" {
		scribble()
	}
	var sent bytes.Buffer
	sendMixed(&sent, 3, 2)
	want := get(receiveAll(&sent, nil))
	for _, early := range []bool{false, true} {
		a := get(arena.New())
		conn, pluginEnd, err := os.Pipe()
		must(err)
		plugin := exec.Command(get(os.Executable()), "-test.run=^"+t.Name()+"$")
		plugin.Env, plugin.ExtraFiles = append(os.Environ(), ArenaVariable+"=3"), []*os.File{a.File(), pluginEnd}
		signal, scribbled := get(plugin.StdinPipe()), get(plugin.StdoutPipe())
		must(errors.Join(plugin.Start(), pluginEnd.Close()))
		stream := get(io.ReadAll(conn))
		spoil := func() { must(signal.Close()); get(scribbled.Read(make([]byte, 1))) }
		if early {
			spoil()
		}
		got, err := receiveAll(bytes.NewReader(stream), a)
		if early != (err != nil) {
			t.Errorf("scribbling before validation is %v: got %v", early, err)
		}
		if !early {
			spoil()
		}
		must(errors.Join(plugin.Process.Kill(), conn.Close()))
		_ = plugin.Wait()
		a.Close()
		for i, b := range got {
			must(Validate(&b))
			for c, spoiled := range []bool{true, false, false, true, false, false, false, true} {
				if array.Equal(b.Values.Column(c), want[i].Values.Column(c)) == spoiled {
					t.Errorf("batch %d, column %s: spoiled should be %v", i, b.Values.ColumnName(c), spoiled)
				}
			}
			b.Release()
		}
		if _, err := a.File().Stat(); !early && !errors.Is(err, os.ErrClosed) {
			t.Errorf("the arena outlives its batches: %v", err)
		}
	}
}

func TestALenderWaitsForTheHostToTakeAndNeverToRelease(t *testing.T) {
	a := shareArena(t)
	synctest.Test(t, func(t *testing.T) {
		const batches = 50 // More than can be lent at once.
		host, plugin := io.Pipe()
		lender, blob := NewLender(make(chan struct{})), blobBatch(make([]byte, 3<<20))
		var written atomic.Int64
		go func() {
			w := lender.NewBatchWriter(plugin, 0)
			for range batches {
				must(w.Write(blob, 0))
				written.Add(1)
			}
			lender.Close()
			must(plugin.Close())
		}()
		var r BatchReader
		defer r.Release()
		var lent, sent int64
		for frame := new(Frame); ReadMessage(host, frame) == nil; {
			message := make([]byte, frame.GetArrowBytes())
			get(io.ReadFull(host, message))
			if frame.Ticket == 0 {
				if b := get(r.Read(bytes.NewReader(message), uint64(len(message)))); b.Values != nil {
					sent++
					b.Release()
				}
				continue
			}
			if synctest.Wait(); written.Load() != lent {
				t.Errorf("%d batches are written, and %d taken", written.Load(), lent)
			}
			defer get(r.ReadLent(bytes.NewReader(message), uint64(len(message)), a, frame.Ticket, scan.Clock{})).Release()
			lent++
			lender.Heard()
		}
		if lent == 0 || sent == 0 || lent+sent != batches {
			t.Errorf("%d batches were lent, and %d sent", lent, sent)
		}
	})
}

func TestAReaderKeepsNoLoanOfAReleasedBatch(t *testing.T) {
	a := get(arena.New())
	arena.Columns.Store(get(arena.Open(int(a.File().Fd()))))
	defer arena.Columns.Store(nil)
	var conn bytes.Buffer
	sendMixed(&conn, 4, 1)
	var r BatchReader
	defer r.Release()
	for frame := new(Frame); ReadMessage(&conn, frame) == nil; {
		if frame.Ticket == 0 {
			get(r.Read(&conn, frame.GetArrowBytes()))
		} else {
			get(r.ReadLent(&conn, frame.GetArrowBytes(), a, frame.Ticket, scan.Clock{})).Release()
		}
	}
	a.Close()
	if _, err := a.File().Stat(); !errors.Is(err, os.ErrClosed) {
		t.Errorf("the arena is still in use: %v", err)
	}
}
