package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage/s3test"
)

const publicTable, secretTable = "time_ns,cell\n1,public\n", "time_ns,cell\n1,secret\n"

// rootWithLinks returns a root, and the folder around it, which has secrets.
func rootWithLinks(t *testing.T, links map[string]string) (root, outside string) {
	t.Helper()
	root = newRootWith(t, map[string]string{
		"in/t.csv": publicTable, "t.trap": publicTable, "sibling.trap": publicTable, "path.trap": publicTable, "ok/sibling.trap": publicTable,
		"ok/sibling.wal": "the log", "notes/deep/note": "the note", "leaky/deep/other": "",
		"../t.csv": secretTable, "../out/t.csv": secretTable, "../out/deep/note": "secret", "../root2/t.csv": secretTable,
	})
	outside = filepath.Dir(root)
	for name, target := range links {
		noError(t, os.Symlink(strings.ReplaceAll(target, "$OUT", outside), filepath.Join(root, name)))
	}
	return root, outside
}

func TestServeStaysInsideItsRoot(t *testing.T) {
	t.Parallel()
	root, outside := rootWithLinks(t, map[string]string{
		"relative.csv": "../t.csv", "absolute.csv": "$OUT/t.csv", "folder": "../out", "chain.csv": "relative.csv", "up": "..", "gone.csv": "../none",
		"sibling.wal": "../t.csv", "leaky/deep/note": "$OUT/out/deep/note", "in/stray.csv": "../../t.csv", "in/twice.csv": "t.csv", "in/loop": ".", "alias": "in",
	})
	s := startServing(t, root)
	refused := func(request string) {
		t.Helper()
		for method, err := range callEach(t.Context(), s, request) {
			wantStatus(t, method+" "+request, err, codes.PermissionDenied, fault.OutsideRoot)
			if strings.Contains(fmt.Sprint(err), "hidden") && !strings.Contains(request, "hidden") {
				t.Errorf("%s shows the root: %v", method, err)
			}
		}
	}
	// The one address that is not a file is the server's own.
	for _, name := range []string{
		"../t.csv", "in/../../t.csv", "..", "../root2/t.csv", "../root/in/t.csv", `..\t.csv`, "../*.csv", "*/../../t.csv", "../none",
		outside + "/t.csv", root + "/in/t.csv", "file://" + outside + "/t.csv", "FILE://localhost" + outside + "/t.csv", s.metrics,
		"relative.csv", "absolute.csv", "chain.csv", "gone.csv", "folder", "folder/t.csv", "folder/*.csv", "up/t.csv", "up/root/in/t.csv",
	} {
		refused(fmt.Sprintf(`{"sources": [%q]}`, name))
		refused(fmt.Sprintf(`{"sources": ["in/t.csv", %q], "format": "csv", "on_damage": "skip"}`, name))
		refused(fmt.Sprintf(`{"sources": "t.trap", "options": {"NOTES": %q}}`, name))
		plan := planFor(name, "")
		refused(plan)
		refused(strings.Replace(plan, `"fs_node_id": "f", "uri"`, `"fs_node_id"`, 1))
		refused(strings.Replace(planFor("t.trap", ""), `"format": "csv"`, fmt.Sprintf(`"format": "trap", "options": {"Notes": %q}`, name), 1))
		_, err := s.read(gzipped(`{"ticket_version": 1, ` + plan[1:]))
		wantStatus(t, "a ticket for "+name, err, codes.PermissionDenied, fault.OutsideRoot)
	}
	refused(`{"sources": "rel*.csv"}`)
	refused(`{"sources": "sibling.trap"}`)
	refused(`{"sources": "t.trap", "options": {"notes": "leaky"}}`)
	refused(`{"sources": "t.trap", "options": {"vague": "notes"}}`)

	for request, want := range map[string]string{
		`{"sources": "in"}`: "passed over what leads out of the root: in/stray.csv", `{"sources": ["alias", "in"], "format": "csv"}`: "alias/stray.csv",
		`{"sources": "ok/sibling.trap"}`: "saw the log", `{"sources": "path.trap"}`: "saw " + publicTable,
		`{"sources": "t.trap", "options": {"notes": "notes"}}`: "saw the note", `{"sources": "t.trap", "options": {"notes": "alias/t.csv"}}`: "saw " + publicTable,
	} {
		if a, err := s.read(request); err != nil || len(a.index) != 1 || len(a.warnings) != 1 || !strings.Contains(a.warnings[0].Message, want) {
			t.Errorf("%s: got %s, %v, %v", request, a.text, a.warnings, err)
		}
	}
	putFile(t, filepath.Join(root, "notes/deep/note"), "a later note")
	if a := s.mustRead(`{"sources": "t.trap", "options": {"notes": "notes"}}`); !strings.Contains(a.warnings[0].Message, "a later note") {
		t.Errorf("after a change: got %v", a.warnings)
	}
	noError(t, syscall.Mkfifo(filepath.Join(root, "pipe.csv"), 0o600))
	_, err := s.read(`{"sources": "pipe.csv"}`)
	wantStatus(t, "a pipe", err, codes.InvalidArgument, fault.InvalidRequest)
}

