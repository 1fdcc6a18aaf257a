package storage

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unspool/unspool/core/fault"
)

func serve(t *testing.T, handler http.HandlerFunc) (address string) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// trickling sends the first bytes of each range, and then calls end.
func trickling(data []byte, count int, end func(*http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var first, last int
		get(fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last))
		last = min(last, len(data)-1)
		w.Header().Set("ETag", `"1"`)
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", first, last, len(data)))
		w.Header().Set("Content-Length", fmt.Sprint(last+1-first))
		w.WriteHeader(http.StatusPartialContent)
		_, _ = w.Write(data[first:min(first+count, last+1)])
		_ = http.NewResponseController(w).Flush()
		end(r)
	}
}

func TestATricklingServerIsGivenUpOn(t *testing.T) {
	stall, cut := func(r *http.Request) { <-r.Context().Done() }, func(*http.Request) {}
	data := noise(firstBytes)
	for want, end := range map[string]func(*http.Request){"stopped answering": stall, "tries": cut} {
		f := newRemoteFixture(t)
		f.web.retryPolicy.stall, f.web.retryPolicy.total = 20*time.Millisecond, 200*time.Millisecond
		if _, _, err := f.read(t.Context(), serve(t, trickling(data, 3, end))); !errors.Is(err, fault.StorageError) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
	if _, got, err := newRemoteFixture(t).read(t.Context(), serve(t, trickling(data, 5000, cut))); !bytes.Equal(got, data) {
		t.Errorf("a server that is cut off but gets on: got %d bytes and %v", len(got), err)
	}
}

func TestRetryAfter(t *testing.T) {
	const date = "Sun, 06 Nov 1994 08:49:37 GMT"
	for value, want := range map[string]time.Duration{
		"": 0, "-1": 0, "soon": 0, "45": 45 * time.Second,
		"Sun, 06 Nov 1994 08:49:40 GMT":  3 * time.Second,
		"Sunday, 06-Nov-94 08:49:41 GMT": 4 * time.Second,
		"Sun Nov  6 08:49:42 1994":       5 * time.Second,
		"Sun, 06 Nov 1994 08:49:00 GMT":  0,
	} {
		if got := retryAfter(http.Header{"Retry-After": {value}, "Date": {date}}); got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	}
	f := newRemoteFixture(t)
	f.web.retryPolicy.total = 10 * time.Millisecond
	_, err := f.Open(t.Context(), serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", date)
		w.Header().Set("Retry-After", "Sun, 06 Nov 1994 09:49:37 GMT")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	if !errors.Is(err, fault.StorageError) || !strings.Contains(err.Error(), "try again in 1h") {
		t.Errorf("got %v", err)
	}
}

func TestCloudflaresStatusesAreTriedAgain(t *testing.T) {
	var requests atomic.Int64
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if status := 519 + int(requests.Add(1)); status <= 524 {
			w.WriteHeader(status)
			return
		}
		ranged(lines(1))(w, r)
	})
	if _, got, err := newRemoteFixture(t).read(t.Context(), address); !bytes.Equal(got, lines(1)) {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
}
