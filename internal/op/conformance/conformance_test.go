package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/operators"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

type flags = map[string][]string

// try returns the first failure of a query over some seeds, and how often its plans were cut.
func try(t *testing.T, example flags) (cuts int, _ error) {
	t.Helper()
	r := must(registry.New(registry.Config{InProcess: []sdk.Decoder{mcap.New()}}))
	defer r.Close() //nolint:errcheck // It has started no process.
	seeds := uint64(12)
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		if err := newTrial(t, r, example, seed, &cuts).run(); err != nil {
			return cuts, fmt.Errorf("seed %d: %w", seed, err)
		}
	}
	return cuts, nil
}

func conforms(t *testing.T, example flags) {
	t.Helper()
	t.Run(fmt.Sprint(example), func(t *testing.T) {
		if cuts, err := try(t, example); err != nil {
			t.Error(err)
		} else if cuts == 0 && !testing.Short() {
			t.Error("no plan was cut into slices")
		}
	})
}

func TestEveryOperator(t *testing.T) {
	var tried []core.Step
	for _, path := range must(filepath.Glob("../*/testdata/examples.json")) {
		var examples []flags
		must(0, json.Unmarshal(must(os.ReadFile(path)), &examples))
		for _, example := range examples {
			tried = append(tried, must(queryOf(example).Steps())...)
			conforms(t, example)
		}
	}
	for _, kind := range operators.All {
		if !slices.ContainsFunc(tried, func(s core.Step) bool { return s.Op == kind.Name }) {
			t.Errorf("no testdata/examples.json has a query with %s", kind.Name)
		}
	}
}

// register adds a kind before the others, as a line in the list would.
func register(t *testing.T, kind op.Kind) {
	t.Helper()
	before := operators.All
	operators.All = append([]op.Kind{kind}, before...)
	t.Cleanup(func() { operators.All = before })
}

func TestTheEngineHonoursTraitsAndNeeds(t *testing.T) {
	register(t, switchFor(repeat{}))
	register(t, switchFor(ahead{}))
	conforms(t, flags{"repeat": {"true"}})
	conforms(t, flags{"ahead": {"true"}})
	conforms(t, flags{"repeat": {"true"}, "ahead": {"true"}, "with": {"o=/other"}, "order": {"time"}})
}

func TestFalseTraitsAreCaught(t *testing.T) {
	register(t, switchFor(counter{}))
	_, err := try(t, flags{"counter": {"true"}})
	for _, want := range []string{"in slices", "from ", "with restarts"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the failures lack %q: %v", want, err)
		}
	}
}
