package serve

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"runtime"
	runtimemetrics "runtime/metrics"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
)

// metrics writes Prometheus's text format itself. The client library's init would slow the
// start of every command and plugin. It also sorts labels and writes large counts as floats,
// which would break scripts that match these lines as text.
type metrics struct {
	rows, bytes atomic.Int64

	mu       sync.Mutex
	byMethod map[string]*methodMetrics
}

var latencyBounds = [...]float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

type methodMetrics struct {
	byCode map[codes.Code]int64
	// within counts the calls that took at most each bound.
	within  [len(latencyBounds)]int64
	calls   int64
	seconds float64
}

func (m *metrics) count(method string, code codes.Code, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byMethod == nil {
		m.byMethod = map[string]*methodMetrics{}
	}
	if m.byMethod[method] == nil {
		m.byMethod[method] = &methodMetrics{byCode: map[codes.Code]int64{}}
	}
	counts := m.byMethod[method]
	counts.byCode[code]++
	counts.calls++
	counts.seconds += took.Seconds()
	for i, bound := range latencyBounds {
		if took.Seconds() <= bound {
			counts.within[i]++
		}
	}
}

// An exposition is the text of one scrape. Its label values need no escaping.
type exposition struct{ strings.Builder }

func (e *exposition) family(name, kind, help string) {
	e.line("# HELP %s %s\n# TYPE %[1]s %[3]s", name, help, kind)
}

func (e *exposition) line(format string, args ...any) { _, _ = fmt.Fprintf(e, format+"\n", args...) }

func (e *exposition) single(name, kind, help string, value int64) {
	e.family(name, kind, help)
	e.line("%s %d", name, value)
}

func (m *metrics) expose(e *exposition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	methods := slices.Sorted(maps.Keys(m.byMethod))
	e.family("unspool_requests_total", "counter", "Requests that have ended.")
	for _, method := range methods {
		byCode := m.byMethod[method].byCode
		for _, code := range slices.Sorted(maps.Keys(byCode)) {
			e.line("unspool_requests_total{method=%q,code=%q} %d", method, code, byCode[code])
		}
	}
	e.family("unspool_request_duration_seconds", "histogram", "Time from a request's arrival to its end.")
	for _, method := range methods {
		counts := m.byMethod[method]
		for i, bound := range latencyBounds {
			e.line(`unspool_request_duration_seconds_bucket{method=%q,le="%g"} %d`, method, bound, counts.within[i])
		}
		e.line(`unspool_request_duration_seconds_bucket{method=%q,le="+Inf"} %d`, method, counts.calls)
		e.line("unspool_request_duration_seconds_sum{method=%q} %g", method, counts.seconds)
		e.line("unspool_request_duration_seconds_count{method=%q} %d", method, counts.calls)
	}
	e.single("unspool_sent_rows_total", "counter", "Rows sent to clients.", m.rows.Load())
	e.single("unspool_sent_bytes_total", "counter", "Bytes of results sent to clients.", m.bytes.Load())
}

func (s *Server) expose() string {
	var e exposition
	s.metrics.expose(&e)
	bytesRead, restarts := s.config.Registries.totals()
	e.single("unspool_read_bytes_total", "counter", "Bytes that plugins have read of their files.", bytesRead)
	e.single("unspool_requests_running", "gauge", "Requests that hold a slot.", s.gate.running.Load())
	e.single("unspool_requests_queued", "gauge", "Requests that wait for their first slot.", s.gate.waiting.Load())
	e.single("unspool_requests_stalled", "gauge", "Requests that have given up their slot for a slow client.", s.gate.stalled.Load())
	e.single("unspool_budget_used_bytes", "gauge", "Memory that is queued for clients or promised to decoders.", s.budget.Used())
	e.family("unspool_plugin_restarts_total", "counter", "Plugin processes started after the first.")
	for _, format := range slices.Sorted(maps.Keys(restarts)) {
		e.line("unspool_plugin_restarts_total{format=%q} %d", format, restarts[format])
	}
	heap := []runtimemetrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	runtimemetrics.Read(heap)
	e.single("go_memstats_heap_alloc_bytes", "gauge", "Bytes of heap objects.", int64(heap[0].Value.Uint64()))
	e.single("go_goroutines", "gauge", "Goroutines that exist.", int64(runtime.NumGoroutine()))
	if descriptors, err := os.ReadDir("/proc/self/fd"); err == nil {
		e.single("process_open_fds", "gauge", "Open file descriptors.", int64(len(descriptors)))
	}
	return e.String()
}

// ServeMetrics answers GET /metrics, with the token and TLS of the reads, until stop is called.
func (s *Server) ServeMetrics(listener net.Listener) (stop func()) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if err := s.config.Access.check(r.Header.Values("Authorization")); err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = io.WriteString(w, s.expose()) // A scraper that has left asks again.
	})
	server := s.newWebServer(mux)
	server.WriteTimeout = time.Minute
	go server.Serve(s.secure(listener)) //nolint:errcheck // It ends only when it is closed.
	return func() { _ = server.Close() }
}
