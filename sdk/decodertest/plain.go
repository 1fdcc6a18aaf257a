package decodertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A topic is a listed one, with what its first plain read showed.
type topic struct {
	sdk.Topic
	// fields are the listed ones, in plain types.
	fields []arrow.Field
	seed   maphash.Seed
	// end is one past the last row number, and hash stands for all the rows.
	rows, end, hash uint64
	// damage is the read's first warning that tells of lost rows.
	damage *fault.Error
}

func (c *checker) readPlainly(ctx context.Context) (err error) {
	if c.file, err = c.openSample(ctx); err != nil {
		return err
	}
	if damage := c.file.damageSoFar(); len(damage) > 0 {
		return fmt.Errorf("opening it %s", warnsOf(damage[0]))
	}
	if n := len(c.file.listed); c.descriptor.IsTable(c.config.Options) && n != 1 {
		return broke(listingRule, "a table has one topic, and %d are listed", n)
	}
	seed, names := maphash.MakeSeed(), map[string]bool{}
	for _, listed := range c.file.listed {
		if names[listed.Name] {
			return broke(listingRule, "the topic %q is listed twice", listed.Name)
		}
		if names[listed.Name] = true; listed.Err != nil {
			c.unreadable, err = append(c.unreadable, listed.Name), cmp.Or(err, listed.Err)
			continue
		}
		t, err := newTopic(listed, seed)
		if err == nil {
			err = t.survey(ctx, c.file)
		}
		if err != nil {
			return err
		}
		if t.damage != nil {
			return fmt.Errorf("reading %s %s", t.Name, warnsOf(t.damage))
		}
		c.topics = append(c.topics, t)
	}
	if len(c.topics) == 0 && err != nil {
		return fmt.Errorf("no topic can be read; %s is listed with the error: %w", c.unreadable[0], err)
	}
	return nil
}

// warnsOf describes damage in the sample. Nothing tells that from a decoder which gives
// up partway, and the rows behind it would go unchecked.
func warnsOf(damage *fault.Error) string {
	return fmt.Sprintf("warns of %s, so the sample is damaged or the decoder misreads it: %v", damage.Kind, damage)
}

func newTopic(listed sdk.Topic, seed maphash.Seed) (*topic, error) {
	if listed.Schema == nil {
		return nil, broke(listingRule, "the topic %q has neither a schema nor an error", listed.Name)
	}
	fields, err := plainFields(listed.Schema)
	if err != nil {
		return nil, broke(listingRule, "the host cannot use the schema of %s: %v", listed.Name, err)
	}
	return &topic{Topic: listed, fields: fields, seed: seed}, nil
}

// survey reads the topic with the request that asks for everything.
func (t *topic) survey(ctx context.Context, f *file) error {
	h, r := hasher{seed: t.seed, fields: t.fields}, new(read)
	t.hash = 0
	r.onBatch = func(b scan.Batch) error {
		hashes, err := h.rows(b.Values)
		if err != nil {
			return broke(schemaRule, "%v", err)
		}
		for i, row := range b.RowNumbers.Values() {
			t.hash = mix(mix(t.hash, row), hashes[i])
		}
		return nil
	}
	err := r.run(ctx, f, t.Name)
	t.rows, t.end, t.damage = r.rows, r.next, cmp.Or(r.damage, cmp.Or(f.damageSoFar()...))
	if err == nil && t.rows != t.end && t.damage == nil {
		err = broke(rowNumbersRule, "its %d rows have numbers up to %d, and no warning tells of lost rows", t.rows, t.end-1)
	}
	return t.failed("plainly", err)
}

func (c *checker) checkCounts(context.Context) error {
	for _, t := range c.topics {
		if t.Rows != nil && t.rows != *t.Rows {
			return fmt.Errorf("%s is listed with %d rows, and a plain read gives %d", t.Name, *t.Rows, t.end)
		}
		if err := t.checkClock(); err != nil {
			return fmt.Errorf("the default clock of %s %w", t.Name, err)
		}
	}
	return nil
}

