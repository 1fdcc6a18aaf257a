package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/sdk/decodertest"
)

func TestPluginTestFailsWithEachBrokenRuleOnce(t *testing.T) {
	samples := []string{"../../../examples/data/drive.bag", "../../../examples/data/imu.parquet"}
	err := checkSamples(t.Context(), mcap.New(), samples, decodertest.Config{}, false)
	if !errors.Is(err, fault.PluginProtocol) || exitCode(err) != 1 || !strings.HasSuffix(err.Error(), "rules: detection, plain-read") {
		t.Errorf("got %v", err)
	}
}

func TestPluginTestReport(t *testing.T) {
	got := describeReport(&decodertest.Report{Sample: "a.log", Topics: 2, Rows: 9, Unreadable: []string{"/odd"}, Results: []decodertest.Result{
		{Rule: "descriptor", Status: decodertest.Passed},
		{Rule: "masks", Status: decodertest.Failed, Detail: "row 3 is missing", Remedy: "send it"},
		{Rule: "splits", Status: decodertest.Skipped, Detail: "there are none"},
		{Rule: "bounds", Status: decodertest.Skipped, Detail: "there are none"},
		{Rule: "cut-files", Status: decodertest.Passed},
	}})
	const want = `a.log: topics 2, rows 9
  passed   descriptor, cut-files
  skipped  splits, bounds: there are none
  skipped  topics that are listed with an error: /odd
  FAILED   masks: row 3 is missing
           To mend it: send it`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
