package cli

import (
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// bag FILE TOPIC=N... writes a ROS 1 bag without an index. Each argument is a message at
// second N whose field n is N.
func scriptBag(ts *testscript.TestScript, _ bool, args []string) {
	number := func(n int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }
	sized := func(parts ...string) (all string) {
		for _, part := range parts {
			all += number(len(part)) + part
		}
		return all
	}
	var topics []string
	var records []string
	for _, message := range args[1:] {
		topic, text, _ := strings.Cut(message, "=")
		n, err := strconv.Atoi(text)
		ts.Check(err)
		if !slices.Contains(topics, topic) {
			records = append(records, sized("op=\x07", "conn="+number(len(topics)), "topic="+topic),
				sized("topic="+topic, "type=test/Sample", "md5sum=*", "message_definition=uint32 n"))
			topics = append(topics, topic)
		}
		records = append(records, sized("op=\x02", "conn="+number(slices.Index(topics, topic)), "time="+number(n)+number(0)), number(n))
	}
	header := sized(sized("op=\x03", "index_pos="+number(0)+number(0), "conn_count="+number(0), "chunk_count="+number(0)), "")
	body := sized(records...)
	chunk := sized(sized("op=\x05", "compression=none", "size="+number(len(body))), body)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte("#ROSBAG V2.0\n"+header+chunk), 0o666))
}
