// Package ulog decodes PX4's ULog files: each subscription is a topic, and so are the
// log lines, parameters, information messages and dropouts.
//
// The format has no index. Opening a file walks its messages once, and notes for each
// segment of them which topics have how many rows there, and between which times. The
// host keeps those notes for later opens.
package ulog

import (
	"context"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// New returns the decoder of the format "ulog".
func New() sdk.Decoder { return decoder{} }

type decoder struct{}

func (decoder) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{
		Name:       "ulog",
		Version:    "1",
		Summary:    "PX4 ULog flight logs",
		Extensions: []string{".ulg"},
		// An encrypted log is claimed too, to tell the user what it is.
		Magic:        []string{magic, encryptedMagic},
		Capabilities: []sdk.Capability{sdk.CanSplit, sdk.CanResume, sdk.CanKeepIndex, sdk.CanListExtras, sdk.CanMeasureTraffic},
	}
}

func (decoder) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	if config.Growing {
		return openGrowing(ctx, src, config)
	}
	h, err := readHeader(src, config.Warn)
	if err != nil {
		return nil, err
	}
	s := newScanner(ctx, src, config, h)
	defer s.free()
	if kept := parseKeptIndex(config.Index, src.Size()); kept != nil {
		s.adopt(kept)
	} else if err := s.scan(h.ends); err != nil {
		return nil, err
	}
	return &file{src, s.index}, nil
}

type file struct {
	src sdk.Source
	*index
}

func (*file) Close() error { return nil }

func (f *file) Topics(context.Context) ([]sdk.Topic, error) {
	described := make([]sdk.Topic, len(f.topics))
	for i, t := range f.topics {
		described[i] = t.describe()
		described[i].RecordingStart = new(f.began)
	}
	return described, nil
}

// readable returns the topic of that name, or the reason why it cannot be read.
func (f *file) readable(name string) (*topic, error) {
	t, ok := f.named[name]
	if !ok {
		return nil, fault.New(fault.TopicNotInFile, "there is no topic %s", name)
	}
	return t, t.err
}

func (f *file) Splits(_ context.Context, req *sdk.SplitRequest) ([]scan.Split, error) {
	t, err := f.readable(req.Topic)
	if err != nil {
		return nil, err
	}
	splits := make([]scan.Split, 0, 1+len(t.extents))
	if t.rowsBefore > 0 {
		splits = append(splits, scan.Split{Rows: scan.Range{End: t.rowsBefore}})
	}
	for _, p := range t.extents {
		s := &f.segments[p.segment]
		split := scan.Split{Rows: p.rows, Bytes: []scan.Range{{Start: uint64(s.start), End: uint64(s.end)}}}
		if t.timed {
			split.LogTime = &p.span
		}
		splits = append(splits, split)
	}
	return splits, nil
}
