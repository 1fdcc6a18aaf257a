package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/storage/s3test"
)

func newRemoteFixture(t *testing.T) fixture {
	t.Helper()
	f := newFixture(t, scan.Limits{})
	f.web.retryPolicy.firstPause, f.s3.retryPolicy.firstPause = time.Microsecond, time.Microsecond
	return f
}

func noise(size int) []byte {
	data := make([]byte, size)
	get(rand.NewChaCha8([32]byte{byte(size)}).Read(data))
	return data
}

func serving(data []byte, etag string, modified time.Time) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if etag != "" {
			w.Header().Set("ETag", etag)
		}
		http.ServeContent(w, r, "", modified, bytes.NewReader(data))
	}
}

func ranged(data []byte) http.HandlerFunc { return serving(data, `"1"`, time.Time{}) }

// servers are the ways in which a web server may hand out a file.
var servers = map[string]func([]byte) http.HandlerFunc{
	"ranges":       ranged,
	"weak etag":    func(data []byte) http.HandlerFunc { return serving(data, `W/"1"`, time.Time{}) },
	"no validator": func(data []byte) http.HandlerFunc { return serving(data, "", time.Time{}) },
	"no ranges": func(data []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { r.Header.Del("Range"); ranged(data)(w, r) }
	},
	"no length": func(data []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }
	},
	"short ranges": func(data []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			var first, last int
			if n, _ := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); n == 2 {
				r.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", first, min(last, first+100_000)))
			}
			ranged(data)(w, r)
		}
	},
	"redirect": func(data []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method != http.MethodGet || r.Referer() != "":
				w.WriteHeader(http.StatusForbidden)
			case r.URL.Path != "/moved":
				http.Redirect(w, r, "/moved", http.StatusFound)
			default:
				ranged(data)(w, r)
			}
		}
	},
}

// readAtRandom compares reads from several goroutines, and then the whole.
func readAtRandom(t *testing.T, f fixture, name string, want []byte) {
	t.Helper()
	var readers sync.WaitGroup
	for seed := range uint64(3) {
		readers.Go(func() {
			o, err := f.Open(t.Context(), name)
			if err != nil {
				t.Errorf("%d bytes: %v", len(want), err)
				return
			}
			defer o.Close() //nolint:errcheck // It was only read.
			random := rand.New(rand.NewPCG(seed, 0))
			for range 1 + 8*seed {
				at, p := random.IntN(len(want)+1), make([]byte, 1+random.IntN(300_000))
				n, err := o.ReadAt(p, int64(at))
				if !bytes.Equal(p[:n], want[at:min(at+len(p), len(want))]) || (n < len(p)) != errors.Is(err, io.EOF) {
					t.Errorf("%d of %d bytes at %d: got %d and %v", len(p), len(want), at, n, err)
				}
			}
		})
	}
	readers.Wait()
	if _, got, err := f.read(t.Context(), name); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d of %d bytes and %v", len(got), len(want), err)
	}
}

var sizes = []int{0, 1, blockBytes, firstBytes, firstBytes + 1, 3*smallBytes + 7}

func TestEveryServerGivesTheSameBytesDespiteFaults(t *testing.T) {
	for name, server := range servers {
		t.Run(name, func(t *testing.T) {
			f := newRemoteFixture(t)
			f.blocks.limit = smallBytes
			for _, size := range sizes {
				data := noise(size)
				proxy := s3test.NewProxy(t, server(data))
				proxy.SetFaults(s3test.Faults{Unavailable: 0.2, Dropped: 0.3})
				readAtRandom(t, f, proxy.URL+"/a?signature=x", data)
			}
			if f.blocks.used > f.blocks.limit || f.blocks.streams.Load() != 0 {
				t.Errorf("the cache has %d bytes and %d streams", f.blocks.used, f.blocks.streams.Load())
			}
		})
	}
}

func TestFewRequestsFetchEachByteOnce(t *testing.T) {
	data := noise(24 << 20)
	for name, c := range map[string]struct {
		read        []scan.Range
		expect      bool
		maxRequests int64
	}{
		"in sequence": {[]scan.Range{{End: 24 << 20}}, false, 20},
		"expected":    {[]scan.Range{{Start: 2 << 20, End: 3 << 20}, {Start: 3<<20 + 999, End: 5 << 20}, {Start: 20 << 20, End: 21 << 20}}, true, 8},
	} {
		f, proxy := newRemoteFixture(t), s3test.NewProxy(t, ranged(data))
		o, wanted := get(f.Open(t.Context(), proxy.URL)), int64(firstBytes+blockBytes)
		if c.expect {
			o.Expect(func() []scan.Range { return c.read })
		}
		for _, r := range slices.Concat(c.read, c.read) {
			get(io.Copy(io.Discard, io.NewSectionReader(o, int64(r.Start), int64(r.Len()))))
			wanted += int64(r.Len()) / 2
		}
		if got := proxy.TakeCounts(); got.Requests > c.maxRequests || got.Bytes > wanted {
			t.Errorf("%s: got %+v for %d bytes", name, got, wanted)
		}
		must(o.Close())
	}
}

func TestAServerWithoutRangesIsAskedOnce(t *testing.T) {
	data := noise(3 << 20)
	for _, name := range []string{"no ranges", "no length"} {
		f, proxy := newRemoteFixture(t), s3test.NewProxy(t, servers[name](data))
		leaf, o := get(f.Stat(t.Context(), proxy.URL)), get(f.Peek(t.Context(), proxy.URL))
		got := get(os.ReadFile(get(o.LocalPath(t.Context()))))
		if counts := proxy.TakeCounts(); counts.Requests != 1 || leaf.Fingerprint.Size != o.Size() || !bytes.Equal(got, data) || len(f.copies()) != 1 {
			t.Errorf("%s: got %+v, %+v and the copies %v", name, counts, leaf, f.copies())
		}
		must(o.Close())
	}
}

