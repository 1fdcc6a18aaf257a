package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/app/cat"
	"github.com/unspool/unspool/internal/interleave"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/flagvalue"
)

func (h *host) catCommand() *cobra.Command {
	var query catalog.Query
	var patterns []string
	forPeople := isTerminal(os.Stdout)
	cmd := &cobra.Command{
		Use:   "cat SOURCE...",
		Short: "Print the messages of several topics in time order",
		Example: `  unspool cat drive.mcap --start +41s --end +43s
  unspool cat drive.mcap -t /rosout -t '/nav/*' | jq .message`,
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&patterns, "topic", "t", nil, "only the topics of this name or `glob`; repeatable (default all)")
	addSelectionFlags(flags, &query, "start", "end", "time", "time-unit", "time-offset", "limit", "schema-mode")
	flags.Var(flagvalue.Choice(&forPeople, map[string]bool{"text": true, "jsonl": false}), "to", "the `format`: text or jsonl (default text on a terminal and jsonl in a pipe)")
	return h.sourceCommand(cmd, func(ctx context.Context, s *sources, files *catalog.Catalog) error {
		options := cat.Options{ForPeople: forPeople, Limit: query.Limit}
		query.Limit = nil // It counts the messages of all topics.
		plans, err := files.PlanTopics(ctx, patterns, query)
		if err != nil {
			return err
		}
		options.Topics = each.Map(plans, func(p *core.Plan) string { return p.TopicID })
		return cat.Print(os.Stdout, interleave.Read(ctx, s.registry, plans, interleave.Options{Options: h.options}), options)
	})
}
