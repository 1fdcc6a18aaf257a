package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/tf"
)

func (h *host) tfCommand() *cobra.Command {
	var asJSON bool
	var lists []string
	cmd := &cobra.Command{Use: "tf SOURCE...", Short: "Show the tree of coordinate frames, with each edge's rate"}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringArrayVar(&lists, tf.TopicsFlag.Name, nil, strings.Replace(tf.TopicsFlag.Help, "topics", "`topics`", 1))
	return h.sourceCommand(cmd, func(ctx context.Context, s *sources, files *catalog.Catalog) error {
		topics, err := transformTopics(lists, files)
		if err != nil {
			return err
		}
		var survey tf.Survey
		for _, topic := range topics {
			if err := s.surveyTopic(ctx, &survey, files, topic); err != nil {
				return err
			}
		}
		if warning := survey.Warning(); warning != nil {
			h.log.warn(warning)
		}
		if asJSON {
			return printJSON(survey.Edges())
		}
		return printFrames(survey.Edges())
	})
}

func transformTopics(lists []string, files *catalog.Catalog) (tf.Topics, error) {
	flag, values := tf.TopicsFlag, op.Values{}
	for _, list := range lists {
		value, err := flag.Parse(list)
		if err != nil {
			return nil, fault.New(fault.InvalidRequest, "--%s %s: %w", flag.Name, list, err)
		}
		values[flag.Name] = append(values[flag.Name], value)
	}
	return tf.TopicsFrom(values).Bind(files.TopicNames())
}

func (s *sources) surveyTopic(ctx context.Context, survey *tf.Survey, files *catalog.Catalog, topic string) error {
	plan, err := files.Plan(ctx, catalog.Query{Topic: topic, SchemaMode: catalog.Union})
	if err != nil {
		return err
	}
	for i := range plan.Partitions {
		one := *plan
		one.Partitions = plan.Partitions[i : i+1]
		if err := s.surveyFile(ctx, survey, &one, topic); err != nil {
			return err
		}
	}
	return nil
}

func (s *sources) surveyFile(ctx context.Context, survey *tf.Survey, plan *core.Plan, topic string) error {
	result, err := core.Execute(ctx, plan, s.registry, s.options)
	if err != nil {
		return err
	}
	defer result.Close()
	survey.NextFile()
	for rows, err := range result.Batches() {
		if err != nil {
			return err
		}
		err = survey.Add(topic, rows)
		if rows.Release(); err != nil {
			return err
		}
	}
	return nil
}

// A frameTree draws each edge once, though a frame may have several parents or lie on a loop.
type frameTree struct {
	undrawn map[string][]tf.Edge
	rows    []table.Row
}

func printFrames(edges []tf.Edge) error {
	if len(edges) == 0 {
		return printText("no transforms")
	}
	tree, isChild := frameTree{undrawn: map[string][]tf.Edge{}}, map[string]bool{}
	for _, e := range edges {
		tree.undrawn[e.Parent], isChild[e.Child] = append(tree.undrawn[e.Parent], e), true
	}
	for _, onLoop := range []bool{false, true} {
		for _, e := range edges {
			if isChild[e.Parent] == onLoop && tree.undrawn[e.Parent] != nil {
				tree.rows = append(tree.rows, table.Row{e.Parent, "", "", "", "", ""})
				tree.drawChildren(e.Parent, "")
			}
		}
	}
	return printText(renderTable(table.Row{"frame", "rate", "transforms", "start", "duration", "topic"}, tree.rows))
}

func (t *frameTree) drawChildren(parent, indent string) {
	const maxIndent = 400 // Bytes. Without it, a long chain's text would be quadratic.
	edges := t.undrawn[parent]
	delete(t.undrawn, parent)
	for i, e := range edges {
		branch, below := "├─ ", "│  "
		if i == len(edges)-1 {
			branch, below = "└─ ", "   "
		}
		if len(indent) > maxIndent {
			below = ""
		}
		rate, start, duration := "static", "", ""
		if !e.Static {
			rate, start, duration = "", readableTime(e.Start), time.Unix(0, e.End).Sub(time.Unix(0, e.Start)).Round(time.Millisecond).String()
		}
		if e.Rate != nil {
			rate = fmt.Sprintf("%.4g Hz", *e.Rate)
		}
		t.rows = append(t.rows, table.Row{indent + branch + e.Child, rate, e.Transforms, start, duration, e.Topic})
		t.drawChildren(e.Child, indent+below)
	}
}
