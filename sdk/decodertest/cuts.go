package decodertest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A cut is what became of reading the first bytes of the sample.
type cut struct {
	size int64
	rows uint64
	// told is set if a warning or an error said that something is wrong.
	told bool
}

func (c *checker) checkCuts(ctx context.Context) error {
	whole := cut{size: c.sample.Size()}
	for _, t := range c.chosen() {
		whole.rows += t.rows
	}
	var silent *cut
	for _, size := range cutSizes(whole.size) {
		result, err := c.readCut(ctx, size)
		if err != nil {
			return err
		}
		if !result.told && result.rows < whole.rows {
			silent = &result
		}
	}
	if silent == nil || c.sampleIsText() {
		return nil
	}
	return c.checkSilentCut(ctx, *silent, whole)
}

// cutSizes returns rising lengths: in the header, through the body and in the footer.
func cutSizes(size int64) []int64 {
	sizes := []int64{0, 1, 6, 19, size - 23, size - 7, size - 1}
	const parts = 11
	for i := range int64(parts) {
		sizes = append(sizes, size*i/parts+i)
	}
	slices.Sort(sizes)
	return slices.DeleteFunc(slices.Compact(sizes), func(n int64) bool { return n < 0 || n >= size })
}

// checkSilentCut judges a cut that lost rows without a word. That is right between two
// records of a format with no end marker, and nowhere else. To find a place that is
// surely inside a record, it looks for the byte with which the next row appears.
func (c *checker) checkSilentCut(ctx context.Context, before, after cut) error {
	rows := before.rows
	for after.size-before.size > 1 {
		middle, err := c.readCut(ctx, (before.size+after.size)/2)
		if err != nil {
			return err
		}
		if middle.rows > rows {
			after = middle
		} else {
			before = middle
		}
	}
	if before.told {
		return nil
	}
	return fmt.Errorf("cut to %d bytes, the sample ends in a record that one more byte would complete, and that is dropped with no warning", before.size)
}

// sampleIsText reports whether the sample is plain text, in which no length shows that a
// line is unfinished. Its last row may then have any values, or be left out.
func (c *checker) sampleIsText() bool {
	const looked = 64 << 10
	data := append(c.bytesAt(0, looked), c.bytesAt(max(0, c.sample.Size()-looked), looked)...)
	isUTF16 := bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
	return isUTF16 || !slices.ContainsFunc(data, func(b byte) bool { return b < '\t' })
}

func (c *checker) readCut(ctx context.Context, size int64) (cut, error) {
	src := &cutSource{Source: c.sample, size: size}
	defer src.removeCopy()
	result := cut{size: size}
	f, err := c.open(ctx, src)
	if err == nil {
		err = errors.Join(c.readCutTopics(ctx, f, &result), f.close(ctx))
		result.told = result.told || len(f.damageSoFar()) > 0
	} else {
		err = result.tell(err)
	}
	if err != nil {
		err = ownBreach(fmt.Errorf("with the sample cut to %d of its %d bytes, %w", size, c.sample.Size(), err))
	}
	return result, err
}

// tell notes a decoder's error, if there is one, and returns it unless it is an orderly
// refusal of the file.
func (result *cut) tell(err error) error {
	if err == nil {
		return nil
	}
	result.told = true
	if isMisconduct(err) {
		return err
	}
	if kind := kindOf(err); kind == fault.StorageError || kind == fault.Canceled {
		return fmt.Errorf("%w (as %s, though nothing but the file is wrong)", err, string(kind))
	}
	return nil
}

func (c *checker) readCutTopics(ctx context.Context, f *file, result *cut) error {
	for _, whole := range c.chosen() {
		// A table's topic may be named after anything.
		i := slices.IndexFunc(f.listed, func(t sdk.Topic) bool { return t.Name == whole.Name || c.descriptor.IsTable(c.config.Options) })
		if i < 0 {
			continue
		}
		if f.listed[i].Err != nil {
			if err := result.tell(f.listed[i].Err); err != nil {
				return err
			}
			continue
		}
		part, err := newTopic(f.listed[i], whole.seed)
		if err == nil {
			err = c.readPrefix(ctx, f, part, whole, result)
		}
		if err != nil {
			return whole.failed("plainly", err)
		}
	}
	return nil
}

// readPrefix makes sure that a cut file's topic has the first rows of the whole one.
func (c *checker) readPrefix(ctx context.Context, f *file, part, whole *topic, result *cut) error {
	shared := sharedFields(part.fields, whole.fields)
	request := sdk.Request{Fields: fieldpath.Select(shared...), LogTime: part.HasLogTime && whole.HasLogTime}
	got, r := whole.newDigest(request), &read{Request: sdk.Request{LogTime: request.LogTime}}
	r.onBatch = func(b scan.Batch) error {
		if r.rows > whole.end+uint64(result.size) {
			return broke(rowNumbersRule, "it goes on past %d rows, and the whole sample has %d", r.rows, whole.rows)
		}
		if err := got.add(b); err != nil {
			return broke(schemaRule, "%v", err)
		}
		return nil
	}
	err := r.run(ctx, f, part.Name)
	result.rows, result.told = result.rows+r.rows, result.told || r.damage != nil
	if part.Rows != nil && err == nil && (r.next > *part.Rows || r.rows < *part.Rows && r.damage == nil && len(f.damageSoFar()) == 0) {
		return fmt.Errorf("it is listed with %d rows, and has %d", *part.Rows, r.rows)
	}
	if err := result.tell(err); err != nil || r.rows == 0 {
		return err
	}
	request.Rows = scan.MaskOf(scan.Range{End: r.next})
	if c.sampleIsText() {
		if len(shared) == 0 {
			return nil // Too little is left for the decoder to see the same table in it.
		}
		request.Rows = scan.MaskOf(scan.Range{End: r.next - 1})
		got.dropLast()
	}
	expected, err := c.expect(ctx, whole, request)
	if err != nil {
		return err
	}
	return got.differsFrom(expected[0])
}
