package core_test

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata/*.txt")

// TestCases runs testdata/*.txt, whose notation testdata/README.md explains.
func TestCases(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			files, line := map[string]*memFile{}, 1
			blocks := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n")), "\n\n")
			for i, block := range blocks {
				input, want, _ := strings.Cut(block, "\n----\n")
				got := strings.Join(runCase(t, files, input), "\n")
				if got != want && !*update {
					t.Errorf("%s:%d:\n%s\n---- got\n%s\n---- want\n%s", path, line, input, got, want)
				}
				line += strings.Count(block, "\n") + 2
				blocks[i] = strings.TrimSuffix(input+"\n----\n"+got, "\n----\n")
			}
			if *update {
				if err := os.WriteFile(path, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func runCase(t *testing.T, files map[string]*memFile, input string) []string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(input) {
		if !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	command, rest, _ := strings.Cut(lines[0], " ")
	switch body := lines[1:]; command {
	case "file":
		head, fields, _ := strings.Cut(rest, ":")
		files[strings.Fields(head)[0]] = parseFile(argumentsOf(head), fields, body)
		return nil
	case "leaf-most":
		return []string{fmt.Sprint(core.LeafMostPaths(pathsOf(rest)))}
	case "assign":
		return runAssign(parsePlan(argumentsOf(""), body).Partitions[0].ScanTasks, pathsOf(rest))
	case "parse":
		plan, err := core.ParsePlan([]byte(strings.Join(body, "\n")))
		if err != nil {
			return []string{faultText("error", err)}
		}
		return []string{string(must(json.Marshal(plan)))}
	case "explain":
		return runExplain(t, files, parsePlan(argumentsOf(rest), body))
	case "read":
		return runRead(t, files, argumentsOf(rest), body)
	}
	t.Fatalf("unknown command %q", command)
	return nil
}

func runAssign(tasks []core.ScanTask, paths []fieldpath.Path) (lines []string) {
	groups, err := core.Assign(tasks, core.LeafMostPaths(paths))
	if err != nil {
		return []string{faultText("error", err)}
	}
	for _, group := range groups {
		words := []string{group.Task.Object.ID + ":"}
		for _, f := range group.Fields {
			if words = append(words, f.Path.String()); len(f.Excluded) > 0 {
				words = append(words, "except", fmt.Sprint(f.Excluded))
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func runExplain(t *testing.T, files map[string]*memFile, plan *core.Plan) (lines []string) {
	t.Helper()
	opener := newOpener(files, manner{clever: true, maxRows: 2})
	defer opener.checkReleased(t)
	explained, err := core.Explain(t.Context(), plan, opener, core.Options{})
	if err != nil {
		return []string{faultText("error", err)}
	}
	for _, x := range explained {
		lines = append(lines, fmt.Sprintf("partition %d, %s: prunes %d of %d splits, %d of %d bytes; times %v",
			x.Partition, x.File, x.SplitsPruned, x.Splits, x.BytesPruned, x.Bytes, x.Span))
	}
	return lines
}

// runRead executes the plan in several manners, which must all agree.
func runRead(t *testing.T, files map[string]*memFile, args arguments, body []string) (first []string) {
	t.Helper()
	options := core.Options{OnDamage: map[string]core.DamagePolicy{"fail": core.FailOnDamage, "skip": core.SkipDamage}[args["damage"]]}
	if args.has("lookup") {
		options.Schemas = func(context.Context, core.SchemaRef) ([]fieldpath.Path, error) { return pathsOf(args["lookup"]), nil }
	}
	for i, m := range []manner{{false, 1000, 0}, {false, 1, 1}, {true, 1, 2}, {true, 2, 3}} {
		options.Memory = int64(i % 2)
		opener := newOpener(files, m)
		lines := transcript(t.Context(), parsePlan(args, body), opener, options, !args.has("deaf"))
		opener.checkReleased(t)
		if i == 0 {
			first = lines
		} else if !slices.Equal(lines, first) {
			t.Errorf("%v %q: decoding as %+v gives\n%s\nand not\n%s", args, body, m, strings.Join(lines, "\n"), strings.Join(first, "\n"))
		}
	}
	return first
}

// arguments are a line's words, each KEY or KEY=VALUE.
type arguments map[string]string

func argumentsOf(text string) arguments {
	args := arguments{}
	for word := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(word, "=")
		args[key] = value
	}
	return args
}

func (a arguments) has(key string) bool {
	_, ok := a[key]
	return ok
}

func (a arguments) window(key string) *scan.Window {
	if start, end, ok := strings.Cut(a[key], ".."); ok {
		return &scan.Window{Start: integer(start), End: integer(end)}
	}
	return nil
}

func integer(text string) int64 {
	text = strings.NewReplacer("min", fmt.Sprint(int64(math.MinInt64)), "max", fmt.Sprint(int64(math.MaxInt64))).Replace(text)
	return must(strconv.ParseInt(cmp.Or(text, "0"), 10, 64))
}

// pathsOf reads dotted paths between commas. A lone dot is the empty path.
func pathsOf(text string) (paths []fieldpath.Path) {
	for dotted := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		paths = append(paths, append(fieldpath.Path{}, strings.FieldsFunc(dotted, func(r rune) bool { return r == '.' })...))
	}
	return paths
}

func parseFile(args arguments, fields string, body []string) *memFile {
	f := &memFile{fields: parseFields(fields), incidents: map[int]incident{}, uncounted: args.has("uncounted"), exactClock: args.has("exact")}
	for _, line := range body {
		word, rest, _ := strings.Cut(line, " ")
		switch damage := fault.New(fault.Kind(rest), "it is damaged"); word {
		case "warn", "fail":
			f.incidents[len(f.rows)] = incident{damage, word == "fail"}
		case "warn-at-open":
			f.warnings = append(f.warnings, damage)
		case "fail-at-open":
			f.openErr = damage
		case "sends":
			f.sends = parseFields(rest)
		default:
			start, end := strings.Index(line, "{"), strings.LastIndex(line, "}")+1
			log, publish, _ := strings.Cut(strings.TrimSpace(line[:start]), "/")
			f.hasLog, f.hasPublish = log != "", publish != ""
			f.rows = append(f.rows, memRow{integer(log), integer(publish), line[start:end], line[end:]})
		}
	}
	return f
}

func parsePlan(args arguments, body []string) *core.Plan {
	plan := &core.Plan{Version: 1, Window: cmp.Or(args.window("window"), &scan.Window{Start: math.MinInt64, End: math.MaxInt64})}
	if plan.Projection.All = !args.has("fields"); !plan.Projection.All {
		plan.Projection.Fields = refsOf(pathsOf(args["fields"]))
	}
	if !args.has("no-schema") {
		plan.Schema = &core.SchemaRef{ID: "s", FieldPaths: pathsOf(args["field_paths"])}
	}
	if r := args.window("rows"); r != nil {
		plan.Rows = [][]uint64{{uint64(r.Start), uint64(r.End)}}
	}
	plan.Where = args["where"]
	if args.has("limit") {
		plan.Limit = new(uint64(integer(args["limit"])))
	}
	for i, line := range body {
		if strings.HasPrefix(line, "partition") {
			plan.Partitions = append(plan.Partitions, parsePartition(argumentsOf(line), len(plan.Partitions)))
			continue
		}
		if i == 0 {
			plan.Partitions = append(plan.Partitions, parsePartition(args, 0))
		}
		last := &plan.Partitions[len(plan.Partitions)-1]
		last.ScanTasks = append(last.ScanTasks, parseTask(strings.Fields(line)[0], argumentsOf(line)))
	}
	return plan
}

func refsOf(paths []fieldpath.Path) []core.FieldRef {
	refs := make([]core.FieldRef, len(paths))
	for i, path := range paths {
		refs[i].Path = path
	}
	return refs
}

func parsePartition(args arguments, index int) core.Partition {
	p := core.Partition{ID: fmt.Sprint("p", index), TimeOffset: integer(args["offset"]), Window: args.window("window")}
	p.Timestamp.Kind = map[string]scan.ClockKind{"": scan.LogTime, "publish": scan.PublishTime, "row": scan.RowNumber}[args["clock"]]
	if p.Timestamp.Kind == "" {
		p.Timestamp = core.Timestamp{Kind: scan.FieldTime, Field: &refsOf(pathsOf(args["clock"]))[0], Unit: args["unit"]}
	}
	if r := args.window("range"); r != nil {
		p.DataRange = []uint64{uint64(r.Start), uint64(r.End)}
	}
	return p
}

func parseTask(file string, args arguments) core.ScanTask {
	task := core.ScanTask{
		Object: core.Object{ID: file, URI: args["uri"]}, Format: cmp.Or(args["format"], "mem"), TopicName: args["topic"],
		Precedence: integer(args["precedence"]), Transformations: strings.Fields(args["transformation"]),
	}
	if args.has("subtree") {
		task.Subtree = &refsOf(pathsOf(args["subtree"]))[0]
	}
	if key, value, ok := strings.Cut(args["option"], ":"); ok {
		task.Options = map[string]string{key: value}
	}
	return task
}
