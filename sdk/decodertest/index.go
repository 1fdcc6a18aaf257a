package decodertest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/unspool/unspool/sdk"
)

const noIndex skip = "the decoder gives no index of the sample"

func (c *checker) checkIndex(ctx context.Context) error {
	if !slices.Contains(c.descriptor.Capabilities, sdk.CanKeepIndex) {
		return skip("the decoder does not declare that it keeps an index")
	}
	own, err := c.file.index(ctx)
	if err != nil {
		return err
	}
	// A format may need an index only for files that lack their end.
	half := &cutSource{Source: c.sample, size: c.sample.Size() / 2}
	defer half.removeCopy()
	foreign, err := c.checkIndexOfCut(ctx, half)
	if err != nil {
		return fmt.Errorf("with the sample cut to %d bytes: %w", half.size, err)
	}
	if len(own)+len(foreign) == 0 {
		return noIndex
	}
	for _, given := range []struct {
		what  string
		index []byte
	}{
		{"its own index", own},
		{"the first half of its index", own[:len(own)/2]},
		{"an index of noise", bytes.Repeat([]byte("\x01\xff\x80noise"), 32)},
		{"the index of a shorter file", foreign},
	} {
		if len(given.index) == 0 {
			continue
		}
		if err := c.sameWithIndex(ctx, given.index); err != nil {
			// The cause is not wrapped: it would break the rule that it names, and not this one.
			return fmt.Errorf("with %s: %s", given.what, err.Error())
		}
	}
	return nil
}

func (f *file) index(ctx context.Context) (index []byte, err error) {
	indexer, ok := f.decoded.(sdk.Indexer)
	if !ok {
		return nil, errors.New("the descriptor declares an index, and the file has no method Index")
	}
	err = f.call(ctx, nil, func(ctx context.Context) (err error) {
		index, err = indexer.Index(ctx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("asking for its index: %w", err)
	}
	return index, nil
}

// checkIndexOfCut returns the index of a damaged file, once that is known to give the same
// listing and warnings. It returns none if the decoder refuses the file.
func (c *checker) checkIndexOfCut(ctx context.Context, src sdk.Source) (index []byte, err error) {
	plain, refusal := c.open(ctx, src)
	if refusal != nil {
		return nil, nil // The rule cut-files judges a refusal.
	}
	defer func() { err = errors.Join(err, plain.close(ctx)) }()
	if index, err = plain.index(ctx); err != nil || len(index) == 0 {
		return nil, err
	}
	indexed, err := c.openWith(ctx, src, sdk.Config{Index: index})
	if err != nil {
		return nil, err
	}
	return index, errors.Join(indexed.sameListing(plain), indexed.close(ctx))
}

func (c *checker) sameWithIndex(ctx context.Context, index []byte) (err error) {
	src, err := c.freshSample(ctx)
	if err != nil {
		return err
	}
	f, err := c.openWith(ctx, src, sdk.Config{Index: index})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.close(ctx)) }()
	if err := f.sameListing(c.file); err != nil {
		return err
	}
	if err := c.sameAsSample(ctx, f); err != nil || !c.declaresSplits() {
		return err
	}
	return c.sameSplits(ctx, f)
}

// sameListing compares a file with one that was opened without an index.
func (f *file) sameListing(plain *file) error {
	if got, want := fmt.Sprint(f.damageSoFar()), fmt.Sprint(plain.damageSoFar()); got != want {
		return fmt.Errorf("the warnings are %s, and without an index %s", got, want)
	}
	if len(f.listed) != len(plain.listed) {
		return fmt.Errorf("%d topics are listed, and without an index %d", len(f.listed), len(plain.listed))
	}
	for i, got := range f.listed {
		want := plain.listed[i]
		if got.Name != want.Name || !got.Schema.Equal(want.Schema) || (got.Err == nil) != (want.Err == nil) ||
			!reflect.DeepEqual(got.Rows, want.Rows) || !reflect.DeepEqual(got.LogSpan, want.LogSpan) {
			return fmt.Errorf("%s is listed in another place, or with other rows, times or fields, than without an index", want.Name)
		}
	}
	return nil
}

func (c *checker) sameSplits(ctx context.Context, f *file) error {
	indexed := *c
	indexed.file = f
	for _, t := range c.chosen() {
		want, _ := c.splitsOf(ctx, t, nil) // The rule splits judges these.
		if got, _ := indexed.splitsOf(ctx, t, nil); !reflect.DeepEqual(got, want) {
			return fmt.Errorf("%s has other splits than without an index", t.Name)
		}
	}
	return nil
}
