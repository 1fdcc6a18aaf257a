package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/flagvalue"
	"github.com/unspool/unspool/internal/util/printable"
	"github.com/unspool/unspool/plugins/manifest"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

func (h *host) pluginTestCommand() *cobra.Command {
	var options map[string]string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "test EXECUTABLE SAMPLE...",
		Short: "Check that a plugin keeps the rules for decoders",
		Long: `Check that a plugin, in any language, keeps the rules for decoders.

Each sample is read plainly, and then with fields, masks, windows and splits, by
several reads at once, and cut short. A broken rule is shown with its remedy.
For an encoding, a sample is a log that has its payloads, such as an MCAP file.`,
		Example: "  unspool plugin test ./unspool-decoder-wpilog testdata/*.wpilog",
		Args:    needs("a plugin's executable and at least one sample file", cobra.MinimumNArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error {
			decoder, err := h.startExecutable(cmd.Context(), args[0], args[1:], options)
			if err != nil {
				return err
			}
			// The registry finds most hangs first, and knows whether a plugin is still reading.
			config := decodertest.Config{Options: options, Limits: h.config.Limits, Timeout: 10 * cmp.Or(h.config.Timeout, time.Minute)}
			return checkSamples(cmd.Context(), decoder, args[1:], config, asJSON)
		},
	}
	cmd.Flags().Var(flagvalue.Pairs(&options), "option", "a setting for the decoder; repeatable")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// startExecutable returns the decoder in one executable, whatever else is installed.
// An encoding needs the decoder of the samples too.
func (h *host) startExecutable(ctx context.Context, path string, samples []string, options map[string]string) (sdk.Decoder, error) {
	if h.config.Timeout < 0 {
		return nil, fault.New(fault.InvalidRequest, "--plugin-timeout cannot be negative")
	}
	if err := checkExecutable(path); err != nil {
		return nil, err
	}
	config := registry.Config{Executables: []string{path}, Pins: h.config.Pins, Timeout: h.config.Timeout, Bundled: registry.Bundle().WithManifests(manifest.Load)}
	if h.verbose {
		config.OnLog = h.log.pluginLine
	}
	r, err := registry.New(config)
	if err != nil {
		return nil, explainStart(path, err)
	}
	h.atExit(func() { _ = r.Close() }) // What is left of a temporary folder harms no result.
	if encodings := r.Encodings(ctx); len(encodings) > 0 {
		return h.encodingDecoder(ctx, path, encodings[0].Name, samples, options)
	}
	plugins := r.Plugins(ctx)
	// A plugin under a debugger may be listed too.
	i := slices.IndexFunc(plugins, func(p registry.Plugin) bool { return p.Origin != "attached" })
	return r.Decoder(ctx, plugins[max(i, 0)].Name)
}

func checkSamples(ctx context.Context, d sdk.Decoder, samples []string, config decodertest.Config, asJSON bool) error {
	var reports []*decodertest.Report
	var broken []string
	for _, sample := range samples {
		report, err := decodertest.Check(ctx, d, sample, config)
		if err == nil && !asJSON {
			err = printText(describeReport(report))
		}
		if err != nil {
			return err
		}
		reports = append(reports, report)
		for _, failure := range report.Failures() {
			if !slices.Contains(broken, failure.Rule) {
				broken = append(broken, failure.Rule)
			}
		}
	}
	if asJSON {
		if err := printJSON(reports); err != nil {
			return err
		}
	}
	if len(broken) > 0 {
		return fault.New(fault.PluginProtocol, "the %s plugin breaks these rules: %s", d.Descriptor().Name, strings.Join(broken, ", "))
	}
	return nil
}

func describeReport(report *decodertest.Report) string {
	lines := []string{fmt.Sprintf("%s: topics %d, rows %d", report.Sample, report.Topics, report.Rows)}
	add := func(label, text string) {
		for line := range strings.Lines(text) {
			lines, label = append(lines, fmt.Sprintf("  %-8s %s", label, strings.Trim(line, "\t\n"))), ""
		}
	}
	var passed, reasons []string
	skipped := map[string][]string{}
	for _, result := range report.Results {
		switch result.Status {
		case decodertest.Passed:
			passed = append(passed, result.Rule)
		case decodertest.Skipped:
			if skipped[result.Detail] == nil {
				reasons = append(reasons, result.Detail)
			}
			skipped[result.Detail] = append(skipped[result.Detail], result.Rule)
		}
	}
	add("passed", strings.Join(passed, ", "))
	for _, reason := range reasons {
		add("skipped", strings.Join(skipped[reason], ", ")+": "+reason)
	}
	if len(report.Unreadable) > 0 {
		add("skipped", "topics that are listed with an error: "+strings.Join(report.Unreadable, ", "))
	}
	for _, failure := range report.Failures() {
		add("FAILED", failure.Rule+": "+failure.Detail+"\nTo mend it: "+failure.Remedy)
	}
	return strings.Join(each.Map(lines, printable.String), "\n")
}
