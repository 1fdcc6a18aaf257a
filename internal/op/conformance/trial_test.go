package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op/operators"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/stream"
)

// A trial is one query over one set of random logs.
type trial struct {
	ctx      context.Context
	random   *rand.Rand
	registry *registry.Registry
	query    catalog.Query
	logs     []log
	// folder has the logs, and live is where a follower sees them grow.
	folder, live string
	// cuts counts the slices beyond each plan's first.
	cuts *int
}

type row struct {
	number uint64
	time   int64
	json   string
}

// queryOf takes the topic and the filter out of an example's flags.
func queryOf(example map[string][]string) catalog.Query {
	q := catalog.Query{Topic: cmp.Or(strings.Join(example["topic"], ""), "/main"), Where: strings.Join(example["where"], ""), Flags: maps.Clone(example)}
	delete(q.Flags, "topic")
	delete(q.Flags, "where")
	return q
}

func newTrial(t *testing.T, r *registry.Registry, flags map[string][]string, seed uint64, cuts *int) *trial {
	t.Helper()
	c := &trial{
		ctx: t.Context(), random: rand.New(rand.NewPCG(seed, 14)), registry: r,
		query: queryOf(flags), folder: t.TempDir(), live: t.TempDir(), cuts: cuts,
	}
	for i := range 1 + c.random.IntN(3) {
		c.logs = append(c.logs, randomLog(c.random, 1000+uint64(i)*c.random.Uint64N(400)))
		if err := os.WriteFile(filepath.Join(c.folder, fmt.Sprintf("%c.mcap", 'a'+i)), c.logs[i], 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if seed%3 == 0 && c.query.Topic == "/main" {
		c.query.Fields = []string{"id", "v.text"}
	}
	return c
}

// run returns the first way in which the rows differ from those of a plain read.
func (c *trial) run() (err error) {
	defer func() {
		if failure, ok := recover().(error); ok {
			err = failure
		}
	}()
	plan := c.plan(c.folder, c.query)
	want := c.read(plan, core.Options{})
	return errors.Join(c.checkResources(plan, want), c.checkSlices(plan, want), c.checkWindow(want), c.checkFollower())
}

func ignore(*fault.Error) {}

// plan passes through JSON, as one that is stored does.
func (c *trial) plan(source string, q catalog.Query) *core.Plan {
	files := must(catalog.Open(c.ctx, c.registry, []string{source}, catalog.Config{OnWarning: ignore}))
	return must(core.ParsePlan(must(json.Marshal(must(files.Plan(c.ctx, q))))))
}

func (c *trial) read(plan *core.Plan, options core.Options) []row {
	options.OnWarning = ignore
	result := must(core.Execute(c.ctx, plan, c.registry, options))
	return collect(result.Batches(), result.Schema())
}

func collect(batches iter.Seq2[arrow.RecordBatch, error], schema *arrow.Schema) (rows []row) {
	for batch, err := range batches {
		if must(batch, err); batch.NumRows() == 0 || !batch.Schema().Equal(schema) {
			panic(fmt.Errorf("a batch of %d rows has the %s", batch.NumRows(), batch.Schema()))
		}
		var texts []json.RawMessage
		must(0, json.Unmarshal(must(batch.MarshalJSON()), &texts))
		for i, text := range texts {
			rows = append(rows, row{batch.Column(0).(*array.Uint64).Value(i), arrow.GetValues[int64](batch.Column(1).Data(), 1)[i], string(text)})
		}
		batch.Release()
	}
	return rows
}

func compare(what string, got, want []row) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("%s: row %d is\n%s, not\n%s", what, i, got[i].json, want[i].json)
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("%s: %d rows, not %d", what, len(got), len(want))
	}
	return nil
}

func (c *trial) checkResources(plan *core.Plan, want []row) error {
	for _, options := range []core.Options{{BatchBytes: 1, Workers: 1, Partitions: 1}, {BatchBytes: 400, Workers: 4}, {Memory: 1}} {
		what := fmt.Sprintf("batches of %d bytes, %d workers, memory %d", options.BatchBytes, options.Workers, options.Memory)
		options.Budget = core.NewBudget(1 << 30)
		if err := compare(what, c.read(plan, options), want); err != nil {
			return err
		}
		if held := options.Budget.Used(); held != 0 {
			return fmt.Errorf("%s: %d bytes are still held", what, held)
		}
	}
	return nil
}

func (c *trial) checkSlices(plan *core.Plan, want []row) error {
	schema, plans, err := core.Slice(c.ctx, plan, c.registry, core.Options{}, 1+c.random.Int64N(3000))
	var got []row
	for _, slice := range must(plans, err) {
		stored := must(core.ParsePlan(must(json.Marshal(slice))))
		got = append(got, collect(must(core.Execute(c.ctx, stored, c.registry, core.Options{OnWarning: ignore})).Batches(), schema)...)
	}
	*c.cuts += len(plans) - 1
	return compare("in slices", got, want)
}

func (c *trial) checkWindow(all []row) error {
	if len(all) == 0 {
		return nil
	}
	a, b := all[c.random.IntN(len(all))].time, all[c.random.IntN(len(all))].time
	q, start, end := c.query, min(a, b)-c.random.Int64N(2), max(a, b)+c.random.Int64N(2)
	q.Start, q.End = &catalog.Instant{Nanos: start}, &catalog.Instant{Nanos: end}
	want := slices.DeleteFunc(slices.Clone(all), func(r row) bool { return r.time < start || r.time > end })
	return compare(fmt.Sprintf("from %d to %d", start, end), c.read(c.plan(c.folder, q), core.Options{}), want)
}

// checkFollower lets the first log grow, and restarts the follower every few rows.
func (c *trial) checkFollower() error {
	config := stream.Config{Query: c.query, Once: true, Options: core.Options{OnWarning: ignore, BatchBytes: 300}}
	if s, err := stream.Open(c.ctx, c.registry, []string{c.live}, config); err == nil {
		s.Stop()
	} else if errors.Is(err, fault.InvalidRequest) && !c.canBeFollowed() {
		return nil
	} else {
		return err
	}
	file := must(os.Create(filepath.Join(c.live, "a.mcap")))
	defer file.Close() //nolint:errcheck // The rows show whether it was written.
	var got []row
	var stored []byte
	for rest := c.logs[0]; len(rest) > 0; {
		rest = rest[must(file.Write(rest[:min(len(rest), 600+c.random.IntN(4000))])):]
		for more := true; more; {
			config.Query.Limit = new(1 + c.random.Uint64N(20))
			s := must(stream.Open(c.ctx, c.registry, []string{c.live}, config))
			offset := must(s.InitialOffset(c.ctx, stream.Start{}))
			if stored != nil {
				must(0, json.Unmarshal(stored, &offset))
			}
			epoch := must(s.Plan(c.ctx, offset))
			got = append(got, collect(epoch.Batches(c.ctx), epoch.Offset().Schema())...)
			stored, more = must(json.Marshal(epoch.Offset())), s.LimitReached()
			s.Stop()
		}
	}
	return compare("with restarts", got, c.read(c.plan(c.live, c.query), core.Options{}))
}

func (c *trial) canBeFollowed() bool {
	return !slices.ContainsFunc(must(c.query.Steps()), func(s core.Step) bool {
		operator := must(operators.Load(s.Op, s.Args))
		return !operator.Traits().Stateless || len(operator.Needs().Topics) > 0
	})
}
