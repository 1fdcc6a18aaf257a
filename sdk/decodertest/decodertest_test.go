package decodertest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

var bundled registry.Bundled

func TestMain(m *testing.M) {
	bundled = registry.Bundle(toy{clever: true})
	os.Exit(m.Run())
}

var flaws = []struct {
	rule, flaw string
	// seen is a part of the report.
	seen string
}{
	{"descriptor", "has an extension without a dot", `"toy"`},
	{"detection", "has the wrong magic", "YOT"},
	{"plain-read", "needs a key", "the key is wrong"},
	{"plain-read", "fails to close", "already closed"},
	{"listing", "lists a row too many", "listed with 76 rows"},
	{"listing", "lists the first log time as the least", "log times from 1000"},
	{"listing", "lists a topic twice", "twice"},
	{"listing", "lists a clock that is no field", "stamp"},
	{"schema", "lists a field that it never sends", "more is missing"},
	{"schema", "adds a column after the first batch", "columns change"},
	{"arrays", "sends text that is not UTF-8", "invalid"},
	{"row-numbers", "counts rows from 1", "numbers up to 75"},
	{"row-numbers", "counts rows anew in each batch", "row 0 comes after row 0"},
	{"repeatable", "does not rewind", "has 0 rows"},
	{"ownership", "reuses a buffer", "changed after"},
	{"ownership", "releases what it has written", "changed after"},
	{"restart-points", "counts only the rows that it sends", "from the restart point before row 10"},
	{"tuning", "loses its last small batch", "row 62 is missing"},
	{"times", "forgets the publish time", "publish times"},
	{"fields", "sends no rows for no fields", "with no field: row 0 is missing"},
	{"fields", "takes only the first selected field", "is missing"},
	{"fields", "goes by position inside a list", "points.b"},
	{"masks", "leaves out the start of a range", "row 74 is missing"},
	{"masks", "counts only the rows that it sends", "row 74 is missing"},
	{"windows", "leaves out the end of a window", "window on log time"},
	{"windows", "puts every window on log time", "window on publish time"},
	{"field-clock", "gives exact times in another unit", "exact time 1000"},
	{"splits", "declares splits that it lacks", "no method"},
	{"splits", "does not declare its splits", "does not declare"},
	{"splits", "ends a split on its last row", "row 9 is next"},
	{"splits", "forgets its last split", "hold 70 rows"},
	{"bounds", "bounds publish time by log time", "publish time 9000"},
	{"bounds", "has a bound that is too tight", "pose.x"},
	{"bounds", "lets NaN into a bound", "NaN"},
	{"bounds", "overlooks nulls", "has a null"},
	{"concurrency", "keeps its position in the file", "row 1 is missing"},
	{"concurrency", "holds a lock while it writes", "hangs"},
	{"guessed-types", "marks what it cannot widen", "is not listed as utf8"},
	{"one-pass", "applies the first mask to every topic", "in one pass"},
	{"one-pass", "ends a pass with its first topic", "row 0 is missing"},
	{"sink-errors", "ignores the sink's error", "more times"},
	{"sink-errors", "hides the kind of the sink's error", "does not return"},
	{"cancellation", "ignores its context", "still going"},
	{"cancellation", "takes cancellation for the end", "success after 1 of 75"},
	{"cancellation", "takes cancellation for damage", "corrupt-file"},
	{"source-errors", "hides the kind of a source's error", "no storage-error"},
	{"source-errors", "takes a source's error for the end", "truncated-file"},
	{"source-errors", "warns of damage before a source's error", "warning of damage"},
	{"cut-files", "panics on a cut record", "panic"},
	{"cut-files", "hangs on a cut record", "hangs"},
	{"cut-files", "pads a cut record", "not the same"},
	{"cut-files", "drops a cut record silently", "no warning"},
	{"index", "has no index", "no method Index"},
	{"index", "refuses a garbled index", "the first half of its index"},
	{"index", "believes a foreign index", "the index of a shorter file"},
	{"index", "forgets its warnings", "the warnings are []"},
	{"resume", "warns of an unfinished record", "should wait"},
	{"resume", "counts rows from its position", "rows before the position"},
}

type restartingToy struct{ sdk.Decoder }

func (d restartingToy) Descriptor() sdk.Descriptor {
	descriptor := d.Decoder.Descriptor()
	descriptor.Capabilities = append(descriptor.Capabilities, wire.RestartCapability)
	return descriptor
}

