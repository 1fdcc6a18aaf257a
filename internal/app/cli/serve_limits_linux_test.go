package cli

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"github.com/unspool/unspool/core/fault"
)

func TestServeWaitsForOnlySoManyStalledClients(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts hundreds of reads")
	}
	t.Parallel()
	const most, rows = 256, 300
	s := startServing(t, newRootWith(t, map[string]string{"t.csv": numbered(0, rows, 4000)}), "--max-reads", "128", "--memory", "1MiB")
	start := func() flight.FlightService_DoGetClient {
		stream, err := s.DoGet(t.Context(), &flight.Ticket{Ticket: []byte(`{"sources": "t.csv"}`)})
		noError(t, err)
		return stream
	}
	first := start()
	for range most - 1 {
		start()
	}
	s.await("unspool_requests_stalled", most)
	last := start()
	s.await(`unspool_requests_total{method="DoGet",code="ResourceExhausted"}`, 1)
	wantStatus(t, "one stall too many", new(answer).receive(last), codes.ResourceExhausted, fault.Overloaded)
	var a answer
	if err := a.receive(first); err != nil || !counts(a.index, rows) {
		t.Errorf("one that was waited for got %d rows, %v", len(a.index), err)
	}
	noError(t, s.conn.Close())
	s.await("unspool_requests_stalled", 0)
	s.await("unspool_budget_used_bytes", 0)
}

func TestServeRefusesEndpointsThatNoClientCouldReceive(t *testing.T) {
	t.Parallel()
	s := startServing(t, newRootWith(t, map[string]string{"t.csv": publicTable}), "--slice", "1")
	// Each ticket repeats the label, which hardly packs.
	var label strings.Builder
	for range 20_000 {
		label.WriteString(rand.Text())
	}
	request := func(partitions int) string {
		const partition = `,{"timestamp": {"kind": "row_number"}, "scan_tasks": [{"format": "csv", "object": {"fs_node_id": "t.csv"}}]}`
		return fmt.Sprintf(`{"plan": {"plan_version": 1, "topic_id": %q, "window": {"start": 0, "end": 9}, "projection": {"fields": []}, "partitions": [%s]}}`,
			label.String(), strings.Repeat(partition, partitions)[1:])
	}
	one, err := s.GetFlightInfo(t.Context(), describing(request(1)))
	noError(t, err)
	most := (4<<20 - 4<<10) / len(one.GetEndpoint()[0].GetTicket().GetTicket())
	var fitting answer
	if err := fitting.fetch(t.Context(), s, request(most)); err != nil || len(fitting.index) != most {
		t.Errorf("got %d rows, %v", len(fitting.index), err)
	}
	_, err = s.GetFlightInfo(t.Context(), describing(request(most+2)))
	wantStatus(t, "too many endpoints", err, codes.ResourceExhausted, fault.LimitExceeded)
	if a := s.mustRead(request(most + 2)); len(a.index) != most+2 {
		t.Errorf("the remedy gives %d rows", len(a.index))
	}
}

func TestServeCopiesOnlySoMuchForAnOption(t *testing.T) {
	root := newRootWith(t, map[string]string{"t.trap": publicTable, "large/a": "a", "large/b": "", "many/0": ""})
	noError(t, os.Truncate(filepath.Join(root, "large/b"), 64<<20))
	for i := range 20_000 {
		noError(t, os.Link(filepath.Join(root, "many/0"), filepath.Join(root, fmt.Sprint("many/", i+1))))
	}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	s := startServing(t, root)
	for folder, cause := range map[string]string{"large": "64 MiB", "many": "20000 files"} {
		_, err := s.read(fmt.Sprintf(`{"sources": "t.trap", "options": {"notes": %q}}`, folder))
		if wantStatus(t, folder, err, codes.ResourceExhausted, fault.LimitExceeded); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%s: got %v", folder, err)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(temporary, "unspool-option-*")); left != nil {
		t.Errorf("%q is left", left)
	}
}

// A client would try again after UNAVAILABLE.
func TestServeBlamesNoStorageForAnImpossibleName(t *testing.T) {
	t.Parallel()
	s, long := startServing(t, newRootWith(t, nil)), strings.Repeat("a", 300)
	for _, request := range []string{fmt.Sprintf(`{"sources": %q}`, long), planFor(long, "")} {
		_, err := s.read(request)
		wantStatus(t, request, err, codes.NotFound, fault.SourceNotFound)
	}
	for _, request := range []string{`{"sources": "a\u0000"}`, strings.Replace(planFor("NUL", ""), "NUL", `a\u0000`, 1)} {
		_, err := s.read(request)
		wantStatus(t, request, err, codes.InvalidArgument, fault.InvalidRequest)
	}
}
