package cli

import (
	"encoding/binary"

	"github.com/unspool/unspool/sdk"
	recordtier "github.com/unspool/unspool/sdk/record"
)

// Tally is a format on the record tier whose loop has state. Each record is a length and a
// text, and its time is the sum of the lengths so far.
const (
	tallyPlugin = "unspool-decoder-tally"
	tallyMagic  = "TALLY1"
)

func serveTally() {
	format := sdk.Descriptor{
		Name: "tally", Version: "1", Extensions: []string{".tally"}, Magic: []string{tallyMagic}, Capabilities: []sdk.Capability{sdk.CanResume},
	}
	sdk.Serve(recordtier.New(format, func(log *recordtier.Log) error {
		var sum int64
		log.Skip(len(tallyMagic))
		log.RestartableWith(
			func() ([]byte, error) { return binary.AppendVarint(nil, sum), nil },
			func(state []byte) error { sum, _ = binary.Varint(state); return nil })
		for log.Next() {
			length, err := log.ReadByte()
			if err != nil {
				return err
			}
			sum += int64(length)
			text, err := log.Bytes(int(length))
			if err != nil {
				return err
			}
			recordtier.Structs[string](log, "/imu").Add(sum, string(text))
		}
		return nil
	}))
}