func check(t *testing.T, d sdk.Decoder, sample string, config decodertest.Config) *decodertest.Report {
	t.Helper()
	report, err := decodertest.Check(t.Context(), d, sample, config)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestAFlawBreaksItsRule(t *testing.T) {
	sample := toySample(t, 2, 75)
	// These spoil the reads of other rules too.
	spreading := []string{"fails to close", "does not rewind", "sends no rows for no fields", "counts only the rows that it sends",
		"leaves out the start of a range", "takes only the first selected field", "forgets the publish time"}
	for _, c := range flaws {
		t.Run(c.flaw, func(t *testing.T) {
			t.Parallel()
			var failures []decodertest.Result
			// On the bubble's clock a hang takes no time, and a busy machine is none.
			synctest.Test(t, func(t *testing.T) {
				var d sdk.Decoder = toy{clever: c.flaw != "declares splits that it lacks", flaw: c.flaw}
				switch c.rule {
				case "index":
					d = indexedToy{toy{flaw: c.flaw}}
				case "restart-points":
					d = restartingToy{d}
				}
				failures = check(t, d, sample, decodertest.Config{}).Failures()
			})
			i := slices.IndexFunc(failures, func(r decodertest.Result) bool { return r.Rule == c.rule })
			if i < 0 || !strings.Contains(failures[i].Detail, c.seen) || failures[i].Remedy == "" {
				t.Fatalf("want the rule %s broken with %q, got %v", c.rule, c.seen, failures)
			}
			if len(failures) > 1 && !slices.Contains(spreading, c.flaw) {
				t.Errorf("other rules than %s are blamed: %v", c.rule, failures)
			}
		})
	}
}

func TestFlawsShowThroughAProcess(t *testing.T) {
	r, err := registry.New(registry.Config{Bundled: bundled})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	d, err := r.Decoder(t.Context(), "toy")
	if err != nil {
		t.Fatal(err)
	}
	sample := toySample(t, 1, 75)
	for flaw, rule := range map[string]string{
		"":                                    "",
		"needs a path":                        "",
		"adds a column after the first batch": "protocol",
		"sends text that is not UTF-8":        "arrays",
		"counts rows anew in each batch":      "row-numbers",
		"goes by position inside a list":      "fields",
		"puts every window on log time":       "windows",
		"lets NaN into a bound":               "bounds",
		"hides the kind of a source's error":  "source-errors",
		"panics on a cut record":              "cut-files",
		"drops a cut record silently":         "cut-files",
	} {
		t.Run(flaw, func(t *testing.T) {
			t.Parallel()
			failures := check(t, d, sample, decodertest.Config{Options: sdk.Options{"flaw": flaw}}).Failures()
			if !slices.EqualFunc(failures, strings.Fields(rule), func(r decodertest.Result, rule string) bool { return r.Rule == rule }) {
				t.Errorf("want only the rule %q broken, got %v", rule, failures)
			}
		})
	}
}

func TestEveryRuleIsProvedAndDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/checking-a-decoder.md")
	if err != nil {
		t.Fatal(err)
	}
	proved := map[string]bool{"protocol": true} // By TestFlawsShowThroughAProcess.
	for _, c := range flaws {
		proved[c.rule] = true
	}
	for _, result := range check(t, restartingToy{toy{clever: true}}, toySample(t, 2, 75), decodertest.Config{}).Results {
		if result.Status != decodertest.Passed {
			t.Errorf("with the clever decoder, %v", result)
		}
		if !proved[result.Rule] {
			t.Errorf("no flaw breaks the rule %s", result.Rule)
		}
		if !strings.Contains(string(page), "| `"+result.Rule+"` |") {
			t.Errorf("the docs lack the rule %s", result.Rule)
		}
	}
}

func TestRightDecodersPass(t *testing.T) {
	for _, d := range []toy{{}, {clever: true}, {flaw: "needs a path"}} {
		decodertest.Run(t, d, toySample(t, 2, 75), toySample(t, 1, 1), toySample(t, 0, 0))
	}
	decodertest.Run(t, toy{clever: true}, toySample(t, 100, 3))
	decodertest.RunWith(t, toy{flaw: "needs a key"}, decodertest.Config{Options: sdk.Options{"key": "secret"}}, toySample(t, 1, 5))
}

func TestReportCountsAndSkips(t *testing.T) {
	report := check(t, toy{}, toySample(t, 3, 5), decodertest.Config{})
	var skipped []string
	for _, result := range report.Results {
		if result.Status == decodertest.Skipped {
			skipped = append(skipped, result.Rule)
		}
	}
	if report.Topics != 3 || report.Rows != 15 || !slices.Equal(skipped, []string{"restart-points", "splits", "bounds", "resume", "index", "guessed-types"}) {
		t.Errorf("%d topics, %d rows, skipped %v", report.Topics, report.Rows, skipped)
	}
}

func TestChecksThatCannotBeMade(t *testing.T) {
	sample := toySample(t, 1, 5)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := decodertest.Check(ended, toy{}, sample, decodertest.Config{}); !errors.Is(err, fault.Canceled) {
		t.Errorf("with an ended context: %v", err)
	}
	if _, err := decodertest.Check(t.Context(), toy{}, sample+".gone", decodertest.Config{}); !errors.Is(err, fault.SourceNotFound) {
		t.Errorf("without the sample: %v", err)
	}
	unknown := decodertest.Config{Options: sdk.Options{"kye": "1"}}
	if _, err := decodertest.Check(t.Context(), toy{}, sample, unknown); !errors.Is(err, fault.InvalidRequest) {
		t.Errorf("with an unknown option: %v", err)
	}
}

type recorder struct {
	*testing.T
	errors []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

func TestRunFailsTheTest(t *testing.T) {
	sample, r := toySample(t, 1, 20), &recorder{T: t}
	decodertest.Run(r, toy{flaw: "has the wrong magic"}, sample, sample+".gone")
	decodertest.Run(r, toy{})
	want := []string{sample + `: the rule "detection" is broken`, "no such file", "at least one sample"}
	if !slices.EqualFunc(r.errors, want, strings.Contains) || !strings.Contains(r.errors[0], "To mend it") {
		t.Errorf("got %q, want %q", r.errors, want)
	}
}
