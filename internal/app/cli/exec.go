package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/storage"
)

// An execCall is one run of `unspool exec`.
type execCall struct {
	*destination
	schemasPath, objectsPath string
	maxPlanBytes             int64
	onlyExplain              bool
}

func (h *host) execCommand() *cobra.Command {
	e := &execCall{destination: &destination{host: h}, maxPlanBytes: 256 << 20}
	cmd := &cobra.Command{
		Use:     "exec PLAN",
		Short:   "Execute a read plan from a file, or from stdin for -",
		Example: "  unspool exec examples/plans/corrected-odom.json -o odom.parquet",
		Args:    needs("one plan: a file, or - for stdin", cobra.ExactArgs(1)),
		RunE:    func(cmd *cobra.Command, args []string) error { return e.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	e.addFlags(flags)
	flags.StringVar(&e.schemasPath, "schemas", "", `a JSON `+"`file`"+` of each schema's field paths: {"SCHEMA_ID": [["pose"], ["twist"]]}`)
	flags.StringVar(&e.objectsPath, "objects", "", `a JSON `+"`file`"+` of where each object is: {"FS_NODE_ID": "logs/run-7.mcap"}`)
	flags.BoolVar(&e.onlyExplain, "explain", false, explainUsage)
	h.addReadingFlags(flags)
	flags.Var(size(&e.maxPlanBytes), "max-plan-size", "largest plan (default 256MiB)")
	return cmd
}

func (e *execCall) run(ctx context.Context, planPath string) error {
	if err := e.chooseFormat(); err != nil {
		return err
	}
	data, err := e.readInput(planPath)
	if err != nil {
		return err
	}
	plan, err := core.ParsePlan(data)
	if err != nil {
		return fault.From(err, fault.InvalidPlan).InFile(inputName(planPath))
	}
	e.options.Folder = filepath.Dir(planPath)
	if err := e.loadLookups(); err != nil {
		return err
	}
	if err := e.refuseInputs(append(e.pathsIn(ctx, plan), planPath, e.schemasPath, e.objectsPath)); err != nil {
		return err
	}
	r, err := e.openRegistry()
	switch {
	case err != nil:
		return err
	case e.onlyExplain:
		return e.explain(ctx, plan, r)
	}
	e.orderColumns(catalog.Query{}, plan)
	return e.execute(ctx, plan, r)
}

func inputName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

func (e *execCall) readInput(path string) (data []byte, err error) {
	in := os.Stdin
	if path != "-" {
		if in, err = os.Open(path); err == nil {
			defer in.Close() //nolint:errcheck // It was only read.
		}
	}
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(in, e.maxPlanBytes+1))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(fault.SourceNotFound, "there is no such file; check the path").InFile(path)
	case err != nil:
		return nil, fault.New(fault.StorageError, "%w", err).InFile(inputName(path))
	case int64(len(data)) > e.maxPlanBytes:
		return nil, fault.New(fault.LimitExceeded, "it has more than %s; --max-plan-size allows more", formatBytes(e.maxPlanBytes)).InFile(inputName(path))
	}
	return data, nil
}

func (e *execCall) loadLookups() error {
	var schemas map[string][]fieldpath.Path
	var objects map[string]string
	if err := e.readJSON(e.schemasPath, &schemas, `{"SCHEMA_ID": [["pose"], ["twist", "linear"]]}`); err != nil {
		return err
	}
	if err := e.readJSON(e.objectsPath, &objects, `{"FS_NODE_ID": "logs/run-7.mcap"}`); err != nil {
		return err
	}
	e.options.Schemas = func(_ context.Context, schema core.SchemaRef) ([]fieldpath.Path, error) {
		return schemas[schema.ID], nil
	}
	e.options.Locate = func(_ context.Context, object core.Object) (string, error) {
		uri := objects[object.ID]
		if uri == "" || strings.Contains(uri, "://") || filepath.IsAbs(uri) {
			return uri, nil
		}
		return filepath.Abs(filepath.Join(filepath.Dir(e.objectsPath), uri))
	}
	return nil
}

func (e *execCall) readJSON(path string, target any, shape string) error {
	if path == "" {
		return nil
	}
	data, err := e.readInput(path)
	if err != nil {
		return err
	}
	// Windows tools add a byte order mark, and often save UTF-16.
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		err = json.Unmarshal(data, target)
	}
	if err != nil {
		return fault.New(fault.InvalidRequest, "it must be JSON like %s: %v", shape, err).InFile(path)
	}
	return nil
}

// pathsIn returns where the plan's local files are.
func (e *execCall) pathsIn(ctx context.Context, plan *core.Plan) []string {
	var paths []string
	partitions := slices.Clone(plan.Partitions)
	for _, step := range plan.AllSteps() {
		for _, input := range step.Inputs {
			partitions = append(partitions, input.Partitions...)
		}
	}
	for _, partition := range partitions {
		for _, task := range partition.ScanTasks {
			// What cannot be located cannot be overwritten, and fails when it is opened.
			uri, _ := e.options.URI(ctx, task.Object)
			if path, err := storage.LocalPath(uri); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
