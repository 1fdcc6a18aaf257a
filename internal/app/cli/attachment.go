package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/info"
)

func (h *host) attachmentCommand() *cobra.Command {
	var name string
	var nth int
	out := &destination{host: h}
	cmd := &cobra.Command{Use: "attachment SOURCE NAME", Short: "Write one of a log's attachments"}
	cmd.Flags().StringVarP(&out.path, "output", "o", "", "write this `file`, whole or not at all (default stdout)")
	cmd.Flags().Var(count(&nth), "nth", "which of several attachments with this name, from 1")
	h.sourceCommand(cmd, func(ctx context.Context, s *sources, files *catalog.Catalog) error {
		if err := out.refuseInputs(files.Paths()); err != nil {
			return err
		}
		found, err := info.FindAttachment(ctx, files, name, nth)
		if err != nil {
			return err
		}
		content, err := s.registry.OpenAttachment(ctx, found.File.URI, found.Attachment)
		if err == nil {
			err = out.write(ctx, func(w io.Writer) error { return copyTo(w, out.name(), content) })
			_ = content.Close() // It was only read.
		}
		if failure := faultOf(err); failure != nil && failure.File == "" {
			return failure.InFile(found.File.Name)
		}
		return err
	})
	onSources := cmd.RunE
	cmd.Args = needs("a log and an attachment's name", cobra.ExactArgs(2))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if name = args[1]; out.isStdout() && isTerminal(os.Stdout) {
			return fault.New(fault.InvalidRequest, "an attachment may be binary, and stdout is a terminal; add -o FILE, or a pipe")
		}
		return onSources(cmd, args[:1])
	}
	return cmd
}

// copyTo takes an error without a kind for the output's.
func copyTo(out io.Writer, name string, content io.Reader) error {
	_, err := io.Copy(out, content)
	if err == nil {
		return nil
	}
	failure := fault.From(err, fault.OutputError)
	if failure.Kind == fault.OutputError {
		return failure.InFile(name)
	}
	return failure
}
