package rosbag_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/sdk"
)

const uint32Sum = "304a39449588c7f8ce2df6e8001c5fce"

// bagOf returns a bag whose /a, connection 1, has these fields in its header.
func bagOf(messages []message, fields ...any) *builder {
	b := &builder{}
	r := b.record(fieldList(fields...), "op", byte(7), "conn", uint32(1), "topic", "/a")
	b.connections, b.pending = [][]byte{r}, r
	return b.chunk(messages...)
}

func TestAConnectionWithoutADefinition(t *testing.T) {
	messages, rows := counting(1, 2, 3)
	standard := bagOf(messages, "type", "std_msgs/UInt32", "md5sum", uint32Sum).close()
	open(standard).Read("/a").Want(t, rows, "")
	open(active(standard)).Read("/a").Want(t, rows, "truncated-file")

	open(bagOf(messages, "type", "std_msgs/UInt32", "md5sum", "*").close()).Read("/a").Want(t, rows, "assumed-definition", "md5")
	open(bagOf(messages, "type", "std_msgs/Float32", "md5sum", uint32Sum).close()).Read("/a").
		Want(t, nil, "error:unsupported-encoding", uint32Sum, "--option definitions=DIR")

	own := bagOf(messages, "type", "acme/Count", "md5sum", uint32Sum, "message_definition", "")
	open(own.close()).Read("/a").Want(t, nil, "error:unsupported-encoding", "acme/Count", "--option definitions=DIR")

	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "Count.msg"), []byte("uint32 data # so far\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	logtest.OpenWith(decoder, logtest.NewSource(own.close()), sdk.Config{Options: sdk.Options{"definitions": dir}}).Read("/a").Want(t, rows, "")

	open(own.connection(2, "acme/Count", "uint32 data").close()).Read("/a").Want(t, rows, "")
}
