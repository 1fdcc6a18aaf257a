package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/frames"
)

func (h *host) framesCommand() *cobra.Command {
	var query catalog.Query
	var path string
	isMovie := func() bool { return strings.EqualFold(filepath.Ext(path), ".mp4") }
	cmd := &cobra.Command{
		Use:   "frames SOURCE... -o DIR|FILE.mp4",
		Short: "Write a camera's frames as pictures or a movie",
		Example: `  unspool frames drive.mcap -t /camera/image_raw --every 1s -o frames/
  unspool frames drive.mcap -t /camera/video --start +10s --end +20s -o clip.mp4`,
		PreRunE: func(*cobra.Command, []string) error {
			otherFiles := []string{".mkv", ".mov", ".avi", ".webm", ".gif", ".png", ".jpg", ".jpeg", ".npy", ".h264", ".h265"}
			if path == "" || path == "-" || slices.Contains(otherFiles, strings.ToLower(filepath.Ext(path))) {
				return fault.New(fault.InvalidRequest, "frames needs -o with a folder, or with a name that ends in .mp4")
			}
			return nil
		},
	}
	addSelectionFlags(cmd.Flags(), &query, "topic", "start", "end", "time", "time-unit", "time-offset", "rows", "where", "limit", "tail",
		"every", "with", "with-time", "with-offset", "tolerance", "match", "order", "schema-mode")
	cmd.Flags().StringVarP(&path, "output", "o", "", "the `folder` for a file per frame, or a movie's name, which ends in .mp4")
	return h.queryCommand(cmd, &query, func(ctx context.Context, s *sources, files *catalog.Catalog) (err error) {
		inputs := append(files.Paths(), cmd.Flags().Args()...)
		mayReplace := func(path string) error { return (&destination{path: path}).refuseInputs(inputs) }
		job := frames.Job{Files: files, Query: query, Opener: s.registry, Options: h.options, AtExit: h.atExit}
		count := 0
		if !isMovie() {
			count, err = job.WriteFolder(ctx, path, mayReplace)
		} else if err = mayReplace(path); err == nil {
			count, err = job.WriteMovie(ctx, path)
		}
		if err == nil && isTerminal(os.Stderr) {
			h.log.print("frames", count, fmt.Sprintf("frames written: %d", count))
		}
		return err
	})
}
