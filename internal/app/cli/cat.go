package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/internal/app/cat"
	"github.com/unspool/unspool/internal/util/flagvalue"
)

func (h *host) catCommand() *cobra.Command {
	req := cat.Request{ForPeople: isTerminal(os.Stdout)}
	cmd := &cobra.Command{
		Use:   "cat SOURCE...",
		Short: "Print the messages of several topics in time order",
		Example: `  unspool cat drive.mcap --start +41s --end +43s
  unspool cat drive.mcap -t /rosout -t '/nav/*' | jq .message`,
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&req.Topics, "topic", "t", nil, "only the topics of this name or `glob`; repeatable (default all)")
	addSelectionFlags(flags, &req.Query, "start", "end", "time", "time-unit", "time-offset", "limit", "tail", "schema-mode")
	flags.Var(flagvalue.Choice(&req.ForPeople, map[string]bool{"text": true, "jsonl": false}), "to", "the `format`: text or jsonl (default text on a terminal and jsonl in a pipe)")
	return h.sourceCommand(cmd, func(ctx context.Context, s *sources, files *catalog.Catalog) error {
		req.Registry, req.Files, req.Options = s.registry, files, h.options
		return cat.Print(ctx, os.Stdout, req)
	})
}
