package cli

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unspool/unspool/internal/storage/s3test"
)

// A user runs the binary with some variables, and with no cache unless they name one.
type user struct {
	*testing.T
	env []string
}

func (u user) try(args ...string) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(u.Context(), "unspool", args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(os.Environ(), []string{"UNSPOOL_CACHE_DIR=off"}, u.env), &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

func (u user) run(args ...string) string {
	u.Helper()
	stdout, stderr, err := u.try(args...)
	if err != nil || stdout == "" {
		u.Fatalf("%q: %v\n%s", args, err, stderr)
	}
	return stdout
}

func (u user) example(name string) []byte {
	u.Helper()
	data, err := os.ReadFile(filepath.Join("../../../examples/data", name))
	if err != nil {
		u.Fatal(err)
	}
	return data
}

func (u user) write(path string, data []byte) string {
	u.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // Writing reports it.
	if err := os.WriteFile(path, data, 0o600); err != nil {
		u.Fatal(err)
	}
	return path
}

// longTable is too large to be fetched whole.
func longTable(value int) []byte {
	table := []byte("time_ns,value\n")
	for i := range 20_000 {
		table = fmt.Appendf(table, "%d,%d%s\n", i, value, strings.Repeat("x", 100))
	}
	return table
}

func TestAFleetInS3ReadsLikeTheLocalOne(t *testing.T) {
	t.Parallel()
	bucket, folder := s3test.Start(t), t.TempDir()
	u := user{t, bucket.Env()}
	files := 1040 // One folder has more than a page.
	if testing.Short() {
		files = 100
	}
	for i := range files {
		name := fmt.Sprintf("robot=Zoë %d/essai n°%04d + 5%%.csv", max(i+30-files, 0)%3, i)
		u.write(filepath.Join(folder, name), fmt.Appendf(nil, "time_ns,value\n%d,%d\n%d,0\n", 2*i, i, 2*i+1))
	}
	bucket.PutDir("our fleet/", folder)
	bucket.SetFaults(s3test.Faults{Unavailable: 0.05, Dropped: 0.05})
	local, remote := u.run("read", folder), u.run("read", bucket.URI("our fleet"))
	if counts := bucket.TakeCounts(); remote != local || strings.Count(local, "\n") != 2*files || counts.Unavailable == 0 || counts.Dropped == 0 {
		t.Errorf("got %d bytes of rows for %d, with %+v", len(remote), len(local), counts)
	}
}

func TestEveryFormatReadsFromEveryKindOfServer(t *testing.T) {
	t.Parallel()
	bucket, folder := s3test.Start(t), t.TempDir()
	u, files := user{t, bucket.Env()}, http.FileServer(http.Dir(folder))
	rangeless := s3test.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Range")
		files.ServeHTTP(w, r)
	}))
	faults := s3test.Faults{Unavailable: 0.15, Dropped: 0.15}
	bucket.SetFaults(faults)
	rangeless.SetFaults(faults)
	for name, data := range map[string][]byte{
		"a.mcap": u.example("drive.mcap"), "a.bag": u.example("drive.bag"), "a.parquet": u.example("imu.parquet"), "a.csv": longTable(1),
	} {
		bucket.Put(name, data)
		want := u.run("read", u.write(filepath.Join(folder, name), data), "--topic", "/imu")
		for _, address := range []string{bucket.URI(name), bucket.SignedURL(name), rangeless.URL + "/" + name} {
			if got := u.run("read", address, "--topic", "/imu"); got != want {
				t.Errorf("%s: got %d bytes of rows, want %d", address, len(got), len(want))
			}
		}
	}
}

