package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/plot"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/query"
)

func (h *host) plotCommand() *cobra.Command {
	var (
		q       catalog.Query
		request plot.Request
		draw    func(*plot.Figure, io.Writer) error
	)
	out := &destination{host: h}
	cmd := &cobra.Command{
		Use:   "plot SOURCE... --y EXPR,...",
		Short: "Plot fields of a topic, in the terminal or as PNG or SVG",
		Example: `  unspool plot drive.mcap -t /imu --y angular_velocity
  unspool plot drive.mcap -t /odom --x pose.pose.position.x --y pose.pose.position.y -o path.svg`,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if draw, err = plotFormat(out.path); err != nil {
				return err
			}
			return request.Select(&q)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&request.Y, "y", nil, "draw a line for each number of `EXPR [as NAME],...`; repeatable")
	flags.StringVar(&request.X, "x", "", "put this `EXPR` on the x axis in place of time, with one scale for both axes")
	flags.StringVar(&request.Title, "title", "", "the `text` above the plot (default the topic and the source)")
	flags.StringVarP(&out.path, "output", "o", "", "write this .png or .svg `file`, whole or not at all")
	for _, s := range query.Settings(&q) {
		// --x and --y choose the columns.
		if !slices.Contains([]string{"select", "fields", "exclude", "flat", "timestamps", "image"}, s.Flag) {
			addSettings(flags, s)
		}
	}
	return h.queryCommand(cmd, &q, func(ctx context.Context, s *sources, files *catalog.Catalog) error {
		if err := out.refuseInputs(append(files.Paths(), flags.Args()...)); err != nil {
			return err
		}
		plan, err := files.Plan(ctx, q)
		if err != nil {
			return err
		}
		request.Title = cmp.Or(request.Title, plot.Title(lake.TopicOf(ctx, plan, s.registry), files.Paths()))
		result, err := core.Execute(ctx, plan, s.registry, h.options)
		if err != nil {
			return err
		}
		defer result.Close()
		stopProgress := out.showProgress(result)
		figure, err := request.Collect(result)
		stopProgress()
		if err != nil {
			return err
		}
		return out.write(ctx, func(w io.Writer) error { return draw(figure, w) })
	})
}

func plotFormat(path string) (func(*plot.Figure, io.Writer) error, error) {
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case extension == ".png":
		return (*plot.Figure).WritePNG, nil
	case extension == ".svg":
		return (*plot.Figure).WriteSVG, nil
	case path != "" && path != "-":
		return nil, fault.New(fault.InvalidRequest, "its extension names no format of a plot; use .png or .svg").InFile(path)
	}
	screen := plot.Terminal{Width: 80, Height: 24}
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		screen = plot.Terminal{Width: width, Height: height, Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	}
	return func(f *plot.Figure, w io.Writer) error { return f.WriteText(w, screen) }, nil
}
