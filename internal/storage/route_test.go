package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unspool/unspool/core/fault"
)

// redirecting starts a site that redirects to links on another, each good for so many requests.
func redirecting(t *testing.T, uses int64, file, expired http.HandlerFunc) (address string, redirects *atomic.Int64) {
	t.Helper()
	var used sync.Map
	links := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the password has reached the target")
		}
		if count, _ := used.LoadOrStore(r.URL.Path, new(atomic.Int64)); count.(*atomic.Int64).Add(1) > uses {
			expired(w, r)
			return
		}
		file(w, r)
	})
	redirects = new(atomic.Int64)
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, fmt.Sprint(links, "/", redirects.Add(1)), http.StatusFound)
	})
	return strings.Replace(site, "//", "//me:hush@", 1) + "/a", redirects
}

func refusing(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "the link has expired", status) }
}

func TestARedirectsTargetIsKept(t *testing.T) {
	f, data := newRemoteFixture(t), noise(14<<20)
	address, redirects := redirecting(t, 1000, ranged(data), nil)
	get(f.Stat(t.Context(), address))
	if _, got, err := f.read(t.Context(), address); !bytes.Equal(got, data) || redirects.Load() != 1 {
		t.Errorf("got %d bytes and %v after %d redirects", len(got), err, redirects.Load())
	}
}

func TestAnExpiredTargetIsReplaced(t *testing.T) {
	data := noise(4 << 20)
	for _, status := range []int{200, 400, 403, 404, 410, 503} {
		for _, uses := range []int64{1, 3} {
			f := newRemoteFixture(t)
			address, _ := redirecting(t, uses, ranged(data), refusing(status))
			get(f.Stat(t.Context(), address))
			if _, got, err := f.read(t.Context(), address); !bytes.Equal(got, data) {
				t.Errorf("%d after %d uses: got %d bytes and %v", status, uses, len(got), err)
			}
		}
	}
}

func TestAChangeBehindARedirectIsAnError(t *testing.T) {
	var version atomic.Int64
	data := noise(2 << 20)
	address, _ := redirecting(t, 1000, func(w http.ResponseWriter, r *http.Request) {
		serving(data, fmt.Sprintf(`"%d"`, version.Load()), time.Time{})(w, r)
	}, nil)
	o := get(newRemoteFixture(t).Open(t.Context(), address))
	version.Add(1)
	if _, err := o.ReadAt(make([]byte, 8), 1<<20); !errors.Is(err, fault.StorageError) || !strings.Contains(err.Error(), "changed") {
		t.Errorf("got %v", err)
	}
	must(o.Close())
}

func TestAOneTimeLink(t *testing.T) {
	small, large := noise(firstBytes), noise(2<<20)
	for name, c := range map[string]struct {
		server http.HandlerFunc
		want   []byte
	}{
		"small":     {ranged(small), small},
		"no ranges": {servers["no ranges"](large), large},
		"large":     {ranged(large), nil},
	} {
		for _, status := range []int{403, 404, 410} {
			var used atomic.Bool
			f, address := newRemoteFixture(t), serve(t, func(w http.ResponseWriter, r *http.Request) {
				if used.Swap(true) {
					refusing(status)(w, r)
					return
				}
				c.server(w, r)
			})
			get(f.Stat(t.Context(), address))
			_, got, err := f.read(t.Context(), address)
			if !bytes.Equal(got, c.want) || c.want == nil && (err == nil || !strings.Contains(err.Error(), "one-time link")) {
				t.Errorf("%s, then %d: got %d bytes and %v", name, status, len(got), err)
			}
		}
	}
}

func TestAnUnquotedETagIsNoChange(t *testing.T) {
	data := noise(3 << 20)
	var version atomic.Int64
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		serving(data, fmt.Sprint("v", version.Load()), time.Time{})(w, r) // It fails every If-Match.
	})
	if _, got, err := newRemoteFixture(t).read(t.Context(), address); !bytes.Equal(got, data) {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
	o := get(newRemoteFixture(t).Open(t.Context(), address))
	version.Add(1)
	if _, err := io.Copy(io.Discard, io.NewSectionReader(o, 0, o.Size())); !errors.Is(err, fault.StorageError) || !strings.Contains(err.Error(), "changed") {
		t.Errorf("after a change: got %v", err)
	}
	must(o.Close())
}
