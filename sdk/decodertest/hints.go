package decodertest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// smallBatches returns a batch size that divides the topic finely, but not so finely
// that a long one takes long.
func (t *topic) smallBatches() int { return int(1 + t.rows/8) }

func (t *topic) inSmallBatches() *read {
	return &read{Request: sdk.Request{BatchBytes: t.smallBatches()}}
}

func (c *checker) checkTuning(ctx context.Context) error {
	return c.eachChosen(func(t *topic) error {
		probes := []probe{
			{request: sdk.Request{BatchBytes: t.smallBatches(), Workers: 1}},
			{request: sdk.Request{BatchBytes: t.smallBatches() + 1000, Workers: 5}, starved: true},
			{request: sdk.Request{BatchBytes: 8 << 20, Workers: 3}},
		}
		for i, p := range probes {
			probes[i].how = fmt.Sprintf("with BatchBytes %d and Workers %d", p.request.BatchBytes, p.request.Workers)
			if p.starved {
				probes[i].how += ", and no credit"
			}
		}
		return c.compare(ctx, t, probes...)
	})
}

// checkOwnership keeps each batch until the next has come, and looks at it again.
func (c *checker) checkOwnership(ctx context.Context) error {
	return c.eachChosen(func(t *topic) error {
		h := hasher{seed: t.seed, fields: t.fields}
		var kept arrow.RecordBatch
		var before []uint64
		letGo := func() error {
			if kept == nil {
				return nil
			}
			defer func() { kept.Release(); kept = nil }()
			if len(kept.Columns()) == kept.Schema().NumFields() && array.ValidateRecordFull(kept) == nil {
				if after, err := h.rows(kept); err == nil && slices.Equal(before, after) {
					return nil
				}
			}
			return errors.New("a batch was released or changed after it had been written")
		}
		r := t.inSmallBatches()
		r.onBatch = func(b scan.Batch) (err error) {
			if err := letGo(); err != nil {
				return err
			}
			kept = b.Values
			kept.Retain()
			before, err = h.rows(kept)
			return err
		}
		err := r.run(ctx, c.file, t.Name)
		if err == nil {
			err = letGo()
		}
		return t.failed("in small batches", err)
	})
}

// checkFields takes one topic of every schema, since each is projected differently.
func (c *checker) checkFields(ctx context.Context) error {
	longest := map[string]*topic{}
	key := func(t *topic) string { return t.Encoding + rowType(t.Schema).String() }
	for _, t := range c.topics {
		if other := longest[key(t)]; t.rows > 0 && (other == nil || t.rows > other.rows) {
			longest[key(t)] = t
		}
	}
	if len(longest) == 0 {
		return noRows
	}
	for _, t := range c.topics {
		if longest[key(t)] != t {
			continue
		}
		var probes []probe
		for _, paths := range selections(t.fields, max(2, 24/len(longest))) {
			probes = append(probes, probe{how: "with " + describeFields(paths), request: sdk.Request{Fields: fieldpath.Select(paths...)}})
		}
		if err := c.compare(ctx, t, probes...); err != nil {
			return err
		}
	}
	return nil
}

// selections returns no field, two halves that between them have every leaf, and up to
// alone single fields from all levels.
func selections(fields []arrow.Field, alone int) [][]fieldpath.Path {
	var all []fieldpath.Path
	var halves [2][]fieldpath.Path
	var walk func(fieldpath.Path, []arrow.Field)
	walk = func(parent fieldpath.Path, fields []arrow.Field) {
		for _, f := range fields {
			path, children := parent.Child(f.Name), fieldpath.Children(f.Type)
			if all = append(all, path); len(children) == 0 {
				shorter := len(halves[0]) - len(halves[1])
				halves[shorter] = append(halves[shorter], path)
			}
			walk(path, children)
		}
	}
	walk(nil, fields)
	chosen := [][]fieldpath.Path{nil}
	for _, path := range spread(all, alone) {
		chosen = append(chosen, []fieldpath.Path{path})
	}
	if len(all) > 2 {
		chosen = append(chosen, halves[:]...)
	}
	return chosen
}

func describeFields(paths []fieldpath.Path) string {
	const maxShown = 4
	switch {
	case len(paths) == 0:
		return "no field"
	case len(paths) == 1:
		return "only the field " + paths[0].String()
	case len(paths) > maxShown:
		return fmt.Sprintf("the fields %v and %d more", paths[:maxShown], len(paths)-maxShown)
	}
	return fmt.Sprintf("the fields %v", paths)
}

func (c *checker) checkMasks(ctx context.Context) error {
	return c.eachChosen(func(t *topic) error {
		n := t.end
		var comb []scan.Range
		for start, step := uint64(1), max(3, n/40); start < n; start += step {
			comb = append(comb, scan.Range{Start: start, End: start + 1 + start%2})
		}
		probes := []probe{
			t.maskProbe("with a mask of no rows"),
			t.maskProbe("with a mask of the first row", scan.Range{End: 1}),
			t.maskProbe("with a mask of the last row and some beyond it", scan.Range{Start: n - 1, End: n + 5}),
			t.maskProbe("with a mask beyond the last row", scan.Range{Start: n, End: n + 5}),
			t.maskProbe(fmt.Sprintf("with the mask %d:%d", n/3, n-n/3), scan.Range{Start: n / 3, End: n - n/3}),
			t.maskProbe(fmt.Sprintf("from row %d on", n/2), rowsFrom(n/2)),
			t.maskProbe("with a mask of scattered rows", comb...),
		}
		narrow := t.maskProbe("with a mask of scattered rows and "+describeFields(t.lastField()), comb...)
		narrow.request.Fields = fieldpath.Select(t.lastField()...)
		return c.compare(ctx, t, append(probes, narrow)...)
	})
}

// maskProbe asks for the log time too, which must stay in step with the rows.
func (t *topic) maskProbe(how string, ranges ...scan.Range) probe {
	return probe{how: how, request: sdk.Request{Rows: scan.MaskOf(ranges...), LogTime: t.HasLogTime}}
}

func (t *topic) lastField() []fieldpath.Path {
	if len(t.fields) == 0 {
		return nil
	}
	return []fieldpath.Path{{t.fields[len(t.fields)-1].Name}}
}
