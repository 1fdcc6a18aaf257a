package registry

import (
	"bytes"
	"cmp"
	"context"
	"hash/crc32"
	"io"
	"slices"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/sdk"
)

// Extras lists a file's metadata and attachments. There are none unless its decoder declares
// [sdk.CanListExtras]. The warnings have not been checked against a damage policy.
func (r *Registry) Extras(ctx context.Context, uri, format string, options map[string]string) (extras sdk.Extras, err error) {
	req := core.OpenRequest{URI: uri, Format: format, Options: options}
	err = ask(ctx, r, req, sdk.CanListExtras, func(f *openFile, lister sdk.ExtrasLister) (err error) {
		if extras, err = lister.Extras(ctx); err != nil {
			return err
		}
		for i, a := range extras.Attachments {
			if len(a.Data) > 0 {
				extras.Attachments[i].Size = int64(len(a.Data))
			} else if a.Offset < 0 || a.Size < 0 || a.Size > f.object.Size()-a.Offset || a.ChecksumStart < 0 || a.ChecksumStart > a.Offset {
				return f.protocolFault("lists the attachment %q outside the file", a.Name)
			}
		}
		return nil
	})
	return extras, err
}

// Traffic sums up a file's topics, as far as a decoder that declares [sdk.CanMeasureTraffic] does.
func (r *Registry) Traffic(ctx context.Context, uri, format string, options map[string]string) (traffic sdk.Traffic, err error) {
	req := core.OpenRequest{URI: uri, Format: format, Options: options}
	err = ask(ctx, r, req, sdk.CanMeasureTraffic, func(_ *openFile, meter sdk.TrafficMeter) (err error) {
		traffic, err = meter.Traffic(ctx)
		return err
	})
	return traffic, err
}

// ask opens a file for one call of an optional ability, if its decoder has that.
func ask[Ability any](ctx context.Context, r *Registry, req core.OpenRequest, can sdk.Capability, call func(*openFile, Ability) error) error {
	decoder, err := r.Decoder(ctx, req.Format)
	if err != nil || !slices.Contains(decoder.Descriptor().Capabilities, can) {
		return err
	}
	f, err := r.open(ctx, req)
	if err != nil {
		return err
	}
	if able, ok := f.file.(Ability); ok {
		err = guard.Call(func() error { return call(f, able) })
	}
	err = cmp.Or(f.watch.Check(), err)
	_ = f.Close() // It was only read.
	if err != nil {
		return fault.From(err, fault.CorruptFile)
	}
	return nil
}

// OpenAttachment returns the content of an attachment that [Registry.Extras] has listed for
// the file. If its checksum is wrong, the reader ends with corrupt-file in place of io.EOF.
func (r *Registry) OpenAttachment(ctx context.Context, uri string, a sdk.Attachment) (io.ReadCloser, error) {
	if len(a.Data) > 0 || a.Size == 0 {
		return io.NopCloser(bytes.NewReader(a.Data)), nil
	}
	object, err := r.store.Peek(ctx, uri)
	if err != nil {
		return nil, err
	}
	content := &attachmentReader{Closer: object, source: object, attachment: a, offset: a.Offset}
	if a.Checksum != 0 {
		sum := crc32.NewIEEE()
		if _, err := io.Copy(sum, io.NewSectionReader(object, a.ChecksumStart, a.Offset-a.ChecksumStart)); err != nil {
			_ = object.Close() // It was only read.
			return nil, fault.From(err, fault.StorageError)
		}
		content.sum = sum.Sum32()
	}
	return content, nil
}

type attachmentReader struct {
	io.Closer
	source     io.ReaderAt
	attachment sdk.Attachment
	offset     int64
	sum        uint32
}

func (r *attachmentReader) Read(p []byte) (int, error) {
	a := &r.attachment
	left := a.Offset + a.Size - r.offset
	if left == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), left)]
	if err := sdk.ReadFull(r.source, p, r.offset); err != nil {
		return 0, err
	}
	// The last bytes are held back, for a caller that stops at Size.
	sum := crc32.Update(r.sum, crc32.IEEETable, p)
	if int64(len(p)) == left && a.Checksum != 0 && sum != a.Checksum {
		return 0, fault.New(fault.CorruptFile, "the checksum of the attachment %q is wrong; get another copy of the log", a.Name).AtOffset(a.Offset)
	}
	r.sum, r.offset = sum, r.offset+int64(len(p))
	return len(p), nil
}