func TestAChangeDuringAReadIsAnError(t *testing.T) {
	before, after, then := noise(3<<20), noise(3<<20 + 1)[1:], time.Unix(1e9, 0)
	for name, versions := range map[string][2]http.HandlerFunc{
		"etag":      {ranged(before), serving(after, `"2"`, time.Time{})},
		"weak etag": {serving(before, `W/"1"`, then), serving(after, `W/"2"`, then)},
		"time":      {serving(before, "", then), serving(after, "", then.Add(time.Second))},
		"size":      {serving(before, "", time.Time{}), serving(after[1:], "", time.Time{})},
		"removed":   {ranged(before), http.NotFound},
		"content": {func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(before[:1<<20])
			panic(http.ErrAbortHandler)
		}, servers["no length"](after)},
	} {
		var requests atomic.Int64
		f, proxy := newRemoteFixture(t), s3test.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			versions[min(requests.Add(1)-1, 1)](w, r)
		}))
		want := "changed"
		if name == "removed" {
			want = name
		}
		if _, _, err := f.read(t.Context(), proxy.URL); !errors.Is(err, fault.StorageError) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
		if _, got, err := f.read(t.Context(), proxy.URL); name != "removed" && (err != nil || len(got) == 0 || !bytes.HasSuffix(after, got)) {
			t.Errorf("%s, read again: got %d bytes and %v", name, len(got), err)
		}
	}
}

func TestFailuresHaveAKindAndNoSecret(t *testing.T) {
	status := func(code int, location string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", location)
			http.Error(w, r.RequestURI, code)
		}
	}
	for want, c := range map[string]struct {
		server http.HandlerFunc
		kind   fault.Kind
	}{
		"404":                  {status(404, ""), fault.SourceNotFound},
		"may have expired":     {status(403, ""), fault.StorageError},
		"Unavailable, after 9": {status(503, ""), fault.StorageError},
		"redirects more than":  {status(302, "/again?token=hush"), fault.StorageError},
		"Location":             {status(302, "/%zz?token=hush"), fault.StorageError},
		"does not send":        {status(206, ""), fault.StorageError},
		"connection fails":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, fault.StorageError},
		"stopped answering": {func(w http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
		}, fault.StorageError},
	} {
		f, proxy := newRemoteFixture(t), s3test.NewProxy(t, c.server)
		if want == "stopped answering" {
			f.web.retryPolicy.stall = 10 * time.Millisecond
		}
		_, err := f.Open(t.Context(), strings.Replace(proxy.URL, "//", "//me:hush@", 1)+"/a?token=hush")
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestCancelingEndsAStalledRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	data := noise(2 << 20)
	proxy := s3test.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-Match") == "" {
			ranged(data)(w, r)
			return
		}
		cancel()
		<-r.Context().Done()
	}))
	if _, _, err := newRemoteFixture(t).read(ctx, proxy.URL); !errors.Is(err, fault.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAReaderOutlastsAnotherWhoseFetchItShares(t *testing.T) {
	leaving, leave := context.WithCancelCause(t.Context())
	data, asked := noise(2<<20), make(chan struct{})
	var held atomic.Bool
	proxy := s3test.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-Match") == "" || held.Swap(true) {
			ranged(data)(w, r)
			return
		}
		close(asked)
		<-r.Context().Done()
	}))
	f := newRemoteFixture(t)
	first, second := get(f.Open(leaving, proxy.URL)), get(f.Open(t.Context(), proxy.URL))
	first.source.(*remoteFile).fetch(span{1 << 20, 2 << 20})
	<-asked
	time.AfterFunc(20*time.Millisecond, func() { leave(fault.New(fault.OutputError, "the disk is full")) })
	got := make([]byte, 1<<20)
	if _, err := second.ReadAt(got, 1<<20); err != nil || !bytes.Equal(got, data[1<<20:]) {
		t.Errorf("got %v", err)
	}
	must(errors.Join(first.Close(), second.Close()))
}

func TestRemoteWrappersSiblingsAndPaths(t *testing.T) {
	f, bucket, data := newRemoteFixture(t), s3test.Start(t), noise(2<<20)
	bucket.Setenv()
	files := map[string][]byte{"x/é a.csv.zst": pack("zst", data), "x/a.db3": data, "x/a:b c": lines(1)}
	for key, content := range files {
		bucket.Put(key, content)
	}
	site := s3test.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[r.URL.Path[1:]]; ok && r.URL.RawQuery == "token=x" {
			ranged(content)(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
	for _, address := range []func(string) string{bucket.URI, func(key string) string { return site.URL + "/" + key + "?token=x" }} {
		if o, got, err := f.read(t.Context(), address("x/é a.csv.zst")); err != nil || !bytes.Equal(got, data) || o.Name() != "é a.csv" {
			t.Errorf("got %+v and %v", o, err)
		}
		o := get(f.Open(t.Context(), address("x/a.db3")))
		if got := get(os.ReadFile(get(o.LocalPath(t.Context())))); !bytes.Equal(got, data) {
			t.Errorf("the copy has %d other bytes", len(got))
		}
		if got := get(os.ReadFile(get(get(o.Sibling(t.Context(), "a:b c")).LocalPath(t.Context())))); !bytes.Equal(got, lines(1)) {
			t.Errorf("the sibling has %q", got)
		}
		for name, kind := range map[string]fault.Kind{"absent": fault.SourceNotFound, "../x/a.db3": fault.InvalidRequest, "..": fault.InvalidRequest} {
			if _, err := o.Sibling(t.Context(), name); !errors.Is(err, kind) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		must(o.Close())
	}
}
