package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/unspool/unspool/core/fault"
)

// marked is a request whose read waits at a mark. Its plan keeps planning from reading.
func marked(file, mark string) string {
	return strings.Replace(planFor(file, ""), `"format": "csv"`, fmt.Sprintf(`"format": "trap", "options": {"mark": %q}`, mark), 1)
}

func (s *served) await(series string, want float64) {
	s.t.Helper()
	soon(s.t, fmt.Sprint(series, " is ", want), func() bool { return s.metric(series) == want })
}

func TestServeQueuesAndThenRefuses(t *testing.T) {
	t.Parallel()
	s, mark := startServing(t, newRootWith(t, map[string]string{"t.trap": publicTable}), "--max-reads", "2", "--max-queue", "3"), filepath.Join(t.TempDir(), "go")
	var clients sync.WaitGroup
	for range 5 {
		clients.Go(func() {
			if a, err := s.read(marked("t.trap", mark)); err != nil || len(a.index) != 1 {
				t.Errorf("got %v, %v", a.index, err)
			}
		})
	}
	s.await("unspool_requests_running", 2)
	s.await("unspool_requests_queued", 3)
	for method, err := range callEach(t.Context(), s, `{"sources": "t.trap"}`) {
		wantStatus(t, method, err, codes.ResourceExhausted, fault.Overloaded)
	}
	putFile(t, mark, "")
	clients.Wait()
}

func TestServePassesCancellationAndDeadlinesOn(t *testing.T) {
	t.Parallel()
	s, mark := startServing(t, newRootWith(t, map[string]string{"hang.trap": publicTable})), filepath.Join(t.TempDir(), "mark")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.DoGet(ctx, &flight.Ticket{Ticket: []byte(marked("hang.trap", mark))})
	noError(t, err)
	soon(t, "the read starts", appears(mark+".started"))
	cancel()
	soon(t, "the plugin learns of the cancellation", appears(mark+".canceled"))

	mark += "2"
	soon(t, "a read starts before its deadline", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		if err := new(answer).get(ctx, s, marked("hang.trap", mark)); status.Code(err) != codes.DeadlineExceeded {
			t.Fatalf("got %v", err)
		}
		return appears(mark + ".started")()
	})
	soon(t, "the plugin learns of the deadline", appears(mark+".canceled"))
	s.await("unspool_requests_running", 0)
}

func TestServeIsNotHeldUpByStalledClients(t *testing.T) {
	t.Parallel()
	const rows, request = 20_000, `{"sources": "big.csv"}`
	root := newRootWith(t, map[string]string{"big.csv": numbered(0, rows, 400)})
	s := startServing(t, root, "--max-reads", "1", "--memory", "1MiB")
	var stalled []flight.FlightService_DoGetClient
	for range 3 {
		stream, err := s.DoGet(t.Context(), &flight.Ticket{Ticket: []byte(request)})
		noError(t, err)
		stalled = append(stalled, stream)
	}
	s.await("unspool_requests_stalled", 3)
	// Each has its batch, and two on their way, beyond the budget.
	if used := s.metric("unspool_budget_used_bytes"); used < 1 || used > 4<<20 {
		t.Errorf("the stalled reads hold %v bytes", used)
	}
	prompt, err := s.DoGet(t.Context(), &flight.Ticket{Ticket: []byte(request)})
	noError(t, err)
	for _, stream := range append([]flight.FlightService_DoGetClient{prompt}, stalled...) {
		var a answer
		if err := a.receive(stream); err != nil || !counts(a.index, rows) {
			t.Errorf("got %d rows, %v", len(a.index), err)
		}
	}
	s.await("unspool_budget_used_bytes", 0)

	impatient := startServing(t, root, "--stall-timeout", "1ms", "--memory", "1MiB")
	stream, err := impatient.DoGet(t.Context(), &flight.Ticket{Ticket: []byte(request)})
	noError(t, err)
	impatient.await(`unspool_requests_total{method="DoGet",code="DeadlineExceeded"}`, 1)
	wantStatus(t, "a stall", new(answer).receive(stream), codes.DeadlineExceeded, fault.Canceled)
}

