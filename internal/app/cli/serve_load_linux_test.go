package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/unspool/unspool/core/fault"
)

// A load is many clients of one server.
type load struct {
	*served
	// right has the rows of each request, from when the server was quiet.
	right    map[string]string
	requests []string

	mu       sync.Mutex
	outcomes map[string]int
}

// It is not parallel, since it counts what the whole process holds.
func TestServeUnderLoad(t *testing.T) {
	clients, requests := 64, 2000
	if testing.Short() {
		requests = 300
	}
	files := map[string]string{"crash.trap": publicTable, "t.trap": numbered(0, 20, 1)}
	for i := range 8 {
		files[fmt.Sprintf("fleet/robot=%d/run.csv", i)] = numbered(i*20, 20, 50)
	}
	l := &load{served: startServing(t, newRootWith(t, files), "--max-reads", "16", "--max-queue", "46", "--memory", "8MiB", "--slice", "8KiB")}
	l.right, l.outcomes, l.requests = map[string]string{}, map[string]int{}, []string{
		`{"sources": "data/drive.mcap", "topic": "/imu", "fields": "angular_velocity.z"}`,
		`{"sources": "data/drive.bag", "topic": "/imu", "start": "+1s", "end": "+2s", "fields": "header"}`,
		`{"sources": "data/imu.parquet", "rows": "10:20"}`, `{"sources": "data/imu.csv", "limit": 7}`,
		`{"sources": "fleet", "where": "robot > 2", "meta": "_file"}`, `{"sources": "t.trap", "options": {"notes": "t.trap"}}`,
	}
	l.warmUp()
	baseline := l.holdings()

	var done atomic.Bool
	var killer, group sync.WaitGroup
	var issued, killed atomic.Int64
	killer.Go(func() {
		random := rand.New(rand.NewPCG(1, 0))
		for next := int64(50); !done.Load(); time.Sleep(5 * time.Millisecond) {
			if pids := ownPlugins(); issued.Load() >= next && len(pids) > 0 {
				_ = syscall.Kill(pids[random.IntN(len(pids))], syscall.SIGKILL)
				next, _ = issued.Load()+random.Int64N(80), killed.Add(1)
			}
		}
	})
	for i := range clients {
		conn, random := l.dial(grpc.WithTransportCredentials(insecure.NewCredentials())), rand.New(rand.NewPCG(2, uint64(i)))
		group.Go(func() {
			for issued.Add(1) <= int64(requests) {
				l.ask(flight.NewFlightServiceClient(conn), random)
			}
			_ = conn.Close()
		})
	}
	group.Wait()
	done.Store(true)
	killer.Wait()
	t.Logf("%d plugins were killed; the outcomes are %v", killed.Load(), l.outcomes)
	if l.outcomes["right"] < requests/4 || l.outcomes["left"] == 0 || killed.Load() == 0 {
		t.Error("that is no test")
	}

	l.outlastKills()
	l.warmUp()
	var now holdings
	defer func() { t.Logf("the server held %+v, and holds %+v", baseline, now) }()
	soon(t, "the server is back at its baseline", func() bool {
		now = l.holdings()
		return now.goroutines <= baseline.goroutines && now.descriptors <= baseline.descriptors && now.plugins <= baseline.plugins && now.heap <= baseline.heap+2<<20
	})
	for _, series := range []string{"unspool_budget_used_bytes", "unspool_requests_running", "unspool_requests_queued", "unspool_requests_stalled"} {
		l.await(series, 0)
	}
}

// outlastKills makes each read once, since the next call may still enter a plugin that is dying.
func (l *load) outlastKills() {
	for _, request := range l.requests {
		_, err := l.read(request)
		if _, detail := detailOf(err); err != nil && detail.Kind != fault.PluginCrashed {
			l.t.Errorf("%s: got %v", request, err)
		}
	}
}

// warmUp makes every read, and leaves one process of each plugin running.
func (l *load) warmUp() {
	for _, request := range l.requests {
		// A file whose plugin was killed is kept apart for some calls.
		for range 20 {
			got := l.mustRead(request).text.String()
			if want, known := l.right[request]; got == "" || known && got != want {
				l.t.Fatalf("%s: got %s", request, got)
			}
			l.right[request] = got
		}
	}
}

// ask makes one request, and accepts only the right rows or an error with a reason.
func (l *load) ask(client flight.FlightServiceClient, random *rand.Rand) {
	ctx, cancel := context.WithCancel(l.t.Context())
	defer cancel()
	request, must := l.requests[random.IntN(len(l.requests))], fault.Kind("")
	mischief := random.IntN(50)
	switch {
	case mischief < 4:
		defer time.AfterFunc(time.Duration(random.IntN(100_000))*time.Microsecond, cancel).Stop()
	case mischief < 6:
		ctx, cancel = context.WithTimeout(ctx, time.Duration(random.IntN(100_000))*time.Microsecond)
		defer cancel()
	case mischief == 6:
		request, must = `{"sources": "../t.csv"}`, fault.OutsideRoot
	case mischief == 7:
		request, must = marked("crash.trap", ""), fault.PluginCrashed
	}
	a, want := answer{text: new(strings.Builder)}, l.right[request]
	var err error
	switch method := random.IntN(10); {
	case method == 0 && must == "":
		_, err = client.GetSchema(ctx, describing(request))
		want = ""
	case method == 1 && must == "":
		err, want = listOne(ctx, client), ""
	case method < 5:
		err = a.fetch(ctx, client, request)
	default:
		err = a.get(ctx, client, request)
	}
	code, detail := detailOf(err)
	outcome := string(detail.Kind)
	switch {
	case err == nil && must == "" && a.text.String() == want:
		outcome = "right"
	case err == nil || !strings.HasPrefix(want, a.text.String()):
		l.t.Errorf("%s: got %v, and the wrong rows %.2000s", request, err, a.text)
	case mischief < 6 && (code == codes.Canceled || code == codes.DeadlineExceeded):
		outcome = "left"
	case detail.Kind == fault.Overloaded:
		time.Sleep(50 * time.Millisecond)
	case detail.Kind != fault.PluginCrashed && (must == "" || detail.Kind != must):
		l.t.Errorf("%s: got %v", request, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outcomes[outcome]++
}

func listOne(ctx context.Context, client flight.FlightServiceClient) error {
	stream, err := client.ListFlights(ctx, &flight.Criteria{Expression: []byte(`{"sources": "data/imu.parquet"}`)})
	if err != nil {
		return err
	}
	info, err := stream.Recv()
	if err == nil && info.TotalRecords != 500 {
		return errors.New("the count is wrong: " + info.String())
	}
	return err
}

type holdings struct {
	goroutines, descriptors, plugins int
	heap                             uint64
}

func (l *load) holdings() holdings {
	l.log.mu.Lock()
	l.log.text = bytes.Buffer{}
	l.log.mu.Unlock()
	// It takes two collections to empty a pool.
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return holdings{runtime.NumGoroutine(), len(namesIn("/proc/self/fd")), len(ownPlugins()), memory.HeapAlloc}
}

// ownPlugins returns the children of this process, which no other test has meanwhile.
func ownPlugins() (pids []int) {
	for _, name := range namesIn("/proc") {
		stat, _ := os.ReadFile(filepath.Join("/proc", name, "stat"))
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if pid, err := strconv.Atoi(name); err == nil && len(fields) > 1 && fields[1] == strconv.Itoa(os.Getpid()) {
			pids = append(pids, pid)
		}
	}
	return pids
}
