package sdk

import (
	"context"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
)

// CanListExtras declares that the decoder's files implement [ExtrasLister].
const CanListExtras Capability = "extras"

// An ExtrasLister is a [File] that holds more than its topics. `unspool info` shows its
// extras, and `unspool convert` copies them. Its descriptor declares [CanListExtras].
type ExtrasLister interface {
	Extras(ctx context.Context) (Extras, error)
}

// Extras are what a log holds beside its topics, in stored order. Names may repeat.
type Extras struct {
	Metadata    []Metadata
	Attachments []Attachment
	// Warnings tell of damage that may have cost some of them.
	Warnings []*fault.Error
}

// Metadata is a named set of facts about a recording, such as the robot's serial number.
type Metadata struct {
	Name   string
	Values map[string]string
}

// An Attachment is a file within a log, such as a calibration.
type Attachment struct {
	Name, MediaType string
	// LogTime and CreateTime are in nanoseconds; zero is unknown.
	LogTime, CreateTime int64
	// Offset and Size say which bytes of the source are its content. The host reads them itself.
	Offset, Size int64
	// Data, if there is any, is the content instead, and the host sets Size. It is for small
	// attachments that are not stored in one plain piece.
	Data []byte
	// Checksum, unless zero, is the IEEE CRC-32 of the source from ChecksumStart to the content's end.
	Checksum      uint32
	ChecksumStart int64
}

func (s *server) ListExtras(ctx context.Context, req *wire.ListExtrasRequest) (*wire.ListExtrasResponse, error) {
	response := new(wire.ListExtrasResponse)
	response.BytesRead, response.Error = s.files.use(ctx, req.File, func(f *cachedFile) error {
		lister, ok := f.File.(ExtrasLister)
		if !ok {
			return nil
		}
		extras, err := lister.Extras(ctx)
		response.Metadata, response.Attachments = each.Map(extras.Metadata, metadataMessage), each.Map(extras.Attachments, attachmentMessage)
		response.Warnings = each.Map(extras.Warnings, warningMessage)
		return err
	})
	return response, nil
}

func warningMessage(warning *fault.Error) *wire.Fault { return wire.NewFault(warning) }

func metadataMessage(m Metadata) *wire.Metadata {
	values := make(map[string]string, len(m.Values))
	for key, value := range m.Values {
		values[wire.Text(key)] = wire.Text(value)
	}
	return &wire.Metadata{Name: wire.Text(m.Name), Values: values}
}

func attachmentMessage(a Attachment) *wire.Attachment {
	return &wire.Attachment{
		Name: wire.Text(a.Name), MediaType: wire.Text(a.MediaType), LogTime: a.LogTime, CreateTime: a.CreateTime,
		Offset: a.Offset, Size: a.Size, Data: a.Data, Checksum: a.Checksum, ChecksumStart: a.ChecksumStart,
	}
}
