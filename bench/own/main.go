// Command own is the record-tier decoder of the benchmark's own format, which own.h describes.
package main

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

const magic = "OWN1"

type imu struct{ Gyro, Accel [3]float32 }

type attitude struct{ Q [4]float32 }

func main() {
	format := sdk.Descriptor{Name: "loop", Version: "1", Extensions: []string{".loop"}, Capabilities: []sdk.Capability{sdk.CanResume}}
	sdk.Serve(record.New(format, readLog))
}

func readLog(log *record.Log) error {
	imus, attitudes := record.Structs[imu](log, "/imu"), record.Structs[attitude](log, "/attitude")
	log.Skip(len(magic))
	log.Restartable()
	for log.Next() {
		head, err := log.Bytes(12)
		if err != nil {
			return err
		}
		time, kind := 1000*int64(binary.LittleEndian.Uint64(head)), binary.LittleEndian.Uint16(head[8:])
		switch payload, err := log.Bytes(int(binary.LittleEndian.Uint16(head[10:]))); {
		case err != nil:
			return err
		case kind == 1 && len(payload) == 24:
			var row imu
			floats(row.Gyro[:], payload)
			floats(row.Accel[:], payload[12:])
			imus.Add(time, row)
		case kind == 2 && len(payload) == 16:
			var row attitude
			floats(row.Q[:], payload)
			attitudes.Add(time, row)
		case kind <= 2:
			return fmt.Errorf("a record of kind %d has %d bytes", kind, len(payload))
		}
	}
	return nil
}

func floats(into []float32, from []byte) {
	for i := range into {
		into[i] = math.Float32frombits(binary.LittleEndian.Uint32(from[4*i:]))
	}
}
