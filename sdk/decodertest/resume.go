package decodertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A growingFile is the sample, read in incrementes as if it were being written.
type growingFile struct {
	*checker
	position sdk.Position
	followed []*followedTopic
}

// A followedTopic is what the incrementes have given of one topic.
type followedTopic struct {
	*topic
	rows uint64
	// got is nil until there are rows. Its request has the fields that a plain read shares.
	got *digest
	// first lists the topic as the first increment with rows did.
	first sdk.Topic
}

func (c *checker) checkResume(ctx context.Context) error {
	switch {
	case !slices.Contains(c.descriptor.Capabilities, sdk.CanResume):
		return skip("the decoder reads only finished files")
	case len(c.chosen()) == 0:
		return noRows
	}
	g := &growingFile{checker: c}
	for _, t := range c.chosen() {
		g.followed = append(g.followed, &followedTopic{topic: t})
	}
	size := c.sample.Size()
	for _, n := range append(cutSizes(size), size) {
		err := g.growTo(ctx, n)
		if c.sampleIsText() && errors.Is(err, fault.InvalidRequest) {
			return skip("the sample's first lines do not show the types or the layout of the rest")
		} else if err != nil {
			return ownBreach(fmt.Errorf("with the sample grown to %d of its %d bytes, %w", n, size, err))
		}
		if g.position.Closed {
			break
		}
	}
	for _, t := range g.followed {
		if err := g.compare(ctx, t); err != nil {
			return t.failed("in incrementes", err)
		}
	}
	return g.checkCost(ctx)
}

func (g *growingFile) growTo(ctx context.Context, size int64) (err error) {
	src := &cutSource{Source: g.sample, size: size}
	defer src.removeCopy()
	f, err := g.openWith(ctx, src, sdk.Config{Growing: true, From: g.position.State})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.close(ctx)) }()
	resumer, ok := f.decoded.(sdk.Resumer)
	if !ok {
		return errors.New("the file does not implement Resumer")
	}
	before := g.position.Offset
	if err := f.call(ctx, nil, func(ctx context.Context) (err error) { g.position, err = resumer.Position(ctx); return err }); err != nil {
		return fmt.Errorf("asking for its position: %w", err)
	}
	switch p, damage := g.position, f.damageSoFar(); {
	case len(damage) > 0 && len(g.file.damageSoFar()) == 0:
		return fmt.Errorf("it warns with %s where it should wait: %s", string(damage[0].Kind), damage[0].Message)
	case p.Offset < before || p.Offset > size:
		return fmt.Errorf("its position moves from byte %d to %d", before, p.Offset)
	case slices.ContainsFunc(p.Witness, func(r scan.Range) bool { return r.End > uint64(p.Offset) }):
		return errors.New("a witness lies past its position")
	}
	for _, t := range g.followed {
		i := slices.IndexFunc(f.listed, func(listed sdk.Topic) bool { return listed.Name == t.Name })
		if i < 0 || f.listed[i].Err != nil {
			continue
		}
		if err := t.readIncrement(ctx, f, f.listed[i]); err != nil {
			return t.failed("on", err)
		}
	}
	return nil
}

func (t *followedTopic) readIncrement(ctx context.Context, f *file, listed sdk.Topic) error {
	switch {
	case listed.Rows == nil || *listed.Rows < t.rows:
		return fmt.Errorf("its count does not include the %d rows before the position", t.rows)
	case *listed.Rows == t.rows:
		return nil
	case t.got == nil:
		part, err := newTopic(listed, t.seed)
		if err != nil {
			return err
		}
		t.first = listed
		t.got = t.newDigest(sdk.Request{Fields: fieldpath.Select(sharedFields(part.fields, t.fields)...), LogTime: t.HasLogTime})
	case !column.EqualSchemas(listed.Schema, t.first.Schema):
		return errors.New("its columns are not those of the increment before")
	}
	t.got.request.Rows, t.rows = scan.MaskOf(scan.Range{Start: t.rows, End: *listed.Rows}), *listed.Rows
	r := &read{Request: sdk.Request{Rows: t.got.request.Rows, LogTime: t.HasLogTime}, onBatch: t.got.add}
	return r.run(ctx, f, t.Name)
}

// compare allows that the last rows are still waited for, if the sample has an open end.
func (g *growingFile) compare(ctx context.Context, t *followedTopic) error {
	if waits := !g.position.Closed && g.position.Offset < g.sample.Size(); !waits && t.rows < t.end {
		return fmt.Errorf("they end at row %d of %d, with no byte left", t.rows, t.end)
	} else if t.got == nil {
		return nil
	}
	request := t.got.request
	request.Rows = scan.MaskOf(scan.Range{End: t.rows})
	expected, err := g.expect(ctx, t.topic, request)
	if err != nil {
		return err
	}
	return t.got.differsFrom(expected[0])
}

// checkCost makes sure that going on by a few bytes does not read a large file again.
func (g *growingFile) checkCost(ctx context.Context) error {
	const minBytes = 4 << 20
	size := g.sample.Size()
	if size < minBytes {
		return nil
	}
	near := &growingFile{checker: g.checker}
	if err := near.growTo(ctx, size-2); err != nil {
		return err
	}
	src := &countedSource{cutSource: &cutSource{Source: g.sample, size: size - 1}}
	defer src.removeCopy()
	f, err := g.openWith(ctx, src, sdk.Config{Growing: true, From: near.position.State})
	if err != nil {
		return err
	}
	if left := size - near.position.Offset; src.read.Load() > 4*left+size*3/4 {
		err = fmt.Errorf("going on from byte %d of %d reads %d bytes", near.position.Offset, size, src.read.Load())
	}
	return errors.Join(err, f.close(ctx))
}

type countedSource struct {
	*cutSource
	read atomic.Int64
}

func (s *countedSource) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.cutSource.ReadAt(p, offset)
	s.read.Add(int64(n))
	return n, err
}
