package core_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

func TestSlicesTogetherAreThePlan(t *testing.T) {
	var cuts int
	forSeeds(t, 120, func(t *testing.T, m *model) {
		t.Helper()
		manner, options := randomTuning(m.random)
		opener := newOpener(m.files, manner)
		m.plan.Requires = m.plan.Requirements()
		_, plans, err := core.Slice(t.Context(), m.plan, opener, options, pick[int64](m.random, 1, 500, 3000, 1<<30))
		if err != nil {
			t.Fatal(err)
		}
		want := transcript(t.Context(), m.plan, opener, options, false)
		got := want[:1:1]
		cuts -= len(m.plan.Partitions)
		for _, plan := range plans {
			lines := transcript(t.Context(), must(core.ParsePlan(must(json.Marshal(plan)))), opener, options, false)
			if lines[0] != want[0] {
				t.Errorf("a slice has the columns %s, and the plan %s", lines[0], want[0])
			}
			got, cuts = append(got, lines[1:]...), cuts+len(plan.Partitions)
		}
		opener.checkReleased(t)
		if !slices.Equal(got, want) {
			t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
	if cuts == 0 {
		t.Error("no partition was cut")
	}
}

func TestSliceCutsAndPacks(t *testing.T) {
	rows := func(n int) []string { return slices.Repeat([]string{`1 {"a": 1}`}, n) }
	files := map[string]*memFile{
		"small": parseFile(nil, "a int64", rows(2)), "large": parseFile(nil, "a int64", rows(12)),
		"other": parseFile(nil, "a utf8", []string{`1 {"a": "x"}`}), "broken": {openErr: fault.New(fault.CorruptFile, "it is damaged")},
	}
	slice := func(policy core.DamagePolicy, names ...string) (string, error) {
		plan := &core.Plan{Version: 1, Window: &scan.Window{End: 9}, Projection: core.Projection{All: true}, Schema: &core.SchemaRef{}}
		for _, name := range names {
			plan.Partitions = append(plan.Partitions, core.Partition{
				ID: name, Timestamp: core.Timestamp{Kind: scan.LogTime},
				ScanTasks: []core.ScanTask{{Object: core.Object{ID: name}, Format: "mem"}},
			})
		}
		// A row has 100 bytes, and a split two rows.
		options := core.Options{OnDamage: policy, OnWarning: func(*fault.Error) {}}
		_, plans, err := core.Slice(t.Context(), plan, newOpener(files, manner{clever: true, maxRows: 2}), options, 400)
		var text strings.Builder
		for _, plan := range plans {
			for _, p := range plan.Partitions {
				fmt.Fprint(&text, p.ID, p.DataRange, " ")
			}
			text.WriteString("| ")
		}
		return text.String(), err
	}
	got, err := slice(core.SkipDamage, "broken", "large", "broken", "small", "small", "small")
	if want := "broken[] large[0 4] | large[4 8] | large[8 12] broken[] | small[] small[] | small[] | "; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if got, err := slice(core.WarnOnDamage); got != "| " || err != nil {
		t.Errorf("no partitions give %q, %v; want one empty slice", got, err)
	}
	if _, err := slice(core.WarnOnDamage, "large", "other", "broken"); !errors.Is(err, fault.PartitionSchemaMismatch) {
		t.Errorf("got %v, want the mismatch that no slice would see", err)
	}
	if _, err := slice(core.WarnOnDamage, "large", "broken", "other"); !errors.Is(err, fault.CorruptFile) {
		t.Errorf("got %v, want the first fault in plan order", err)
	}
}
