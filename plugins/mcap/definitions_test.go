package mcap_test

import "testing"

func TestAROS1ChannelIsConfirmedByItsMetadata(t *testing.T) {
	const uint32Sum = "304a39449588c7f8ce2df6e8001c5fce"
	messages, rows := counting(1, 2, 3)
	for i := range messages {
		messages[i].channel, messages[i].data = 2, pack(u32(i))
	}
	file := func(typeName string, metadata ...any) []byte {
		b := newBuilder()
		both := pack(record(0x03, u16(2), typeName, "ros1msg", ""), record(0x04, u16(2), u16(2), "/b", "ros1", prefixed(pack(metadata...))))
		b.data, b.summary = append(b.data, both...), append(b.summary, both...)
		return b.chunk(messages...).close()
	}
	open(file("std_msgs/UInt32", "latching", "0", "md5sum", uint32Sum)).Read("/b").Want(t, rows, "")
	open(file("std_msgs/UInt32")).Read("/b").Want(t, rows, "assumed-definition")
	open(file("std_msgs/Int32", "md5sum", uint32Sum)).Read("/b").Want(t, nil, "error:unsupported-encoding", uint32Sum)
}

func TestAChannelGetsWhatItsSchemaLacks(t *testing.T) {
	messages, rows := counting(1, 2, 3)
	for i := range messages {
		messages[i].channel = 2
	}
	for _, encoding := range []string{"ros2msg", "unknown"} {
		open(newBuilder().channel(2, "/b", "test/msg/Sample", encoding, "").chunk(messages...).close()).Read("/b").Want(t, rows, "")
	}
	for i := range rows {
		rows[i].Value = ""
	}
	open(newBuilder().channel(2, "/b", "test/msg/Flag", "ros2msg", "").chunk(messages...).close()).Read("/b").
		Want(t, rows, "assumed-definition", "test/msg/Flag", "--option definitions=DIR")
}
