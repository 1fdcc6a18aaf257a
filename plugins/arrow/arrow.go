// Package arrow decodes Arrow IPC files and streams, and so Feather 2, each as a table.
//
// Arrow's own reader allocates whatever a message claims, and reads every column. This
// package takes only the schema from it. It loads the buffers of the wanted columns itself,
// validates them, and copies them into batches of bounded size and plain types.
package arrow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const (
	fileMagic     = "ARROW1"
	feather1Magic = "FEA1"
	// continuation starts each message, since Arrow 0.15.
	continuation = "\xff\xff\xff\xff"
)

// New returns the decoder of the format "arrow".
func New() sdk.Decoder { return decoder{} }

type decoder struct{}

func (decoder) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{
		Name:         "arrow",
		Version:      "1",
		Summary:      "Arrow IPC files and streams, and Feather 2",
		Extensions:   []string{".arrow", ".arrows", ".feather", ".ipc"},
		Magic:        []string{fileMagic},
		Probe:        probe,
		Table:        true,
		Capabilities: []sdk.Capability{sdk.CanSplit, sdk.Auxiliary},
	}
}

// probe claims a stream, whose first bytes alone are no more than those of erased flash.
// It declines the netlists that share the extension .ipc.
func probe(name string, head []byte) sdk.Verdict {
	const prefix = 8
	isStream := len(head) > prefix && string(head[:len(continuation)]) == continuation
	switch {
	case isStream && startsSchema(head[prefix:]):
		return sdk.Mine
	case !isStream && strings.EqualFold(path.Ext(name), ".ipc") && !slices.Contains(head, 0):
		return sdk.NotMine
	}
	return sdk.Unsure
}

// A file never changes once it is open.
type file struct {
	src    sdk.Source
	limits scan.Limits

	// stored has a node for each column of the file, and schema those that can be read.
	stored []*node
	schema *arrow.Schema
	// dictionaries has the type of each dictionary's values.
	dictionaries map[int64]*node

	// messages are the dictionaries and record batches, in the order in which they apply.
	messages []message
	rows     uint64
	warnings []*fault.Error
}

func (decoder) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	f := &file{src: src, limits: config.Limits.OrDefault(), dictionaries: map[int64]*node{}}
	if err := f.listMessages(ctx); err != nil {
		return nil, fault.From(err, fault.CorruptFile)
	}
	for _, warning := range f.warnings {
		config.Warn(warning)
	}
	return f, nil
}

func (f *file) Topics(context.Context) ([]sdk.Topic, error) {
	name := f.src.Name()
	name = cmp.Or(strings.TrimSuffix(name, path.Ext(name)), name, "table")
	return []sdk.Topic{{Name: name, Encoding: "arrow", Schema: f.schema, Rows: new(f.rows)}}, nil
}

func (f *file) Splits(context.Context, *sdk.SplitRequest) ([]scan.Split, error) {
	var splits []scan.Split
	for _, m := range f.messages {
		if m.rows.Len() > 0 {
			splits = append(splits, scan.Split{Rows: m.rows, Bytes: []scan.Range{{Start: uint64(m.offset), End: uint64(m.end())}}})
		}
	}
	return splits, nil
}

func (*file) Close() error { return nil }

// isDamage reports whether err only says that bytes make no sense. An error with a kind
// comes from the source, a limit or a missing feature, and ends the read.
func isDamage(err error) bool {
	_, hasKind := errors.AsType[*fault.Error](err)
	return err != nil && !hasKind
}

// panicAsDamage is deferred around libraries that trust their input.
func panicAsDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("malformed data: %v", cause)
	}
}

// canceled gives an ended context a kind, so that it is not taken for damage.
func canceled(ctx context.Context) error {
	if cause := context.Cause(ctx); cause != nil {
		return fault.From(cause, fault.Canceled)
	}
	return nil
}
