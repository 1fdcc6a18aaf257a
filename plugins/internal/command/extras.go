package command

import (
	"context"
	"hash/crc32"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// Traffic implements [sdk.TrafficMeter].
func (f *file) Traffic(ctx context.Context) (sdk.Traffic, error) {
	meter, ok := f.File.(sdk.TrafficMeter)
	if !ok {
		return sdk.Traffic{}, nil
	}
	traffic, err := meter.Traffic(ctx)
	traffic.Compression = nil // It is not the log's.
	return traffic, inOutput(err)
}

// maxAttachedBytes bounds the attachments of one file, which all go in one answer.
const maxAttachedBytes = 256 << 20

// Extras implements [sdk.ExtrasLister]. It reads the attachments, since the host would look for them in the log.
func (f *file) Extras(ctx context.Context) (sdk.Extras, error) {
	lister, ok := f.File.(sdk.ExtrasLister)
	if !ok {
		return sdk.Extras{}, nil
	}
	extras, err := lister.Extras(ctx)
	if err != nil {
		return extras, inOutput(err)
	}
	stored, room := extras.Attachments, int64(maxAttachedBytes)
	extras.Attachments = nil
	for _, a := range stored {
		if len(a.Data) > 0 {
			extras.Attachments = append(extras.Attachments, a)
			continue
		}
		start := a.Offset
		if a.Checksum != 0 {
			start = a.ChecksumStart
		}
		if room -= a.Offset + a.Size - start; room < 0 {
			return sdk.Extras{}, fault.New(fault.LimitExceeded, "the command prints more than %d MiB of attachments; save its output as a file, and read that", maxAttachedBytes>>20)
		}
		data := make([]byte, a.Offset+a.Size-start)
		if err := sdk.ReadFull(f.output, data, start); err != nil {
			return sdk.Extras{}, inOutput(err)
		}
		if a.Checksum != 0 && a.Checksum != crc32.ChecksumIEEE(data) {
			extras.Warnings = append(extras.Warnings, aboutOutput(fault.New(fault.CorruptFile, "the attachment %s has a wrong checksum", a.Name)))
			continue
		}
		a.Data, a.Offset, a.Checksum, a.ChecksumStart = data[a.Offset-start:], 0, 0, 0
		extras.Attachments = append(extras.Attachments, a)
	}
	return extras, nil
}
