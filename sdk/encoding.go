package sdk

import (
	"context"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk/codec"
)

// An Encoding decodes one kind of payloads, in any format that offers [Topic.Channels].
type Encoding struct {
	// Name is the message encoding as logs store it, in lower case. Version changes whenever
	// a payload would be decoded differently. Summary is one line for `unspool plugin list`.
	Name, Version, Summary string
	// Parse returns the type of a channel's payloads, as [codec.Func] makes one. An error makes
	// the channel's topic unreadable, and no other. It is called on several goroutines, and
	// without the channel's ID, since equal channels share the result.
	Parse func(channel Channel, limits scan.Limits) (codec.Type, error)
}

// ServeEncoding runs the encoding as a plugin, and does not return. It is the whole main
// function of an executable named unspool-encoding-NAME.
func ServeEncoding(encoding Encoding) { Serve(&encodingServer{Encoding: encoding}) }

// An encodingServer is served as a decoder that opens no files.
type encodingServer struct {
	Encoding
	types typeCache
	// idle holds batchDecoders.
	idle sync.Pool
}

func (e *encodingServer) Descriptor() Descriptor {
	return Descriptor{Name: e.Name, Version: e.Version, Summary: e.Summary, Capabilities: []Capability{wire.EncodingCapability, wire.SharedPayloadsCapability}}
}

func (e *encodingServer) Open(context.Context, Source, Config) (File, error) {
	return nil, fault.New(fault.UnsupportedFormat, "%s is an encoding and no file format; name its executable unspool-encoding-%[1]s", e.Name)
}
