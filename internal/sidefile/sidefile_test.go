package sidefile_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/sync"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
	"github.com/unspool/unspool/stream"
)

var bundled registry.Bundled

func TestMain(m *testing.M) {
	bundled = registry.Bundle(gauge())
	m.Run()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

// gauge has a row for each byte. Its value is the sum of the numbers in the side files, and a
// second topic is named after that.
func gauge() sdk.Decoder {
	format := sdk.Descriptor{
		Name: "gauge", Version: "1" + os.Getenv("GAUGE_VERSION"), Extensions: []string{".gauge"},
		Options: []sdk.Option{{Name: "table", Kind: sdk.PathOption}},
	}
	return record.New(format, func(log *record.Log) error {
		type row struct{ Sum int64 }
		sum := sideNumbers(log.Context(), log.Source(), log.Options()["table"])
		rows, named := record.Structs[row](log, "rows"), record.Structs[row](log, fmt.Sprint("sum", sum))
		for log.Next() {
			if _, err := log.Bytes(1); err != nil {
				return err
			}
			rows.Add(log.Offset(), row{sum})
			named.Add(log.Offset(), row{sum})
		}
		return nil
	})
}

func sideNumbers(ctx context.Context, log sdk.Source, table string) (sum int64) {
	add := func(text []byte, _ error) {
		n, _ := strconv.ParseInt(string(text), 10, 64)
		sum += n
	}
	add([]byte(os.Getenv("GAUGE_VERSION")), nil)
	add(os.ReadFile(table))
	add(os.ReadFile(filepath.Join(table, "deep", "offset")))
	if sibling, err := log.Sibling(ctx, ".offset 100%"); err == nil {
		add(io.ReadAll(io.NewSectionReader(sibling, 0, sibling.Size())))
	}
	return sum
}

// A change takes the sum from 1 to 2, unless a file comes or goes.
type change struct {
	name, table, file string
	before, after     string
}

var changes = []change{
	{"a path option", "table", "table", "1", "2"},
	{"a file deep in a folder", "tables", "tables/deep/offset", "1", "2"},
	{"a new file in a folder", "tables", "tables/deep/offset", "", "2"},
	{"a sibling", "", "logs/.offset 100%", "1", "2"},
	{"a sibling that was missing", "", "logs/.offset 100%", "", "2"},
	{"a sibling that goes", "", "logs/.offset 100%", "1", ""},
	{"the decoder's version", "", "", "1", "2"},
}

type rig struct {
	*testing.T
	change
	folder, log string
	options     map[string]string
	inProcess   bool
	registry    *registry.Registry
}

// eachChange runs a test with the decoder as a plugin, and in this process.
func eachChange(t *testing.T, test func(*rig)) {
	t.Helper()
	for _, c := range changes {
		for _, inProcess := range []bool{false, true} {
			if c.file == "" && !inProcess {
				continue // This executable knows one version of what it bundles.
			}
			t.Run(fmt.Sprint(c.name, " ", inProcess), func(t *testing.T) {
				r := &rig{T: t, change: c, folder: t.TempDir(), options: map[string]string{}, inProcess: inProcess}
				r.log = r.write("logs/a.gauge", "xx")
				if c.table != "" {
					r.options["table"] = filepath.Join(r.folder, c.table)
				}
				r.set(c.before)
				test(r)
			})
		}
	}
}

func (r *rig) write(name, text string) string {
	path := filepath.Join(r.folder, name)
	must(os.MkdirAll(filepath.Dir(path), 0o700))
	must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// set keeps the registry and its plugin running, as serve does, unless the decoder changes.
func (r *rig) set(number string) {
	switch {
	case r.file == "":
		r.Setenv("GAUGE_VERSION", number)
		r.registry = nil
	case number == "":
		must(os.RemoveAll(filepath.Join(r.folder, r.file)))
	default:
		// Each gets a time of its own, however coarse the disk's clock is.
		then := time.Now().Add(-time.Hour + time.Duration(get(strconv.Atoi(number)))*time.Minute)
		must(os.Chtimes(r.write(r.file, number), then, then))
	}
	if r.registry == nil {
		config := registry.Config{Bundled: bundled}
		if r.inProcess {
			config.InProcess = []sdk.Decoder{gauge()}
		}
		opened := get(registry.New(config))
		r.Cleanup(func() { must(opened.Close()) })
		r.registry = opened
	}
}

func sumOf(number string) string { return strconv.Itoa(get(strconv.Atoi("0" + number))) }

func TestADescriptionFollowsItsSideFiles(t *testing.T) {
	eachChange(t, func(r *rig) {
		for _, number := range []string{r.before, r.after} {
			r.set(number)
			d := get(r.registry.Describe(r.Context(), r.log, "gauge", r.options))
			if _, err := d.Topic("sum" + sumOf(number)); err != nil {
				r.Fatal(err)
			}
			if get(r.registry.Describe(r.Context(), r.log, "gauge", r.options)) != d {
				r.Fatal("it was described again without a change")
			}
		}
	})
}

func TestSyncConvertsAgain(t *testing.T) {
	eachChange(t, func(r *rig) {
		ignore := func(*fault.Error) {}
		config := sync.Config{
			Sources: []string{r.log}, Dir: r.TempDir(), Catalog: catalog.Config{Options: r.options, OnWarning: ignore},
			OnFailure: ignore, OnProgress: func(int, int) {},
		}
		want := func(summary sync.Summary, number string) {
			r.Helper()
			got := get(sync.Sync(r.Context(), r.registry, config))
			if outputs := get(filepath.Glob(filepath.Join(config.Dir, "*sum*", "*"))); *got != summary || len(outputs) != 1 ||
				!strings.HasSuffix(filepath.Dir(outputs[0]), "sum"+sumOf(number)) {
				r.Fatalf("got %+v and %q, want %+v with the sum %s", got, outputs, summary, number)
			}
		}
		want(sync.Summary{Converted: 1}, r.before)
		if r.file != "" && r.before != "" {
			r.write(r.file, r.before) // A new time alone is no change.
		}
		want(sync.Summary{Unchanged: 1}, r.before)
		r.set(r.after)
		want(sync.Summary{Converted: 1}, r.after)
		want(sync.Summary{Unchanged: 1}, r.after)
	})
}

// follow returns the values and the warnings of a new stream from a stored offset.
func (r *rig) follow(stored *[]byte, policy stream.ChangePolicy) (values string, warnings []*fault.Error) {
	config := stream.Config{Query: catalog.Query{Topic: "rows"}, DecoderOptions: r.options, Once: true, OnChange: policy}
	config.Options.OnWarning = func(w *fault.Error) { warnings = append(warnings, w) }
	s := get(stream.Open(r.Context(), r.registry, []string{r.log}, config))
	defer s.Stop()
	offset := get(s.InitialOffset(r.Context(), stream.Start{}))
	if *stored != nil {
		must(offset.UnmarshalJSON(*stored))
	}
	epoch := get(s.Plan(r.Context(), offset))
	for batch, err := range epoch.Batches(r.Context()) {
		for i := range int(get(batch, err).NumRows()) {
			values += batch.Column(2).ValueStr(i)
		}
		batch.Release()
	}
	*stored = get(epoch.Offset().MarshalJSON())
	return values, warnings
}

func TestFollowSaysSo(t *testing.T) {
	eachChange(t, func(r *rig) {
		var stored []byte
		want := func(policy stream.ChangePolicy, values string, warns bool) {
			r.Helper()
			got, warnings := r.follow(&stored, policy)
			if got != values || (len(warnings) > 0) != warns || warns && !errors.Is(warnings[0], fault.SourceChanged) {
				r.Fatalf("got %q with %v, want %q", got, warnings, values)
			}
		}
		want(stream.FailOnChange, strings.Repeat(sumOf(r.before), 2), false)
		r.set(r.after)
		want(stream.FailOnChange, "", true)
		r.write("logs/a.gauge", "xxx")
		want(stream.FailOnChange, sumOf(r.after), false)
		r.set(r.before)
		want(stream.RereadOnChange, strings.Repeat(sumOf(r.before), 3), true)
		want(stream.RereadOnChange, "", false)
	})
}
