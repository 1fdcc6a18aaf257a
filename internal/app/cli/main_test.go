package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/unspool/unspool/plugins/manifest"
	"github.com/unspool/unspool/registry"
)

// TestMain puts the test binary on the PATH as unspool, and as a plugin.
func TestMain(m *testing.M) {
	// These are not among testscript's commands, since the host would find them beside itself.
	if serve := map[string]func(){
		tallyPlugin: serveTally, "unspool-decoder-toy": serveToy,
		"unspool-encoding-tens": serveNumbers("tens"), "unspool-encoding-units": serveNumbers("units"),
	}[strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")]; serve != nil {
		serve()
		return
	}
	registry.Bundle(withTrap()...).WithManifests(manifest.Load)
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") != "unspool" {
		_ = os.Setenv("UNSPOOL_CACHE_DIR", "off") // Scripts have a home of their own.
	}
	testscript.Main(m, map[string]func(){"unspool": Main})
}

// TestScripts runs testdata/script. Each script starts in a folder with copies of
// examples/data, examples/plans and testdata/logs. UPDATE_SCRIPTS=1 rewrites the
// files that cmp expects.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			fixtures, err := filepath.Abs("../../../plugins/mcap/testdata")
			env.Setenv("MCAP_FIXTURES", fixtures)
			return errors.Join(err,
				os.CopyFS(filepath.Join(env.WorkDir, "data"), os.DirFS("../../../examples/data")),
				os.CopyFS(filepath.Join(env.WorkDir, "plans"), os.DirFS("../../../examples/plans")),
				os.CopyFS(filepath.Join(env.WorkDir, "logs"), os.DirFS("testdata/logs")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"zip-one": scriptZipOne,
			"fails":   scriptFails, "rewrite": scriptRewrite, "arrow-rows": scriptArrowRows, "holds": scriptHolds,
			"same-bytes-read": scriptSameBytesRead, "bag": scriptBag, "mixed-log": scriptMixedLog, "link-plugin": scriptLinkPlugin,
		},
	})
}

// fails CODE KIND ARGS... runs unspool with JSON on stderr, of which each line must
// be one object and the last an error of that kind.
func scriptFails(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("unspool", slices.Concat(args[2:], []string{"--log-format", "json"})...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
	var entry map[string]struct{ Kind, Message string }
	for line := range strings.Lines(ts.ReadFile("stderr")) {
		entry = nil
		ts.Check(json.Unmarshal([]byte(line), &entry))
	}
	if failure := entry["error"]; len(entry) != 1 || failure.Kind != args[1] || failure.Message == "" {
		ts.Fatalf("the last line is %v, want an error of kind %s", entry, args[1])
	}
}

// rewrite FROM TO STEP... copies a file through steps: cut=LENGTH, garble=OFFSET,
// zeros=COUNT (appends them), utf16, gzip and zstd.
func scriptRewrite(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	for _, step := range args[2:] {
		name, number, _ := strings.Cut(step, "=")
		n, _ := strconv.Atoi(number)
		var out bytes.Buffer
		var packer io.WriteCloser
		switch name {
		case "cut":
			data = data[:n]
		case "garble":
			data[n] ^= 0xff
		case "zeros":
			data = append(data, make([]byte, n)...)
		case "utf16":
			data = []byte("\xff\xfe" + strings.Join(strings.Split(string(data), ""), "\x00") + "\x00")
		case "gzip":
			packer = gzip.NewWriter(&out)
		case "zstd":
			packer, _ = zstd.NewWriter(&out)
		default:
			ts.Fatalf("unknown step %s", step)
		}
		if packer != nil {
			_, err := packer.Write(data)
			ts.Check(errors.Join(err, packer.Close()))
			data = out.Bytes()
		}
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), data, 0o644))
}

// arrow-rows stream|file PATH prints the rows that Arrow's own reader finds. With a
// leading !, the reader must fail.
func scriptArrowRows(ts *testscript.TestScript, negated bool, args []string) {
	data := []byte(ts.ReadFile(args[1]))
	if args[0] == "file" {
		_, err := ipc.NewFileReader(bytes.NewReader(data))
		ts.Check(err)
		data = data[len("ARROW1\x00\x00"):]
	}
	reader, err := ipc.NewReader(bytes.NewReader(data))
	ts.Check(err)
	for reader.Next() {
		for i := range int(reader.RecordBatch().NumRows()) {
			var cells []any
			for _, values := range reader.RecordBatch().Columns() {
				cells = append(cells, values.ValueStr(i))
			}
			_, _ = fmt.Fprintln(ts.Stdout(), cells...)
		}
	}
	if (reader.Err() != nil) != negated {
		ts.Fatalf("the reader ended with %v", reader.Err())
	}
}

// same-bytes-read FILE compares the last run's --stats with those in a file.
func scriptSameBytesRead(ts *testscript.TestScript, _ bool, args []string) {
	bytesRead := regexp.MustCompile(`\d+ bytes read`)
	if got, want := bytesRead.FindString(ts.ReadFile("stderr")), bytesRead.FindString(ts.ReadFile(args[0])); got == "" || got != want {
		ts.Fatalf("got %q, want %q", got, want)
	}
}

// holds FOLDER NAME... checks all of a folder's entries, hidden ones too.
func scriptHolds(ts *testscript.TestScript, _ bool, args []string) {
	if names := namesIn(ts.MkAbs(args[0])); !slices.Equal(names, args[1:]) {
		ts.Fatalf("%s holds %q", args[0], names)
	}
}

func namesIn(folder string) (names []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