func TestServeFollowsNoLinkThatIsSwappedIn(t *testing.T) {
	t.Parallel()
	root, _ := rootWithLinks(t, map[string]string{"swap": "../out"})
	putFile(t, filepath.Join(root, "in/deep/note"), "public")
	s := startServing(t, root)
	inside, err := os.OpenFile(filepath.Join(root, "in/t.csv"), os.O_WRONLY, 0)
	noError(t, err)
	defer inside.Close() //nolint:errcheck // The writes have been checked.
	var swapper sync.WaitGroup
	var done atomic.Bool
	defer swapper.Wait()
	defer done.Store(true)
	swapper.Go(func() {
		for !done.Load() {
			_ = unix.Renameat2(unix.AT_FDCWD, root+"/in", unix.AT_FDCWD, root+"/swap", unix.RENAME_EXCHANGE)
		}
	})
	requests := []string{strings.Replace(planFor("in/t.csv", ""), `"fields": []`, `"fields": [{"path": ["cell"]}]`, 1), `{"sources": "in/*.csv"}`, `{"sources": "t.trap", "options": {"notes": "in"}}`}
	for i, read := 0, 0; i < 300 || read == 0 && i < 60_000; i++ {
		// A new version keeps the plugin from using the file that it has open.
		_, err := inside.WriteAt([]byte(publicTable), 0)
		noError(t, err)
		a, err := s.read(requests[i%len(requests)])
		if got := fmt.Sprint(a.text, a.warnings, err); strings.Contains(got, "secret") {
			t.Fatalf("got %s", got)
		}
		read += len(a.index)
	}
}

func TestServeOneFile(t *testing.T) {
	t.Parallel()
	root, _ := rootWithLinks(t, map[string]string{"latest.csv": "in/t.csv"})
	putFile(t, filepath.Join(root, "in/other.csv"), secretTable)
	s := startServing(t, filepath.Join(root, "latest.csv"))
	for _, request := range []string{`{}`, `{"sources": "latest.csv"}`, `{"sources": "*.csv"}`, planFor("latest.csv", "")} {
		var a answer
		if err := a.fetch(t.Context(), s, request); err != nil || len(a.index) != 1 {
			t.Errorf("%s: got %v, %v", request, a.index, err)
		}
	}
	for _, request := range []string{`{"sources": "other.csv"}`, `{"sources": "t.trap"}`, `{"sources": "in"}`, planFor("other.csv", "")} {
		_, err := s.read(request)
		wantStatus(t, request, err, codes.NotFound, fault.SourceNotFound)
	}
}

func TestServeOneFileSeesItsSidecarChange(t *testing.T) {
	t.Parallel()
	root := newRootWith(t, map[string]string{"logged.trap": publicTable})
	s := startServing(t, filepath.Join(root, "logged.trap"))
	for _, rows := range []int{2, 5} {
		putFile(t, filepath.Join(root, "logged.trap-wal"), numbered(0, rows, 1))
		if a := s.mustRead(`{}`); !counts(a.index, rows) {
			t.Errorf("got %v, want %d rows", a.index, rows)
		}
	}
	_, err := s.read(planFor("logged.trap-wal", ""))
	wantStatus(t, "the sidecar itself", err, codes.NotFound, fault.SourceNotFound)
}

func TestServeFromS3(t *testing.T) {
	bucket := s3test.Start(t)
	bucket.Setenv()
	for key, text := range map[string]string{
		"hidden=1/logs/day=3/t.csv": publicTable, "hidden=1/logs/ok/sibling.trap": publicTable, "hidden=1/logs/ok/sibling.wal": "the log",
		"hidden=1/logs/t.trap": publicTable, "hidden=1/logs/notes/deep/note": "the note", "hidden=1/t.csv": secretTable, "hidden=1/logs2/t.csv": secretTable,
	} {
		bucket.Put(key, []byte(text))
	}
	s := startServing(t, bucket.URI("hidden=1/logs"))
	for _, source := range []string{"day=3", "day=3/", "day=3/t.csv", "*/*.csv"} {
		a := answer{text: new(strings.Builder)}
		err := a.fetch(t.Context(), s, fmt.Sprintf(`{"sources": %q, "meta": "_file", "exclude": "time_ns"}`, source))
		if want := `{"_file":"day=3/t.csv","_index":1,"_row":0,"cell":"public","day":3}` + "\n"; err != nil || a.text.String() != want {
			t.Errorf("%s: got %s, %v", source, a.text, err)
		}
	}
	for request, want := range map[string]string{`{"sources": "ok/sibling.trap"}`: "the log", `{"sources": "t.trap", "options": {"notes": "notes"}}`: "the note"} {
		if a := s.mustRead(request); !strings.Contains(fmt.Sprint(a.warnings), want) {
			t.Errorf("%s: got %v", request, a.warnings)
		}
	}
	for _, name := range []string{"../t.csv", "../logs2/t.csv", "/t.csv", bucket.URI("hidden=1/t.csv"), bucket.URI("hidden=1/logs/t.trap"), bucket.SignedURL("hidden=1/t.csv")} {
		for _, request := range []string{fmt.Sprintf(`{"sources": %q}`, name), planFor(name, "")} {
			_, err := s.read(request)
			wantStatus(t, request, err, codes.PermissionDenied, fault.OutsideRoot)
		}
	}
	for _, name := range []string{"2/t.csv", "%2e%2e/t.csv"} {
		_, err := s.read(planFor(name, ""))
		if wantStatus(t, name, err, codes.NotFound, fault.SourceNotFound); strings.Contains(fmt.Sprint(err), "hidden") {
			t.Errorf("the root shows in %v", err)
		}
	}
	if a := startServing(t, bucket.URI("hidden=1/logs/day=3/t.csv")).mustRead(`{}`); len(a.index) != 1 {
		t.Errorf("one object: got %s", a.text)
	}
}
