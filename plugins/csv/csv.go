// Package csv decodes tables in text, as programs, people and spreadsheets save
// them. It finds the encoding, the separator, the header and the columns' types
// in a sample of the file, and options override each guess.
package csv

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/unspool/unspool/sdk"
)

// New returns the decoder of the format "csv".
func New() sdk.Decoder { return decoder{} }

type decoder struct{}

func (decoder) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{
		Name:       "csv",
		Version:    "1",
		Summary:    "CSV and other tables in text",
		Extensions: []string{".csv", ".tsv", ".tab", ".psv", ".txt"},
		Table:      true,
		Options:    describeOptions(),

		Capabilities: []sdk.Capability{sdk.CanResume},
	}
}

func (decoder) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	o, err := parseOptions(config.Options)
	if err != nil {
		return nil, err
	}
	return open(ctx, src, o, config)
}

func open(ctx context.Context, src sdk.Source, o *options, config sdk.Config) (_ sdk.File, err error) {
	t := &table{limits: config.Limits.OrDefault(), nest: o.nest, nulls: o.nulls}
	if config.Growing {
		return openGrowing(ctx, t, src, o, config.From)
	}
	if t.text, err = openText(ctx, src, o.encoding, config); err != nil {
		return nil, err
	}
	if err := t.findLayout(o); err != nil {
		return nil, err
	}
	if err := t.findTypes(ctx, o); err != nil {
		return nil, err
	}
	return t, t.describe(src.Name())
}

func (t *table) describe(file string) (err error) {
	t.topic.Name, t.topic.Encoding = topicName(file), "csv"
	t.topic.Schema, err = t.schema()
	return err
}

func topicName(file string) string {
	switch ext := path.Ext(file); strings.ToLower(ext) {
	case ".gz", ".zst", ".zstd":
		file = strings.TrimSuffix(file, ext)
	}
	return cmp.Or(strings.TrimSuffix(file, path.Ext(file)), file, "table")
}