func (t *topic) checkClock() error {
	switch clock := t.Clock; {
	case !slices.Contains([]scan.ClockKind{"", scan.LogTime, scan.PublishTime, scan.FieldTime, scan.RowNumber}, clock.Kind):
		return fmt.Errorf("is of the unknown kind %q", clock.Kind)
	case !slices.Contains([]string{"", "s", "ms", "us", "ns"}, clock.Unit):
		return fmt.Errorf("has the unit %q, which is none of s, ms, us and ns", clock.Unit)
	case clock.Kind == scan.LogTime && !t.HasLogTime, clock.Kind == scan.PublishTime && !t.HasPublishTime:
		return fmt.Errorf("is %s, which the topic is not listed as having", clock.Kind)
	case clock.Kind == scan.FieldTime && len(fieldpath.Lookup(t.fields, clock.Field)) < max(1, len(clock.Field)):
		return fmt.Errorf("is the field %q, which is not in its schema", fieldpath.Path(clock.Field))
	}
	return nil
}

// checkRepeatable reads again from the same open file, and from one opened anew.
func (c *checker) checkRepeatable(ctx context.Context) error {
	for _, t := range c.chosen() {
		if err := t.repeat(ctx, c.file); err != nil {
			return fmt.Errorf("the second time: %w", err)
		}
	}
	f, err := c.openSample(ctx)
	if err == nil {
		err = errors.Join(c.sameAsSample(ctx, f), f.close(ctx))
	}
	if err != nil {
		return fmt.Errorf("with the sample opened a second time: %w", err)
	}
	return nil
}

func (t *topic) repeat(ctx context.Context, f *file) error {
	again := *t
	switch err := again.survey(ctx, f); {
	case again.damage != nil:
		return fmt.Errorf("%s comes with a warning of damage, which the first read did not find", t.Name)
	case err != nil:
		return err
	case again.rows != t.rows:
		return fmt.Errorf("%s has %d rows, where the first read gave %d", t.Name, again.rows, t.rows)
	case again.hash != t.hash:
		return fmt.Errorf("the rows of %s are not those of the first read", t.Name)
	}
	return nil
}

// sameAsSample compares another opening of the sample's bytes with the first.
func (c *checker) sameAsSample(ctx context.Context, f *file) error {
	if len(f.listed) != len(c.file.listed) {
		return fmt.Errorf("%d topics are listed, and not %d as at first", len(f.listed), len(c.file.listed))
	}
	for _, t := range c.topics {
		switch i := slices.IndexFunc(f.listed, func(other sdk.Topic) bool { return other.Name == t.Name }); {
		case i < 0:
			return fmt.Errorf("%s is no longer listed", t.Name)
		case f.listed[i].Err != nil:
			return fmt.Errorf("%s is listed with an error: %w", t.Name, f.listed[i].Err)
		case !t.Schema.Equal(f.listed[i].Schema):
			return fmt.Errorf("%s is listed with another schema than at first", t.Name)
		}
	}
	for _, t := range c.chosen() {
		if err := t.repeat(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

// chosen returns the topics on which rules that take many reads are checked: all that
// have rows, or a spread from the longest to the shortest.
func (c *checker) chosen() []*topic {
	const most = 6
	topics := slices.DeleteFunc(slices.Clone(c.topics), func(t *topic) bool { return t.rows == 0 })
	slices.SortStableFunc(topics, func(a, b *topic) int { return cmp.Compare(b.rows, a.rows) })
	return spread(topics, most)
}

// eachChosen checks the chosen topics. It skips if check does so for all of them.
func (c *checker) eachChosen(check func(*topic) error) error {
	var outcome error = noRows
	for _, t := range c.chosen() {
		err := check(t)
		if _, skipped := errors.AsType[skip](err); err != nil && !skipped {
			return err
		}
		if outcome != nil {
			outcome = err
		}
	}
	return outcome
}

// spread returns at most n evenly spaced elements, the first and the last among them.
func spread[E any](all []E, n int) []E {
	if len(all) <= n {
		return all
	}
	some := make([]E, n)
	for i := range some {
		some[i] = all[i*(len(all)-1)/(n-1)]
	}
	return some
}
