// Package wpilog decodes WPILib's DataLog files, which the robots of
// the FIRST Robotics Competition write. Each entry is a topic.
package wpilog

import (
	"fmt"
	"math"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

const magic = "WPILOG"

// New returns the decoder of the format "wpilog".
func New() sdk.Decoder {
	return record.New(sdk.Descriptor{
		Name:         "wpilog",
		Version:      "1.0.0",
		Summary:      "WPILib DataLog files",
		Extensions:   []string{".wpilog"},
		Magic:        []string{magic},
		Options:      []sdk.Option{{Name: "raw", Kind: sdk.SettingOption, Help: "true gives each record undecoded, in one binary column named data"}},
		Capabilities: []sdk.Capability{sdk.CanResume},
	}, readLog)
}

func readLog(log *record.Log) error {
	raw, err := log.Options().Bool("raw", false)
	if err != nil {
		return err
	}
	if err := readFileHeader(log); err != nil {
		return err
	}
	entries := newEntries(log)
	// A schema may come after the records that use it, and the file may end in a cut.
	defer entries.setCodecs(raw)
	log.RestartableWith(entries.save, entries.restore)

	for log.Next() {
		id, micros, payload, err := readRecord(log)
		switch {
		case err != nil:
			return err
		case id == 0 && len(payload) == 0:
			return skipZeros(log)
		case id == 0:
			entries.control(payload)
		case micros < math.MinInt64/1000 || micros > math.MaxInt64/1000:
			log.Warn(fmt.Errorf("a record has the impossible time of %d microseconds", micros))
		default:
			entries.add(id, micros*1000, payload)
		}
	}
	return nil
}

func readFileHeader(log *record.Log) error {
	log.Skip(len(magic))
	header, err := log.Bytes(6)
	if err != nil {
		return err
	}
	if minor, major := header[0], header[1]; major != 1 {
		return fault.New(fault.UnsupportedFormat, "this is DataLog version %d.%d, and the decoder reads version 1", major, minor)
	}
	log.Skip(int(unsigned(header[2:])))
	return nil
}

// readRecord reads a byte that gives the widths of three numbers, those numbers, and
// the payload.
func readRecord(log *record.Log) (id uint32, micros int64, payload []byte, err error) {
	widths, err := log.ReadByte()
	if err != nil {
		return 0, 0, nil, err
	}
	idEnd := 1 + int(widths&3)
	lengthEnd := idEnd + 1 + int(widths>>2&3)
	header, err := log.Bytes(lengthEnd + 1 + int(widths>>4&7))
	if err != nil {
		return 0, 0, nil, err
	}
	payload, err = log.Bytes(int(unsigned(header[idEnd:lengthEnd])))
	return uint32(unsigned(header[:idEnd])), int64(unsigned(header[lengthEnd:])), payload, err
}

// skipZeros handles an empty control record, which is how space that was reserved and
// never written reads after a power loss.
func skipZeros(log *record.Log) error {
	for block := make([]byte, 4096); ; {
		n, err := log.Read(block)
		if slices.ContainsFunc(block[:n], func(b byte) bool { return b != 0 }) {
			return fault.New(fault.CorruptFile, "a control record is empty")
		}
		if err != nil {
			return err // At the end of the file, this reports it as cut short.
		}
	}
}

// unsigned reads a little-endian number of up to 8 bytes.
func unsigned(b []byte) (n uint64) {
	for i, digit := range b {
		n |= uint64(digit) << (8 * i)
	}
	return n
}

// cutText splits off a text that follows its 4-byte length.
func cutText(b []byte) (text, rest []byte, ok bool) {
	if len(b) < 4 || unsigned(b[:4]) > uint64(len(b)-4) {
		return nil, nil, false
	}
	end := 4 + unsigned(b[:4])
	return b[4:end], b[end:], true
}
