package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/describe"
	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/internal/handoff"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/atomicfile"
	"github.com/unspool/unspool/output"
	"github.com/unspool/unspool/registry"
)

// A destination is where a read's rows go.
type destination struct {
	*host
	to, path string
	stats    bool

	format output.Format
	style  encode.Options
}

// previewRows is what a terminal gets when no output is asked for.
const previewRows = 20

const wideUsage = "a table with every column, and every value whole"

func (d *destination) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&d.to, "to", "", "the `format`: table, arrow, parquet, csv, jsonl or mcap (default by -o's extension, else a table on a terminal and jsonl in a pipe)")
	flags.StringVarP(&d.path, "output", "o", "", "write this `file`, whole or not at all")
	flags.BoolVar(&d.style.NoCSVGuard, "no-csv-guard", false, "leave alone the text in CSV that a spreadsheet would run as a formula")
	flags.BoolVar(&d.style.Wide, "wide", false, wideUsage)
	flags.BoolVar(&d.stats, "stats", false, "print rows, bytes read and splits pruned on stderr")
}

func (d *destination) chooseFormat() (err error) {
	if d.path == "-" {
		d.path = ""
	}
	if d.style.Terminal = d.path == "" && isTerminal(os.Stdout); d.style.Terminal {
		d.style.Width, _, _ = term.GetSize(int(os.Stdout.Fd()))
	}
	known := true
	switch {
	case d.to != "":
		d.format, err = output.ParseFormat(d.to)
	case d.path != "":
		d.format, known = output.FormatOf(d.path)
	case d.style.Terminal:
		d.format, d.style.MaxRows = output.Table, previewRows
	case d.style.Wide:
		d.format = output.Table
	default:
		d.format = output.JSONL
	}
	if !known {
		return fault.New(fault.InvalidRequest, "its extension names no output format; add --to table, arrow, parquet, csv, jsonl or mcap").InFile(d.path)
	}
	if d.style.Terminal && (d.format == output.Arrow || d.format == output.Parquet || d.format == output.MCAP) {
		return fault.New(fault.InvalidRequest, "%s is binary, and stdout is a terminal; add -o FILE, or a pipe", d.format)
	}
	d.style.ArrowFile = d.path != "" && !strings.EqualFold(filepath.Ext(d.path), ".arrows")
	if d.format == output.Arrow && d.path == "" {
		if arena := handoff.Accept(); arena != nil {
			d.style.ArrowStream = arena.Stream
		}
	}
	return err
}

func (d *destination) orderColumns(q catalog.Query, plan *core.Plan) {
	d.style.ColumnOrder = describe.ColumnOrder(q, plan)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func (d *destination) refuseInputs(inputs []string) error {
	target, _ := os.Stat(d.path)
	if target == nil || !target.Mode().IsRegular() {
		return nil
	}
	for _, input := range inputs {
		if info, err := os.Stat(storage.StoredPath(input)); err == nil && os.SameFile(target, info) {
			return fault.New(fault.InvalidRequest, "it is an input of this read, and would be replaced; choose another name for -o").InFile(d.path)
		}
	}
	return nil
}

func (d *destination) isStdout() bool { return d.path == "" || d.path == "-" }

func (d *destination) name() string {
	if d.isStdout() {
		return "stdout"
	}
	return d.path
}

// write gives fill the file of -o, which appears only if fill succeeds, or else stdout.
func (d *destination) write(ctx context.Context, fill func(io.Writer) error) error {
	if d.isStdout() {
		return fill(os.Stdout)
	}
	// After an interrupt, the process may end before a new file is removed.
	if err := ctx.Err(); err != nil {
		return err
	}
	file, err := atomicfile.Create(d.path)
	if err != nil {
		return err
	}
	d.atExit(file.Abort)
	if err := fill(file); err != nil {
		return err
	}
	return file.Commit()
}

// execute runs the plan and writes its rows.
func (d *destination) execute(ctx context.Context, plan *core.Plan, r *registry.Registry) error {
	began := time.Now()
	if plan.Limit != nil {
		d.style.MaxRows = 0
	}
	d.style.Name, d.style.Topic = d.name(), lake.TopicOf(ctx, plan, r)
	var stats core.Stats
	err := d.write(ctx, func(out io.Writer) error {
		result, err := core.Execute(ctx, plan, r, d.options)
		if err != nil {
			return err
		}
		defer result.Close()
		defer d.showProgress(result)()
		err = output.Write(out, d.format, result, d.style.Apply)
		stats = result.Stats()
		return err
	})
	if err == nil && d.stats {
		d.printStats(stats, r.BytesRead(), time.Since(began))
	}
	return err
}

func (d *destination) printStats(s core.Stats, bytesRead int64, elapsed time.Duration) {
	// Splits are asked for only where the selection could rule some out.
	pruned := "no splits pruned"
	if s.Splits > 0 {
		pruned = fmt.Sprintf("%d of %d splits pruned", s.SplitsPruned, s.Splits)
	}
	d.log.print("stats",
		map[string]any{"rows": s.Rows, "bytes_read": bytesRead, "splits": s.Splits, "splits_pruned": s.SplitsPruned, "seconds": elapsed.Seconds()},
		fmt.Sprintf("%d rows, %d bytes read, %s, %v", s.Rows, bytesRead, pruned, elapsed.Round(time.Millisecond)))
}
