package serve

import (
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/app/describe"
	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/query"
	"github.com/unspool/unspool/internal/util/flagvalue"
	"github.com/unspool/unspool/output"
)

// An endpoint is one path of the HTTP API. The router and the OpenAPI document both read it.
type endpoint struct {
	path, summary string
	// formats are the values of the key "to", with the default first.
	formats []output.Format
	// keys, if set, are the only keys of a request that it takes.
	keys   []string
	answer func(*exchange, *Request) error
}

// toJSON is one JSON value, which is no format for rows.
const toJSON output.Format = "json"

var endpoints = []endpoint{
	{"/v1/topics", "List topics, with their types, row counts and time spans", []output.Format{toJSON, output.JSONL}, listingKeys, (*exchange).listTopics},
	{"/v1/schema", "Show the columns that a read would give", []output.Format{toJSON, output.Arrow}, nil, (*exchange).showSchema},
	{"/v1/read", "Read one topic", []output.Format{output.JSONL, output.CSV, output.Arrow, output.Parquet, output.MCAP, output.Table}, nil, (*exchange).read},
}

var mediaTypes = map[output.Format]string{
	toJSON: "application/json", output.JSONL: "application/x-ndjson", output.CSV: "text/csv; charset=utf-8", output.Table: "text/plain; charset=utf-8",
	output.Arrow: "application/vnd.apache.arrow.stream", output.Parquet: "application/vnd.apache.parquet", output.MCAP: "application/octet-stream",
}

// An outputChoice is what the outputKeys set, which only HTTP has.
type outputChoice struct {
	to    output.Format
	style encode.Options
}

var outputKeys = []string{"to", "no_csv_guard", "wide"}

// outputSettings sets the choice to its default, and returns what changes it.
func (e endpoint) outputSettings(choice *outputChoice) []query.Setting {
	choice.to = e.formats[0]
	formats := map[string]output.Format{}
	for _, format := range e.formats {
		formats[string(format)] = format
	}
	settings := []query.Setting{{Flag: "to", Value: flagvalue.Choice(&choice.to, formats), Help: "the output (default " + string(choice.to) + ")"}}
	if slices.Contains(e.formats, output.CSV) {
		settings = append(settings,
			switchSetting("no-csv-guard", "leave alone the text in CSV that a spreadsheet would run as a formula", &choice.style.NoCSVGuard),
			switchSetting("wide", "a table with every column, and every value whole", &choice.style.Wide))
	}
	return settings
}

func (e endpoint) name() string { return strings.TrimPrefix(e.path, "/v1/") }

func switchSetting(flag, help string, target *bool) query.Setting {
	return query.Setting{Flag: flag, Help: help, Switch: true, Value: flagvalue.New("bool", func(text string) (err error) {
		if *target, err = strconv.ParseBool(text); err != nil {
			return errors.New("it must be true or false")
		}
		return nil
	})}
}

func (x *exchange) listTopics(r *Request) error {
	_, topics, err := x.topics(r)
	if err != nil {
		return err
	}
	entries := x.entries(topics...)
	if x.output.to == toJSON {
		return x.writeJSON(entries)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = x.writeJSON(entries[i])
	}
	return err
}

func (x *exchange) showSchema(r *Request) error {
	schema, _, err := x.slice(r)
	if err != nil {
		return err
	}
	if x.output.to == toJSON {
		return x.writeJSON(describe.Field{Name: x.topic, Type: "struct", Fields: describe.Fields(schema.Fields())})
	}
	empty, err := output.New(x, x.output.to, schema)
	if err != nil {
		return err
	}
	return empty.Close()
}

func (x *exchange) read(r *Request) error {
	if _, ordered := r.given["order"]; x.output.to == output.MCAP && !ordered {
		r.Query.Order = core.TimeOrder
	}
	plan, err := x.plan(r)
	if err != nil {
		return err
	}
	style := x.output.style
	style.Name, style.Topic, style.ColumnOrder = "the response", lake.TopicOf(x.ctx, plan, x.registry), describe.ColumnOrder(r.Query, plan)
	result, err := core.Execute(x.ctx, plan, x.registry, x.options(r))
	if err != nil {
		return err
	}
	defer result.Close()
	return output.Write(x, x.output.to, countedRows{result, x.call}, style.Apply)
}

// countedRows counts a result's rows for the log and the metrics.
type countedRows struct {
	*core.Result
	call *call
}

func (r countedRows) Batches() iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range r.Result.Batches() {
			if err == nil {
				r.call.rows += batch.NumRows()
				r.call.server.metrics.rows.Add(batch.NumRows())
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}
