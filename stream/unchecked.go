package stream

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/registry"
)

// A checkpoint of version 1 has no checksum, so its offset is checked for consistency, and
// against the files, before it is used.

// checkDistinct finds a file that has two partitions, and so would give its rows twice.
func (o Offset) checkDistinct() error {
	type place struct {
		uri   anyText
		inode uint64
	}
	known := map[place]bool{}
	for _, f := range o.files {
		if f.Skipped || !f.Gone.IsZero() || f.isBlank() {
			continue
		}
		if known[place{f.URI, f.Inode}] {
			return damaged("it has %s twice", f.Name)
		}
		known[place{f.URI, f.Inode}] = true
	}
	return nil
}

// checkRows compares each growing file's next row with the count in its decoder's position.
func (v *survey) checkRows(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(cmp.Or(v.config.Options.Partitions, maxConcurrentPolls))
	for seen, f := range v.taken {
		if f.State == nil || f.Behind || f.Row == 0 && f.Partition == nil {
			continue
		}
		group.Go(func() error {
			if rows := v.rowsAtPosition(ctx, f, seen.uri); rows != nil && *rows != f.Row {
				return damaged("it counts %d rows of this file at a position that has %d", f.Row, *rows).InFile(seen.name)
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// rowsAtPosition returns nil if the decoder cannot tell. A poll reports why.
func (v *survey) rowsAtPosition(ctx context.Context, f *file, uri string) *uint64 {
	decoder, err := v.registry.Decoder(ctx, f.Format)
	if err != nil {
		return nil
	}
	stretch, err := v.registry.Stretch(ctx, registry.StretchRequest{
		URI: uri, Format: f.Format, Options: v.optionsFor(decoder.Descriptor()), From: f.State, UpTo: f.Size,
	})
	if err != nil || stretch.Position == nil {
		return nil
	}
	topic, err := stretch.Description.Topic(v.topic(v.epoch.from))
	if err != nil {
		return nil
	}
	return topic.Rows
}
