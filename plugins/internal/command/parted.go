package command

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A partedFile makes a topic of each value of one column of a table. A topic has the columns in
// which some row of its own has a value.
type partedFile struct {
	table  sdk.File
	column string
	// unnamed is the topic of the rows that name none, as in JSON Lines.
	unnamed string
	limits  scan.Limits

	mu sync.Mutex
	// whole is the table's own topic. Both are set by the first listing that succeeds.
	whole  sdk.Topic
	topics []sdk.Topic
}

func (f *partedFile) Close() error { return f.table.Close() }

func (f *partedFile) Topics(ctx context.Context) ([]sdk.Topic, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.topics != nil {
		return f.topics, nil
	}
	tables, err := f.table.Topics(ctx)
	switch {
	case err != nil || len(tables) == 0:
		return nil, err
	case tables[0].Err != nil:
		return nil, tables[0].Err
	case !tables[0].Schema.HasField(f.column):
		return nil, fault.New(fault.CorruptFile, "there is no column %q; mend the command, or the manifest's command.topic", f.column)
	}
	f.whole = tables[0]
	c := &census{partedFile: f, byName: map[string]*tally{}}
	if err := f.table.Read(ctx, &sdk.Request{Topic: f.whole.Name}, c); err != nil {
		return nil, err
	}
	f.topics = c.topics()
	return f.topics, nil
}

// eachRun calls use for each run of rows with one topic.
func (f *partedFile) eachRun(rows arrow.RecordBatch, use func(topic string, from, to int) error) error {
	names := rows.Column(rows.Schema().FieldIndices(f.column)[0])
	topicAt := func(row int) string {
		if isBlank(names, row) {
			return f.unnamed
		}
		return names.ValueStr(row)
	}
	var to int
	for from := 0; from < names.Len(); from = to {
		topic := topicAt(from)
		for to = from + 1; to < names.Len() && topicAt(to) == topic; {
			to++
		}
		if err := use(topic, from, to); err != nil {
			return err
		}
	}
	return nil
}

// isBlank counts empty text too, since that is how a CSV leaves a cell out.
func isBlank(values arrow.Array, i int) bool {
	text, isText := values.(*array.String)
	return values.IsNull(i) || isText && text.Value(i) == ""
}

// A census is the sink of the pass that lists the topics.
type census struct {
	*partedFile
	all    []*tally
	byName map[string]*tally
}

type tally struct {
	name string
	rows uint64
	// filled tells for each column whether a row has a value in it.
	filled []bool
}

func (*census) Warn(*fault.Error) error { return nil } // Each read meets it again.
func (*census) Credit() int64           { return 0 }

func (c *census) Write(b scan.Batch) error {
	defer b.Release()
	return c.eachRun(b.Values, func(topic string, from, to int) error {
		t := c.byName[topic]
		if t == nil {
			if len(c.all) >= c.limits.Columns {
				return fault.New(fault.LimitExceeded, "the column %s has more than %d values; check command.topic, or raise --max-columns", c.column, c.limits.Columns)
			}
			t = &tally{name: strings.Clone(topic), filled: make([]bool, b.Values.NumCols())}
			c.all, c.byName[t.name] = append(c.all, t), t
		}
		t.rows += uint64(to - from)
		for k, values := range b.Values.Columns() {
			for i := from; i < to && !t.filled[k]; i++ {
				t.filled[k] = !isBlank(values, i)
			}
		}
		return nil
	})
}

func (c *census) topics() []sdk.Topic {
	topics := []sdk.Topic{}
	for _, t := range c.all {
		var fields []arrow.Field
		for k, f := range c.whole.Schema.Fields() {
			if t.filled[k] {
				fields = append(fields, f)
			}
		}
		topics = append(topics, sdk.Topic{Name: t.name, Encoding: c.whole.Encoding, Schema: arrow.NewSchema(fields, nil), Rows: &t.rows})
	}
	return topics
}

func (f *partedFile) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	return f.ReadTopics(ctx, []*sdk.Request{req}, []sdk.Sink{out})
}

func (f *partedFile) ReadTopics(ctx context.Context, reqs []*sdk.Request, outs []sdk.Sink) error {
	topics, err := f.Topics(ctx)
	if err != nil {
		return err
	}
	p, paths := &parting{partedFile: f, byName: map[string]*share{}}, []fieldpath.Path{{f.column}}
	for i, req := range reqs {
		at := slices.IndexFunc(topics, func(t sdk.Topic) bool { return t.Name == req.Topic })
		if at < 0 {
			return fault.New(fault.TopicNotInFile, "there is no topic %s", req.Topic)
		}
		fields := slices.DeleteFunc(topics[at].Schema.Fields(), func(f arrow.Field) bool { _, wanted := req.Fields.Child(f.Name); return !wanted })
		for _, field := range fields {
			paths = append(paths, fieldpath.Path{field.Name})
		}
		s := &share{schema: arrow.NewSchema(fields, nil), out: outs[i], sameClock: slices.Equal(req.Clock.Field, reqs[0].Clock.Field)}
		p.shares, p.byName[req.Topic] = append(p.shares, s), s
	}
	whole := &sdk.Request{Topic: f.whole.Name, Fields: fieldpath.Select(paths...), BatchBytes: reqs[0].BatchBytes, Workers: reqs[0].Workers}
	if reqs[0].Clock.Kind == scan.FieldTime {
		whole.Clock = reqs[0].Clock
	}
	return f.table.Read(ctx, whole, p)
}

// A parting is the sink that hands the table's rows to their topics.
type parting struct {
	*partedFile
	shares []*share
	byName map[string]*share
}

// A share is one topic's part in a read.
type share struct {
	schema *arrow.Schema
	out    sdk.Sink
	// sameClock is set if the table's exact clock is this topic's too.
	sameClock bool
	next      uint64
	runs      [][2]int
}

func (p *parting) Credit() int64 { return p.shares[0].out.Credit() }

func (p *parting) Warn(warning *fault.Error) error {
	for _, s := range p.shares {
		if err := s.out.Warn(warning); err != nil {
			return err
		}
	}
	return nil
}

func (p *parting) Write(b scan.Batch) error {
	defer b.Release()
	err := p.eachRun(b.Values, func(topic string, from, to int) error {
		if s := p.byName[topic]; s != nil {
			s.runs = append(s.runs, [2]int{from, to})
		}
		return nil
	})
	for _, s := range p.shares {
		if err == nil && len(s.runs) > 0 {
			err = s.out.Write(s.take(b))
		}
	}
	return err
}

// take copies the share's runs out of a batch.
func (s *share) take(b scan.Batch) scan.Batch {
	gather := func(values arrow.Array) arrow.Array {
		builder := column.NewBuilder(values.DataType())
		for _, r := range s.runs {
			builder.AppendRange(values, r[0], r[1])
		}
		return builder.Finish()
	}
	columns, own := make([]arrow.Array, s.schema.NumFields()), scan.Batch{FirstRow: s.next}
	for i, f := range s.schema.Fields() {
		columns[i] = gather(b.Values.Column(b.Values.Schema().FieldIndices(f.Name)[0]))
		defer columns[i].Release()
	}
	if b.ExactClock != nil && s.sameClock {
		own.ExactClock = gather(b.ExactClock).(*array.Decimal128)
	}
	for _, r := range s.runs {
		s.next += uint64(r[1] - r[0])
	}
	own.Values, s.runs = array.NewRecordBatch(s.schema, columns, int64(s.next-own.FirstRow)), s.runs[:0]
	return own
}
