// Package bus is what the readers of CAN log files have in common: a frame, and
// the way to hand it on.
package bus

import "github.com/unspool/unspool/sdk/record"

// MaxData is the length of the longest payload, that of CAN FD.
const MaxData = 64

// Flags say what kind of frame it is.
type Flags uint8

// The flags of a [Frame].
const (
	Extended      Flags = 1 << iota // The identifier has 29 bits.
	Remote                          // A request for data, which has none.
	Error                           // An error frame.
	FD                              // CAN FD.
	BitrateSwitch                   // CAN FD's BRS.
	ErrorState                      // CAN FD's ESI.
	Transmitted                     // Sent by the logger, not received.
)

// A Frame is one frame on a bus.
type Frame struct {
	Time    int64  // Nanoseconds since 1970, or since the start if the file has no date.
	Channel string // As the file names it: "can0", or "1".
	ID      uint32 // Without flag bits.
	Flags   Flags
	Length  uint8 // Bytes of Data, or those that a remote frame asks for.
	Data    []byte
}

// A Reader is the loop over one kind of file, from its first byte. It declares
// its restart points on the log, and calls emit for each frame. Emit keeps no
// state and nothing of the frame, so one frame and its data may be reused.
type Reader func(log *record.Log, emit func(*Frame)) error