func serveBytes(w http.ResponseWriter, r *http.Request, etag string, data []byte) {
	w.Header().Set("ETag", `"`+etag+`"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func TestAFileThatChangesDuringAReadFailsIt(t *testing.T) {
	t.Parallel()
	before, after := longTable(1), longTable(2)
	site := s3test.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
			serveBytes(w, r, "1", before)
		} else {
			serveBytes(w, r, "2", after)
		}
	}))
	stdout, stderr, err := user{T: t}.try("read", site.URL+"/a.csv", "--on-damage", "skip")
	if err == nil || strings.Contains(stdout, "2x") || !strings.Contains(stderr, "storage-error") || !strings.Contains(stderr, "changed") {
		t.Errorf("got %v and %s", err, stderr)
	}
}

func TestASlowServerIsNotTakenForAHungPlugin(t *testing.T) {
	t.Parallel()
	var slowed atomic.Bool
	data := longTable(1)
	site := s3test.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-Match") != "" && !slowed.Swap(true) {
			time.Sleep(5 * time.Second)
		}
		serveBytes(w, r, "1", data)
	}))
	if got := (user{T: t}).run("read", site.URL+"/a.csv", "--plugin-timeout", "3s"); strings.Count(got, "\n") != 20_000 {
		t.Errorf("got %d rows", strings.Count(got, "\n"))
	}
}

func TestSecretsOfAnAddressAreNeverShownOrKept(t *testing.T) {
	t.Parallel()
	cache := t.TempDir()
	u := user{t, []string{"UNSPOOL_CACHE_DIR=" + cache}}
	log := u.example("drive.mcap")
	files := map[string][]byte{"/whole.mcap": log, "/cut.mcap": log[:len(log)/2], "/broken.mcap": []byte("not a log at all")}
	site := s3test.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); files[r.URL.Path] == nil || password != "hush" || r.URL.RawQuery != "signature=hush" {
			http.Error(w, r.RequestURI, http.StatusForbidden)
			return
		}
		serveBytes(w, r, "1", files[r.URL.Path])
	}))
	for name, want := range map[string]string{"whole": "_file", "cut": "truncated-file", "broken": "corrupt-file", "denied": "expired"} {
		address := strings.Replace(site.URL, "//", "//me:hush@", 1) + "/" + name + ".mcap?signature=hush"
		stdout, stderr, _ := u.try("read", address, "--topic", "/imu", "--meta", "_file,_partition", "-v", "--stats", "--log-format", "json")
		explained, _, _ := u.try("read", address, "--topic", "/imu", "--explain")
		topics, _, _ := u.try("topics", address, "--json")
		if all := stdout + stderr + explained + topics; strings.Contains(all, "hush") || !strings.Contains(all, want) {
			t.Errorf("%s: got %.600s\n%s%s%s", name, stdout, stderr, explained, topics)
		}
	}
	for _, path := range cacheEntries(cache) {
		if data, _ := os.ReadFile(path); strings.Contains(path+string(data), "hush") {
			t.Errorf("%s has %s", path, data)
		}
	}
}

func cacheEntries(folder string) (paths []string) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestDescriptionsAreKeptUntilSomethingChanges(t *testing.T) {
	t.Parallel()
	bucket, cache := s3test.Start(t), t.TempDir()
	u := user{t, append(bucket.Env(), "UNSPOOL_CACHE_DIR="+cache)}
	log := u.example("drive.mcap")
	bucket.Put("logs/cut.mcap", log[:len(log)/2])
	bucket.Put("logs/notes.xyz", []byte("\x00"))
	describe := func(when string, wantGets int64, flags ...string) string {
		t.Helper()
		bucket.TakeCounts()
		stdout, stderr, err := u.try(append([]string{"topics", bucket.URI("logs/"), "--json"}, flags...)...)
		if counts := bucket.TakeCounts(); err != nil || counts.Requests-counts.Listings != wantGets {
			t.Errorf("%s: got %+v and %v, want %d files fetched\n%s", when, counts, err, wantGets, stderr)
		}
		return stdout + stderr
	}
	first := describe("at first", 2)
	if again := describe("again", 0); again != first || !strings.Contains(again, "truncated-file") {
		t.Errorf("got %s, then %s", first, again)
	}
	rows := []string{"read", bucket.URI("logs/"), "--topic", "/imu", "--to", "arrow"}
	if u.run(rows...) != u.run(append(rows, "--no-cache")...) {
		t.Error("the cache changes a read")
	}
	describe("without the cache", 2, "--no-cache")
	describe("with an option", 1, "--option", "raw=true")
	describe("with a limit", 1, "--max-columns", "5000")
	for _, path := range cacheEntries(cache) {
		u.write(path, []byte("damaged"))
	}
	if mended := describe("after damage", 2); mended != first {
		t.Errorf("got %s", mended)
	}
	bucket.Put("logs/cut.mcap", log)
	if changed := describe("after a change", 1); strings.Contains(changed, "truncated-file") {
		t.Errorf("got %s", changed)
	}
}

func TestALocalFileIsNotCachedWhileItsTimeCouldHideAChange(t *testing.T) {
	t.Parallel()
	cache := t.TempDir()
	u := user{t, []string{"UNSPOOL_CACHE_DIR=" + cache}}
	path, soon := u.write(filepath.Join(t.TempDir(), "a.csv"), []byte("time_ns,a\n1,2\n")), time.Now().Add(time.Hour)
	if err := os.Chtimes(path, soon, soon); err != nil {
		t.Fatal(err)
	}
	if u.run("topics", path); len(cacheEntries(cache)) != 0 {
		t.Errorf("the cache has %v", cacheEntries(cache))
	}
	if u.run("topics", "../../../examples/data/imu.csv"); len(cacheEntries(filepath.Join(cache, "descriptions-v1"))) == 0 {
		t.Errorf("for a file at rest the cache has %v", cacheEntries(cache))
	}
}
