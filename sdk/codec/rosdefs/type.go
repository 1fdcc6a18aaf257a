package rosdefs

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/sdk/codec"
)

// A Type decodes a channel's payloads. Its error for one that does not fit says where the
// definition came from, and how to give another. If the definition is in doubt, its programs
// note a warning of kind [fault.AssumedDefinition] in their table.
type Type struct {
	codec.Type
	// Volatile is set if files on disk had a say in it; see sdk.Topic.
	Volatile bool

	origin, md5 string
	usesBuiltIn bool
	advice      string
	// warning is nil unless the definition is in doubt.
	warning error
	// assumedEmpty is set if only a payload with a value in it calls for the warning.
	assumedEmpty bool
}

func (t *Type) assume(format string, args ...any) {
	t.warning = fault.New(fault.AssumedDefinition, "%s; %s", fmt.Sprintf(format, args...), remedy)
}

// holdsValue tells a CDR payload from that of an empty message, which is a header and zeros.
func holdsValue(payload []byte) bool {
	const headerSize = 4
	return slices.ContainsFunc(payload[min(headerSize, len(payload)):], func(b byte) bool { return b != 0 })
}

// bestFit returns the first of the candidates that fit the most payloads.
func bestFit(candidates []*Type, sample iter.Seq[[]byte]) *Type {
	if len(candidates) == 1 || sample == nil {
		return candidates[0]
	}
	programs, fits := make([]codec.Program, len(candidates)), make([]int, len(candidates))
	for i, c := range candidates {
		programs[i] = c.Type.Compile(fieldpath.Select())
	}
	for payload := range sample {
		for i, p := range programs {
			table := column.NewTable(p.Schema())
			n, _ := p.Decode(table, [][]byte{payload})
			table.Finish().Release()
			fits[i] += n
		}
	}
	return candidates[slices.Index(fits, slices.Max(fits))]
}

// Compile implements [codec.Type].
func (t *Type) Compile(fields fieldpath.Selection) codec.Program {
	return advised{t.Type.Compile(fields), t}
}

type advised struct {
	codec.Program
	of *Type
}

func (p advised) Decode(dst *column.Table, payloads [][]byte) (int, error) {
	n, err := p.Program.Decode(dst, payloads)
	if p.of.warning != nil && n > 0 && (!p.of.assumedEmpty || slices.ContainsFunc(payloads[:n], holdsValue)) {
		dst.Warn(p.of.warning)
	}
	if _, hasKind := errors.AsType[*fault.Error](err); err != nil && !hasKind {
		err = fmt.Errorf("%w (%s)", err, p.of.advice)
	}
	return n, err
}

// CanSkip implements [codec.Skipper].
func (p advised) CanSkip() bool {
	skipper, ok := p.Program.(codec.Skipper)
	return ok && !p.of.assumedEmpty && skipper.CanSkip()
}

// Skips implements [codec.Skipper].
func (p advised) Skips(payload []byte, start, end int) bool {
	skipper, ok := p.Program.(codec.Skipper)
	return ok && !p.of.assumedEmpty && skipper.Skips(payload, start, end)
}
