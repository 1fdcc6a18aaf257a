package sdk

import (
	"context"
	"slices"

	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/internal/wire"
)

// A Probe tells whether a file is of a format that magic bytes and extensions cannot identify.
// It gets the file's name, without its folder or a wrapper's ending, and its first
// [ProbeBytes] bytes. A head that is shorter is the whole file, which may be empty.
//
// It may be asked about any file, whatever its extension, so it must be quick, and claim only
// what it is sure of. It is not asked if the user names a format.
type Probe func(name string, head []byte) Verdict

// ProbeBytes is how much of a file a [Probe] sees.
const ProbeBytes = 4096

// A Verdict is the answer of a [Probe].
type Verdict int

const (
	// Unsure leaves it to the format's magic bytes and extensions.
	Unsure Verdict = iota
	// NotMine declines a file, even if its magic bytes or its extension fit.
	NotMine
	// Mine claims a file under any name. Only another format's magic bytes count for more.
	Mine
)

// announcedCapabilities adds the one that a descriptor has by having a probe.
func announcedCapabilities(d Descriptor) []Capability {
	if d.Probe == nil {
		return d.Capabilities
	}
	return append(slices.Clip(d.Capabilities), wire.ProbeCapability)
}

func (s *server) Probe(_ context.Context, req *wire.ProbeRequest) (*wire.ProbeResponse, error) {
	response := new(wire.ProbeResponse)
	response.Error = wire.NewFault(guard.Call(func() error {
		if probe := s.decoder.Descriptor().Probe; probe != nil {
			verdict := probe(string(req.Name), req.Head)
			response.Mine, response.NotMine = verdict == Mine, verdict == NotMine
		}
		return nil
	}))
	return response, nil
}
