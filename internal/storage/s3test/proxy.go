package s3test

import (
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Faults says how a proxy misbehaves. The zero value is not at all.
type Faults struct {
	// Latency is added to each request.
	Latency time.Duration
	// Unavailable is the share of requests that get a 503, and Dropped the share whose
	// connection is closed in the middle of the body.
	Unavailable, Dropped float64
}

// maxFaultsPerURL keeps bad luck from outlasting a client's retries.
const maxFaultsPerURL = 3

// Counts is what has passed through a proxy.
type Counts struct {
	// Requests includes Listings, and those that met a fault.
	Requests, Listings   int64
	Unavailable, Dropped int64
	// Bytes is of response bodies.
	Bytes int64
}

// A Proxy serves a handler on loopback, with faults.
type Proxy struct {
	URL string

	next  http.Handler
	bytes atomic.Int64

	mu     sync.Mutex
	faults Faults
	counts Counts
	random *rand.Rand
	struck map[string]int
}

var quiet = log.New(io.Discard, "", 0)

// NewProxy serves next until the test ends.
func NewProxy(tb testing.TB, next http.Handler) *Proxy {
	tb.Helper()
	p := &Proxy{next: next, random: rand.New(rand.NewPCG(1, 2)), struck: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	tb.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

func newTransport(tb testing.TB) *http.Transport {
	tb.Helper()
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	tb.Cleanup(transport.CloseIdleConnections)
	return transport
}

// SetFaults applies to the requests from now on.
func (p *Proxy) SetFaults(faults Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = faults
	clear(p.struck)
}

// TakeCounts returns the counts since it was last called.
func (p *Proxy) TakeCounts() Counts {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := p.counts
	p.counts, counts.Bytes = Counts{}, p.bytes.Swap(0)
	return counts
}

func (p *Proxy) decide(r *http.Request) (latency time.Duration, refuse, drop bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts.Requests++
	if r.URL.Query().Has("list-type") {
		p.counts.Listings++
	}
	switch luck := p.random.Float64(); {
	case p.struck[r.RequestURI] >= maxFaultsPerURL || luck >= p.faults.Unavailable+p.faults.Dropped:
		return p.faults.Latency, false, false
	case luck < p.faults.Unavailable:
		p.counts.Unavailable++
		refuse = true
	default:
		p.counts.Dropped++
	}
	p.struck[r.RequestURI]++
	return p.faults.Latency, refuse, !refuse
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	latency, refuse, drop := p.decide(r)
	time.Sleep(latency)
	if refuse {
		http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
		return
	}
	p.next.ServeHTTP(&meter{w, p, drop}, r)
}

// A meter counts a body, or cuts it in its first write.
type meter struct {
	http.ResponseWriter
	proxy *Proxy
	drop  bool
}

func (m *meter) Write(data []byte) (int, error) {
	if m.drop {
		data = data[:len(data)/2]
	}
	m.proxy.bytes.Add(int64(len(data)))
	n, err := m.ResponseWriter.Write(data)
	if m.drop {
		_ = http.NewResponseController(m.ResponseWriter).Flush() // The client is meant to fail.
		panic(http.ErrAbortHandler)
	}
	return n, err
}
