package remote

import (
	"cmp"
	"context"

	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

func (f *file) Extras(ctx context.Context) (extras sdk.Extras, err error) {
	err = f.call(ctx, func(c *call, request *wire.File) error {
		response, err := c.client.ListExtras(c.ctx, &wire.ListExtrasRequest{File: request})
		if err = cmp.Or(err, f.checkPath(request)); err != nil {
			return err
		}
		c.config.BytesRead.Add(response.BytesRead)
		extras = sdk.Extras{
			Metadata:    each.Map(response.Metadata, func(m *wire.Metadata) sdk.Metadata { return sdk.Metadata{Name: m.Name, Values: m.Values} }),
			Attachments: each.Map(response.Attachments, attachmentValue),
			Warnings:    each.Map(response.Warnings, (*wire.Fault).Value),
		}
		return answered(response.Error)
	})
	return extras, err
}

func attachmentValue(m *wire.Attachment) sdk.Attachment {
	return sdk.Attachment{
		Name: m.Name, MediaType: m.MediaType, LogTime: m.LogTime, CreateTime: m.CreateTime,
		Offset: m.Offset, Size: m.Size, Data: m.Data, Checksum: m.Checksum, ChecksumStart: m.ChecksumStart,
	}
}

func (f *file) Traffic(ctx context.Context) (traffic sdk.Traffic, err error) {
	err = f.call(ctx, func(c *call, request *wire.File) error {
		response, err := c.client.MeasureTraffic(c.ctx, &wire.MeasureTrafficRequest{File: request})
		if err = cmp.Or(err, f.checkPath(request)); err != nil {
			return err
		}
		c.config.BytesRead.Add(response.BytesRead)
		traffic = sdk.Traffic{Compression: response.Compression, Warnings: each.Map(response.Warnings, (*wire.Fault).Value)}
		traffic.Topics = each.Map(response.Topics, func(m *wire.TopicTraffic) sdk.TopicTraffic {
			return sdk.TopicTraffic{Topic: m.Topic, Rows: m.Rows, Bytes: m.Bytes, Span: m.Span.Value(), LargestGap: m.LargestGap.Value()}
		})
		return answered(response.Error)
	})
	return traffic, err
}
