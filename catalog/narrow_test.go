package catalog_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
)

func TestOnlyQueriedTopicsGiveTheSamePlansAndErrors(t *testing.T) {
	f := newFolder(t)
	outcome := func(c *catalog.Catalog, q catalog.Query) string {
		plan, err := c.Plan(f.Context(), q)
		return fmt.Sprint(string(must(json.Marshal(plan))), err)
	}
	narrow, narrowed := f.config, 0
	narrow.OnlyQueried = true
	for _, entry := range must(os.ReadDir(".")) {
		whole, err := f.open(entry.Name())
		if err != nil || len(whole.TopicNames()) < 2 {
			continue
		}
		narrowed++
		first, second := whole.TopicNames()[0], whole.TopicNames()[1]
		field := must(whole.Schema(second)).Schema.Field(0).Name
		for _, q := range []catalog.Query{
			{Topic: first},
			{Topic: first[1:]},
			{Topic: second, Start: &catalog.Instant{Nanos: 1, FromStart: true}},
			{Topic: first, With: []catalog.Join{{Name: "other", Topic: second + ":" + field}}},
			{Topic: first, With: []catalog.Join{{Name: "other", Topic: second + "x"}}},
		} {
			c := must(catalog.OpenFor(f.Context(), f.registry, []string{entry.Name()}, narrow, q))
			if got, want := outcome(c, q), outcome(whole, q); got != want {
				t.Errorf("%s, %+v: got %s, want %s", entry.Name(), q, got, want)
			}
			if _, err := c.Schema(second); q.Topic == first && q.With == nil && !errors.Is(err, fault.InvalidRequest) {
				t.Errorf("%s: another topic gives %v", entry.Name(), err)
			}
		}
	}
	if narrowed == 0 {
		t.Fatal("no example has two topics")
	}
}
