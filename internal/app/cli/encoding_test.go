package cli

import (
	"encoding/binary"
	"errors"
	"os"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
)

// serveNumbers serves an encoding whose payloads are one byte. The stored schema names the
// column, and the channel's metadata has a factor.
func serveNumbers(name string) func() {
	return func() {
		sdk.ServeEncoding(sdk.Encoding{Name: name, Version: "1", Summary: "One number", Parse: parseNumbers})
	}
}

func parseNumbers(c sdk.Channel, _ scan.Limits) (codec.Type, error) {
	factor, err := strconv.Atoi(c.Metadata["factor"])
	if err != nil {
		return nil, errors.New("its channel has no factor")
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: string(c.Schema), Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)
	return codec.Func(schema, func(row *column.Builder, payload []byte) error {
		column.Append(row.Child(0), int64(payload[0])*int64(factor))
		if len(payload) != 1 {
			return errors.New("it is too long")
		}
		return nil
	}), nil
}

// mixed-log FILE FROM TO [close] appends the messages of those seconds to an MCAP file.
// /volts has two channels that take turns, and second 200 of /amps is damaged.
func scriptMixedLog(ts *testscript.TestScript, _ bool, args []string) {
	le := binary.LittleEndian
	text := func(b []byte, texts ...string) []byte {
		for _, s := range texts {
			b = append(le.AppendUint32(b, uint32(len(s))), s...)
		}
		return b
	}
	var log []byte
	record := func(op byte, body []byte) { log = append(le.AppendUint64(append(log, op), uint64(len(body))), body...) }
	from, _ := strconv.Atoi(args[1])
	to, _ := strconv.Atoi(args[2])
	if from == 0 {
		log = []byte("\x89MCAP0\r\n")
		record(0x01, text(nil, "", ""))
		record(0x03, text([]byte{1, 0}, "std_msgs/msg/UInt8", "ros2msg", "uint8 data"))
		record(0x03, text([]byte{2, 0}, "Volts", "column", "volts"))
		record(0x03, text([]byte{3, 0}, "Amps", "column", "amps"))
		record(0x04, text([]byte{1, 0, 1, 0}, "/count", "cdr", ""))
		record(0x04, text([]byte{2, 0, 2, 0}, "/volts", "tens", string(text(nil, "factor", "10"))))
		record(0x04, text([]byte{3, 0, 2, 0}, "/volts", "tens", string(text(nil, "factor", "-10"))))
		record(0x04, text([]byte{4, 0, 3, 0}, "/amps", "units", string(text(nil, "factor", "1"))))
		record(0x04, text([]byte{5, 0, 1, 0}, "/misnamed", "ros2", ""))
	}
	for second := from; second < to; second++ {
		message := func(channel byte, payload ...byte) {
			head := le.AppendUint32([]byte{channel, 0}, uint32(second))
			record(0x05, append(le.AppendUint64(le.AppendUint64(head, uint64(second)*1e9), uint64(second)*1e9+1), payload...))
		}
		message(1, 0, 1, 0, 0, byte(second))
		message(5, 0, 1, 0, 0, byte(second))
		message(byte(2+second%2), byte(second))
		if second == 200 {
			message(4, 1, 2)
		} else {
			message(4, byte(second))
		}
	}
	if len(args) > 3 {
		record(0x0f, make([]byte, 4))
		record(0x02, make([]byte, 20))
		log = append(log, "\x89MCAP0\r\n"...)
	}
	file, err := os.OpenFile(ts.MkAbs(args[0]), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	ts.Check(err)
	_, err = file.Write(log)
	ts.Check(errors.Join(err, file.Close()))
}

// link-plugin PATH links to the test binary, which is the plugin that PATH is named after.
func scriptLinkPlugin(ts *testscript.TestScript, _ bool, args []string) {
	executable, err := os.Executable()
	ts.Check(err)
	ts.Check(os.Symlink(executable, ts.MkAbs(args[0])))
}
