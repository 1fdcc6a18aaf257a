package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/printable"
)

// isClosedStdout reports whether a command failed because the reader of its stdout has left.
func isClosedStdout(failure *fault.Error) bool {
	name := failure.File // As with -o /dev/stdout.
	if write, ok := errors.AsType[*os.PathError](failure); ok {
		name = write.Path
	}
	return name == os.Stdout.Name() && isBrokenPipe(failure)
}

// printText writes lines that are safe for a terminal to stdout.
func printText(lines string) error {
	if _, err := fmt.Fprintln(os.Stdout, lines); err != nil {
		return fault.New(fault.OutputError, "%w", err).InFile("stdout")
	}
	return nil
}

func printJSON(value any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return fault.New(fault.OutputError, "%w", err)
	}
	// encoding/json leaves these control codes as they are; they occur only in strings.
	var safe strings.Builder
	for _, r := range strings.TrimSpace(encoded.String()) {
		if r >= 0x7f && r <= 0xffff && printable.String(string(r)) != string(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return printText(safe.String())
}

// renderTable lays out a listing without borders. Numbers are aligned right.
func renderTable(header table.Row, rows []table.Row) string {
	t := table.NewWriter()
	t.Style().Options = table.OptionsNoBordersAndSeparators
	t.Style().Box.PaddingLeft, t.Style().Box.PaddingRight = "", "  "
	t.Style().Format.Header = text.FormatUpper
	t.SuppressTrailingSpaces()
	t.SuppressEmptyColumns()
	t.AppendHeader(header)
	for _, row := range rows {
		for i, cell := range row {
			if s, isText := cell.(string); isText {
				row[i] = printable.String(s)
			}
		}
		t.AppendRow(row)
	}
	return t.Render()
}

func formatBytes(n int64) string {
	if n < 1<<10 {
		return fmt.Sprintf("%d B", n)
	}
	value, unit := float64(n)/(1<<10), 0
	for ; value >= 1<<10; unit++ {
		value /= 1 << 10
	}
	return fmt.Sprintf("%.1f %ciB", value, "KMGTPE"[unit])
}

// faultOf returns nil for nil, for JSON that has an error only where there is one.
func faultOf(err error) *fault.Error {
	if err == nil {
		return nil
	}
	return fault.From(err, fault.CorruptFile)
}
