// Package jsonl decodes JSON Lines: a table with an object for each row, or a topic for
// each value of one key.
//
// Opening a file surveys all of it, in parallel, so that the columns hold every key and
// every value. The result is the file's index, and later opens start from that.
package jsonl

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// New returns the decoder of the format "jsonl".
func New() sdk.Decoder { return decoder{} }

type decoder struct{}

func (decoder) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{
		Name:       "jsonl",
		Version:    "1",
		Summary:    "JSON Lines, with an object for each row",
		Extensions: []string{".jsonl", ".ndjson"},
		Probe:      probe,
		Table:      true,
		Options: []sdk.Option{
			{Name: sdk.TopicOption, Kind: sdk.SettingOption, Help: "the top-level key whose value names each line's topic"},
			{Name: sdk.TypesOption, Kind: sdk.SettingOption, Help: "NAME:TYPE,... with bool, int64, float64, timestamp or utf8, in place of the inferred types"},
			{Name: sdk.WidenOption, Kind: sdk.SettingOption, Help: "as types, but set by unspool to read several files together"},
		},
		Capabilities: []sdk.Capability{sdk.CanSplit, sdk.CanResume, sdk.CanKeepIndex, sdk.CanGroupRows, sdk.Auxiliary},
	}
}

// A file never changes once it is open.
type file struct {
	src    sdk.Source
	limits scan.Limits
	// topicKey is empty for a table. Lines that lack the key are in the topic named stem.
	topicKey, stem string
	types, widen   map[string]arrow.DataType
	growing        bool

	index  index
	topics []*topic
	byName map[string]*topic
}

func (decoder) Open(ctx context.Context, src sdk.Source, config sdk.Config) (_ sdk.File, err error) {
	f := &file{
		src: src, limits: config.Limits.OrDefault(), growing: config.Growing,
		topicKey: config.Options[sdk.TopicOption], stem: stem(src.Name()),
	}
	if f.types, err = config.Options.Types(sdk.TypesOption); err != nil {
		return nil, err
	}
	if f.widen, err = config.Options.Types(sdk.WidenOption); err != nil {
		return nil, err
	}
	if err := f.findIndex(ctx, config); err != nil {
		return nil, err
	}
	if err := f.describeTopics(); err != nil {
		return nil, err
	}
	for _, warning := range f.index.warnings() {
		config.Warn(warning)
	}
	return f, nil
}

func stem(name string) string {
	return cmp.Or(strings.TrimSuffix(name, path.Ext(name)), name, "table")
}

func (f *file) Topics(context.Context) ([]sdk.Topic, error) {
	topics := make([]sdk.Topic, len(f.topics))
	for i, t := range f.topics {
		topics[i] = t.Topic
	}
	return topics, nil
}

func (*file) Close() error { return nil }