func TestServeFailsOnlyTheFileThatCrashes(t *testing.T) {
	t.Parallel()
	const bystanders = 40
	files := map[string]string{"crash.trap": publicTable}
	for i := range bystanders {
		files[fmt.Sprint(i, ".trap")] = numbered(0, 50, 1)
	}
	s, mark := startServing(t, newRootWith(t, files), "--max-reads", "64"), filepath.Join(t.TempDir(), "go")
	var clients sync.WaitGroup
	for i := range bystanders {
		clients.Go(func() {
			if a, err := s.read(marked(fmt.Sprint(i, ".trap"), mark)); err != nil || !counts(a.index, 50) {
				t.Errorf("a bystander got %d rows, %v", len(a.index), err)
			}
		})
		soon(t, "the read starts", appears(fmt.Sprint(mark, ".", i, ".trap")))
	}
	crash := func() {
		_, err := s.read(marked("crash.trap", ""))
		if wantStatus(t, "the culprit", err, codes.Internal, fault.PluginCrashed); strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("the plugin's output shows in %v", err)
		}
	}
	crash()
	putFile(t, mark, "")
	clients.Wait()
	const restarts = `unspool_plugin_restarts_total{format="trap"}`
	if n := s.metric(restarts); n < 1 || n > bystanders/2 || !strings.Contains(s.log.String(), "another client's secret") {
		t.Errorf("%v processes were started; the log is %s", n, s.log.String())
	}
	// From now on the culprit gets a process of its own, and the shared one lives.
	s.mustRead(marked("0.trap", ""))
	before := s.metric(restarts)
	crash()
	if s.mustRead(marked("0.trap", "")); s.metric(restarts) != before+1 {
		t.Errorf("%v more processes were started", s.metric(restarts)-before)
	}
}

func TestServeDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	const rows = 20_000
	root := newRootWith(t, map[string]string{"big.csv": numbered(0, rows, 400)})
	for _, timeout := range []string{"1m", "0s"} {
		cmd := exec.CommandContext(t.Context(), "unspool", "serve", "--root", root, "--listen", "127.0.0.1:0", "--memory", "1MiB", "--drain-timeout", timeout, "--log-format", "json")
		temporary, s := t.TempDir(), &served{t: t}
		cmd.Env, cmd.Stderr = append(os.Environ(), "TMPDIR="+temporary), &s.log
		stdout, err := cmd.StdoutPipe()
		noError(t, err)
		noError(t, cmd.Start())
		_, err = fmt.Fscanf(bufio.NewReader(stdout), "listening on %s\n", &s.address)
		noError(t, err)
		conn := s.dial(grpc.WithTransportCredentials(insecure.NewCredentials()))
		client := flight.NewFlightServiceClient(conn)
		watch, err := healthpb.NewHealthClient(conn).Watch(t.Context(), &healthpb.HealthCheckRequest{})
		noError(t, err)
		before, _ := watch.Recv()
		stream, err := client.DoGet(t.Context(), &flight.Ticket{Ticket: []byte(`{"sources": "big.csv"}`)})
		noError(t, err)
		_, err = stream.Header()
		noError(t, err)

		noError(t, cmd.Process.Signal(syscall.SIGTERM))
		after, _ := watch.Recv()
		soon(t, "new calls are refused", func() bool {
			_, err := client.GetSchema(t.Context(), describing("{"))
			return status.Code(err) == codes.Unavailable
		})
		var a answer
		err = a.receive(stream)
		noError(t, cmd.Wait())
		patient := timeout != "0s"
		if patient != (err == nil) || patient != counts(a.index, rows) || !strings.Contains(s.log.String(), fmt.Sprintf(`"drained":%v`, patient)) {
			t.Errorf("%s: got %d rows, %v, and the log %s", timeout, len(a.index), err, s.log.String())
		}
		if before.GetStatus() != healthpb.HealthCheckResponse_SERVING || patient && after.GetStatus() != healthpb.HealthCheckResponse_NOT_SERVING || namesIn(temporary) != nil {
			t.Errorf("%s: health went from %v to %v, and %q is left", timeout, before, after, namesIn(temporary))
		}
	}
}
