// Package codec is the contract of a message encoding: a [Type] is parsed once
// from a definition, and compiled once per read into a [Program] that writes
// payloads straight into Arrow columns.
//
// The packages below this one each implement one encoding. A log that frames
// payloads in one of them needs a decoder only for its framing.
package codec

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
)

// A Type is one message type in one encoding. It is safe for concurrent use.
type Type interface {
	// Schema returns every field of the message, in stored order.
	Schema() *arrow.Schema
	// Compile returns a program for the selected fields.
	Compile(fields fieldpath.Selection) Program
}

// A Program decodes payloads of one type. It is safe for concurrent use, each
// goroutine with its own table.
type Program interface {
	// Schema returns the columns that Decode fills: at least the selected ones.
	Schema() *arrow.Schema
	// Decode appends a row per payload to dst, a table of Schema, and keeps no
	// reference to the payloads. It stops at the first one that it cannot decode,
	// leaves nothing of that one in dst, and returns its index and the reason.
	//
	// An error with no kind means that this payload does not fit the type.
	// Whether a payload fits does not depend on the selection. If one fits but has
	// fields that the type lacks, Decode says so with [column.Table.Warn].
	Decode(dst *column.Table, payloads [][]byte) (n int, err error)
}

// A Skipper is a [Program] that passes over arrays which are not selected, so that a decoder
// need not read them from the file.
type Skipper interface {
	// CanSkip reports whether the selection leaves out any such array.
	CanSkip() bool
	// Skips reports whether Decode gives the same result whatever payload[start:end] holds.
	// Those bytes may hold anything during this call too.
	Skips(payload []byte, start, end int) bool
}
