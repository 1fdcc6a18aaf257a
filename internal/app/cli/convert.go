package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/convert"
	"github.com/unspool/unspool/internal/mcapwrite"
)

func (h *host) convertCommand() *cobra.Command {
	var req convert.Request
	var compression string
	out := &destination{host: h}
	cmd := &cobra.Command{
		Use:   "convert SOURCE... -o OUT.mcap",
		Short: "Cut, merge and convert logs into one MCAP file",
		Example: `  unspool convert drive.mcap --start +40s --end +50s -o incident.mcap
  unspool convert flight.ulg -t 'vehicle_*' -o flight.mcap`,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if !strings.EqualFold(filepath.Ext(out.path), ".mcap") {
				return fault.New(fault.InvalidRequest, "convert needs -o FILE.mcap; `unspool read` and `unspool sync` write other formats")
			}
			req.Compression, err = mcapwrite.ParseCompression(compression)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&out.path, "output", "o", "", "write this MCAP `file`, whole or not at all")
	flags.StringArrayVarP(&req.Topics, "topic", "t", nil, "keep the topics that match this name or `glob`; repeatable (default all)")
	addSelectionFlags(flags, &req.Query, "start", "end", "time", "time-unit", "time-offset")
	flags.StringVar(&compression, "compression", string(mcapwrite.Zstd), "the `method` for chunks: zstd, lz4 or none")
	flags.BoolVar(&out.stats, "stats", false, "print messages written and bytes read on stderr")
	return h.sourceCommand(cmd, func(ctx context.Context, s *sources, files *catalog.Catalog) error {
		if err := out.refuseInputs(append(files.Paths(), flags.Args()...)); err != nil {
			return err
		}
		req.Registry, req.Files, req.Options = s.registry, files, h.options
		return out.convert(ctx, req)
	})
}

func (d *destination) convert(ctx context.Context, req convert.Request) error {
	began := time.Now()
	var messages int64
	err := d.write(ctx, func(out io.Writer) (err error) {
		if messages, err = convert.Write(ctx, out, req); err != nil {
			return fault.From(err, fault.OutputError)
		}
		return nil
	})
	if err != nil || !d.stats {
		return err
	}
	bytesRead, elapsed := req.Registry.BytesRead(), time.Since(began)
	d.log.print("stats", map[string]any{"rows": messages, "bytes_read": bytesRead, "seconds": elapsed.Seconds()},
		fmt.Sprintf("%d messages, %d bytes read, %v", messages, bytesRead, elapsed.Round(time.Millisecond)))
	return nil
}
