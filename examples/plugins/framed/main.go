// Command unspool-decoder-framed reads a home-made log of protobuf messages.
package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"

	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec/protobuf"
	"github.com/unspool/unspool/sdk/record"
)

const magic = "FRAMED1\n"

var decoder = record.New(sdk.Descriptor{
	Name:         "framed",
	Version:      "1.0.0",
	Summary:      "protobuf messages in simple frames",
	Extensions:   []string{".framed"},
	Magic:        []string{magic},
	Capabilities: []sdk.Capability{sdk.CanResume},
}, readLog)

func main() { sdk.Serve(decoder) }

func readLog(log *record.Log) error {
	channels := map[uint16]*record.PayloadTopic{}
	declarations := map[uint16][]byte{}
	log.Skip(len(magic))
	log.RestartableWith(
		func() ([]byte, error) { return json.Marshal(declarations) },
		func(state []byte) error {
			err := json.Unmarshal(state, &declarations)
			for channel, payload := range declarations {
				channels[channel] = declare(log, payload)
			}
			return err
		})
	for log.Next() {
		header, err := log.Bytes(14)
		if err != nil {
			return err
		}
		channel := binary.LittleEndian.Uint16(header)
		time := int64(binary.LittleEndian.Uint64(header[2:]))
		payload, err := log.Bytes(int(binary.LittleEndian.Uint32(header[10:])))
		if err != nil {
			return err
		}
		if topic, known := channels[channel]; known {
			topic.Add(time, payload)
		} else {
			channels[channel], declarations[channel] = declare(log, payload), bytes.Clone(payload)
		}
	}
	return nil
}

// declare reads a channel's first frame: a topic, a message type and descriptors.
func declare(log *record.Log, payload []byte) *record.PayloadTopic {
	name, rest, _ := bytes.Cut(payload, []byte("\n"))
	typeName, descriptors, _ := bytes.Cut(rest, []byte("\n"))
	topic := log.Payloads(string(name))
	if log.Listing() {
		topic.Describe(string(typeName), "protobuf")
		topic.SetCodec(protobuf.Parse(string(typeName), descriptors, log.Limits()))
	}
	return topic
}
