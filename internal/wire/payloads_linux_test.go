package wire

import (
	"bytes"
	"net"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sys/unix"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/scan"
)

func TestPayloadsArriveThroughTheSocketOrTheArena(t *testing.T) {
	from := shareArena(t)
	payload := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, i%7*100) }
	table := column.NewTable(arrow.NewSchema([]arrow.Field{{Name: DataColumn, Type: arrow.BinaryTypes.Binary}}, nil))
	for i := range 200 {
		table.Root().Child(0).AppendBytes(payload(i))
	}
	table.Root().Advance(200)
	built := scan.Batch{Values: table.Finish()}
	must(Complete(&built))
	defer built.Release()
	gone := make(chan struct{})
	close(gone)
	var stream bytes.Buffer
	must(NewLender(gone).NewBatchWriter(&stream, 0).Write(built, 0))
	lent := get(receiveAll(&stream, from))[0]
	defer lent.Release()
	const first, end = 3, 150
	slice := scan.Batch{Values: lent.Values.NewSlice(first, end), RowNumbers: array.NewSlice(lent.RowNumbers, first, end).(*array.Uint64)}
	defer slice.Release()

	for _, share := range []bool{false, true} {
		host, plugin := socketPair(t)
		sent := make(chan error)
		go func() { sent <- WritePayloads(host, slice, share) }()
		got := get(ReadPayloads(plugin))
		defer got.Release()
		if must(<-sent); got.Len() != end-first || (got.shared != nil) != share {
			t.Fatalf("share is %t: %d payloads arrived, with the arena %v", share, got.Len(), got.shared)
		}
		var room []byte
		for i := range got.Len() {
			if data := get(got.Bytes(got.Starts[i], got.Ends[i], &room)); !bytes.Equal(data, payload(first+i)) {
				t.Fatalf("share is %t: payload %d is %v", share, i, data)
			}
		}
	}
}

func socketPair(t *testing.T) (_, _ *net.UnixConn) {
	t.Helper()
	var conns []*net.UnixConn
	for _, fd := range get(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)) {
		file := os.NewFile(uintptr(fd), "socket")
		conn := get(net.FileConn(file))
		must(file.Close())
		t.Cleanup(func() { must(conn.Close()) })
		conns = append(conns, conn.(*net.UnixConn))
	}
	return conns[0], conns[1]
}
