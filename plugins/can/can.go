// Package can decodes CAN logs: candump's, and Vector's ASC and BLF. Every frame is
// a row of the topic frames. With the option dbc, each message is a topic of signals too.
package can

import (
	"bytes"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/can/internal/bus"
	"github.com/unspool/unspool/plugins/can/internal/candump"
	"github.com/unspool/unspool/plugins/can/internal/dbc"
	"github.com/unspool/unspool/plugins/can/internal/vector"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

const headSize = 4096

// New returns the decoder.
func New() sdk.Decoder {
	var databases dbc.Loader
	return record.New(sdk.Descriptor{
		Name:       "can",
		Version:    "1.0.0",
		Summary:    "CAN logs (candump, ASC, BLF), with signals from a DBC",
		Extensions: []string{".log", ".asc", ".blf"},
		Probe:      probe,
		Options: []sdk.Option{
			{Name: "dbc", Kind: sdk.PathOption, Help: "a DBC file, or a folder of them, for a topic of signals per message"},
			{Name: "channel", Kind: sdk.SettingOption, Help: "the one channel that the DBC describes, such as can0"},
		},
		Capabilities: []sdk.Capability{sdk.CanResume},
	}, func(log *record.Log) error { return readLog(log, &databases) })
}

func probe(_ string, head []byte) sdk.Verdict {
	if readerOf(head) == nil && !hasBareCRs(head) {
		return sdk.NotMine
	}
	return sdk.Mine
}

// readerOf returns the reader of a file with these first bytes, or nil.
func readerOf(head []byte) bus.Reader {
	switch {
	case vector.IsBLF(head):
		return vector.ReadBLF
	case candump.Is(head):
		return candump.Read
	case vector.IsASC(head):
		return vector.ReadASC
	}
	return nil
}

// hasBareCRs reports whether head starts a text log whose lines end with a carriage return alone.
func hasBareCRs(head []byte) bool {
	cr, lf := []byte("\r"), []byte("\n")
	first, _, _ := bytes.Cut(head, lf)
	return !vector.IsBLF(head) && bytes.Contains(bytes.Trim(first, "\r"), cr) && readerOf(bytes.ReplaceAll(head, cr, lf)) != nil &&
		bytes.Count(head, cr) > 2*bytes.Count(head, lf)
}

func readLog(log *record.Log, databases *dbc.Loader) error {
	// Peek would wait for a growing file to have all of these bytes.
	head := make([]byte, min(headSize, log.Source().Size()))
	if err := sdk.ReadFull(log.Source(), head, 0); err != nil {
		return err
	}
	if hasBareCRs(head) {
		return fault.New(fault.UnsupportedEncoding, `its lines end with a carriage return alone; convert it with tr '\r' '\n'`)
	}
	read := readerOf(head)
	if read == nil {
		read = candump.Read // It names the lines that are no frames.
	}
	frames := declareFrames(log)
	path := log.Options()["dbc"]
	if path == "" {
		return read(log, frames.add)
	}
	database, err := databases.Load(path)
	if err != nil {
		return err
	}
	messages := newMessageTopics(log, database)
	return read(log, func(f *bus.Frame) {
		frames.add(f)
		messages.add(f)
	})
}
