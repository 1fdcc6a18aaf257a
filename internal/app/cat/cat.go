// Package cat prints the messages of several topics, one to a line.
package cat

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"math"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/internal/interleave"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/registry"
)

// A Request says what to print.
type Request struct {
	Registry *registry.Registry
	Files    *catalog.Catalog
	// Topics are names or globs; none is every topic.
	Topics []string
	// Query's limit and tail count the messages of all topics together.
	Query   catalog.Query
	Options core.Options
	// ForPeople chooses lines of time, topic and message, in place of JSON Lines.
	ForPeople bool
}

// Print writes a line for each message. If the read fails, the lines before that are written whole.
func Print(ctx context.Context, w io.Writer, r Request) error {
	perTopic, noLimit := r.Query, new(uint64(math.MaxUint64))
	perTopic.Limit, perTopic.Tail = nil, nil
	plans, err := r.Files.PlanTopics(ctx, r.Topics, perTopic)
	limit := min(*cmp.Or(r.Query.Limit, noLimit), *cmp.Or(r.Query.Tail, noLimit))
	if err != nil || limit == 0 || len(plans) == 0 {
		return err
	}
	var skip uint64
	if r.Query.Tail != nil {
		if plans, skip, err = r.tail(ctx, plans); err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(w, encode.BufferSize)
	err = r.print(ctx, out, plans, skip, limit)
	return cmp.Or(err, outputFault(out.Flush()))
}

func (r Request) print(ctx context.Context, out *bufio.Writer, plans []*core.Plan, skip, limit uint64) error {
	topics, err := newTopics(topicNames(plans), r.ForPeople)
	if err != nil {
		return err
	}
	defer func() {
		for i := range topics {
			topics[i].release()
		}
	}()
	for run, err := range interleave.Read(ctx, r.Registry, plans, interleave.Options{Options: r.Options}) {
		if err != nil {
			return err
		}
		skipped := min(skip, uint64(run.End-run.Start))
		skip -= skipped
		for row := run.Start + int(skipped); row < run.End; row++ {
			if err := topics[run.Plan].print(out, run.Batch, row); err != nil {
				return err
			}
			if limit--; limit == 0 {
				return nil
			}
		}
	}
	return nil
}

func topicNames(plans []*core.Plan) []string {
	return each.Map(plans, func(p *core.Plan) string { return p.TopicID })
}

func outputFault(err error) error {
	if err == nil {
		return nil
	}
	return fault.From(err, fault.OutputError).InFile("stdout")
}
