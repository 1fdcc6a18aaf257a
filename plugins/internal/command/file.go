package command

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A file is the command's output, as its reader has opened it.
type file struct {
	sdk.File
	log, output sdk.Source
	key         outputKey
	config      *Config
}

func (f *file) Topics(ctx context.Context) ([]sdk.Topic, error) {
	topics, err := f.File.Topics(ctx)
	if err != nil || f.config.Time == "" {
		return topics, inOutput(err)
	}
	topics = slices.Clone(topics)
	for i, t := range topics {
		if t.Err != nil {
			continue
		}
		switch path, found := fieldpath.Parse(t.Schema.Fields(), f.config.Time); {
		case found:
			topics[i].Clock = scan.Clock{Kind: scan.FieldTime, Field: path, Unit: f.config.TimeUnit}
		case t.Rows == nil || *t.Rows > 0:
			topics[i].Err = fault.New(fault.UnsupportedTimestamp, "the command prints no %q for %s; mend it, or the manifest's command.time", f.config.Time, t.Name)
		}
	}
	return topics, nil
}

func (f *file) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	return inOutput(f.File.Read(ctx, req, outputSink{out}))
}

func (f *file) ReadTopics(ctx context.Context, reqs []*sdk.Request, outs []sdk.Sink) error {
	sinks := make([]sdk.Sink, len(outs))
	for i, out := range outs {
		sinks[i] = outputSink{out}
	}
	return inOutput(sdk.ReadTopics(ctx, f.File, reqs, sinks))
}

type outputSink struct{ sdk.Sink }

func (s outputSink) Warn(warning *fault.Error) error {
	return s.Sink.Warn(aboutOutput(warning))
}

func (f *file) Splits(ctx context.Context, req *sdk.SplitRequest) ([]scan.Split, error) {
	splitter, ok := f.File.(sdk.Splitter)
	if !ok {
		return nil, nil
	}
	splits, err := splitter.Splits(ctx, req)
	splits = slices.Clone(splits)
	for i := range splits {
		splits[i].Bytes = nil // They are not the log's.
	}
	return splits, inOutput(err)
}

// indexPrefix has the index's version and the log's size.
func indexPrefix(log sdk.Source) []byte { return binary.AppendVarint([]byte{1}, log.Size()) }

// Index has the output's key, which saves summing the log again, and then the reader's index.
func (f *file) Index(ctx context.Context) (own []byte, err error) {
	if indexer, ok := f.File.(sdk.Indexer); ok {
		own, err = indexer.Index(ctx)
	}
	return slices.Concat(indexPrefix(f.log), f.key[:], own), err
}

func parseIndex(log sdk.Source, index []byte) (key outputKey, readers []byte, ok bool) {
	if index, ok = bytes.CutPrefix(index, indexPrefix(log)); !ok || len(index) < len(key) {
		return key, nil, false
	}
	return outputKey(index), index[len(key):], true
}
