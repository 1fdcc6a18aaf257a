package convert

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/mcapwrite"
	"github.com/unspool/unspool/sdk"
)

// copyExtras writes each file's metadata and attachments. Metadata that an earlier file has
// too, as the splits of a recording do, is written once.
func (c *conversion) copyExtras(ctx context.Context) error {
	files, err := c.Files.Extras(ctx)
	if err != nil {
		return err
	}
	firstIn := map[[sha256.Size]byte]int{}
	for i, extras := range files {
		for _, m := range extras.Metadata {
			key := sha256.Sum256(fmt.Appendf(nil, "%q %q", m.Name, m.Values))
			if first, seen := firstIn[key]; seen && first != i {
				continue
			}
			firstIn[key] = i
			if err := c.writer.WriteMetadata(m.Name, m.Values); err != nil {
				return err
			}
		}
		for _, a := range extras.Attachments {
			if err := c.copyAttachment(ctx, extras.File, a); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *conversion) copyAttachment(ctx context.Context, file catalog.File, a sdk.Attachment) error {
	// Bytes that are written cannot be taken back, so one that may be skipped is checked first.
	if c.Options.OnDamage == core.SkipDamage && a.Checksum != 0 {
		err := c.withAttachment(ctx, file, a, func(content io.Reader) error {
			_, err := io.Copy(io.Discard, content)
			return err
		})
		if err != nil {
			warning := c.Options.OnDamage.Excuse(err)
			if warning == nil {
				return err
			}
			c.Options.OnWarning(warning)
			return nil
		}
	}
	return c.withAttachment(ctx, file, a, func(content io.Reader) error {
		return c.writer.WriteAttachment(mcapwrite.Attachment{
			Name: a.Name, MediaType: a.MediaType, LogTime: uint64(a.LogTime), CreateTime: uint64(a.CreateTime), Size: a.Size, Data: content,
		})
	})
}

func (c *conversion) withAttachment(ctx context.Context, file catalog.File, a sdk.Attachment, use func(io.Reader) error) error {
	content, err := c.Registry.OpenAttachment(ctx, file.URI, a)
	if err == nil {
		err = use(content)
		_ = content.Close() // It was only read.
	}
	if err == nil || errors.Is(err, fault.OutputError) {
		return err
	}
	return fault.From(err, fault.StorageError).InFile(file.Name)
}
