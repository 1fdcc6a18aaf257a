package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/unspool/unspool/core/fault"
)

func TestServeCutsAReadIntoTicketsForAnyReplica(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for i := range 150 {
		files[fmt.Sprintf("fleet/robot=%d/run.csv", i)] = numbered(i*3, 3, 1)
	}
	root := newRootWith(t, files)
	first, replica := startServing(t, root, "--slice", "4KiB"), startServing(t, newRootWith(t, files))
	for _, request := range []string{`{"sources": ["data/drive.mcap"], "topic": "/imu", "meta": ["_file"]}`, `{"sources": "fleet", "meta": "_file"}`} {
		whole, sliced := first.mustRead(request), &answer{text: new(strings.Builder)}
		info, err := first.GetFlightInfo(t.Context(), describing(request))
		noError(t, err)
		for _, endpoint := range info.Endpoint {
			noError(t, sliced.get(t.Context(), replica, string(endpoint.Ticket.Ticket)))
		}
		result, err := first.GetSchema(t.Context(), describing(request))
		noError(t, err)
		for _, serialized := range [][]byte{info.Schema, result.Schema} {
			if schema, err := flight.DeserializeSchema(serialized, memory.DefaultAllocator); err != nil || !schema.Equal(whole.schema) {
				t.Errorf("%s: the schema is %v, %v", request, schema, err)
			}
		}
		if len(info.Endpoint) < 2 || !info.Ordered || len(whole.index) < 450 || sliced.text.String() != whole.text.String() {
			t.Errorf("%s: %d endpoints give %d rows, which differ from the %d", request, len(info.Endpoint), len(sliced.index), len(whole.index))
		}
		if all := info.String() + whole.text.String(); strings.Contains(all, "hidden") {
			t.Errorf("%s: the root shows in %.500s", request, all)
		}
	}
	if text := first.mustRead(`{"sources": ["fleet/*/run.csv"], "where": "robot = 7", "meta": ["_file"], "fields": ["robot"], "limit": 1}`).text.String(); text != `{"_file":"fleet/robot=7/run.csv","_index":21,"_row":0,"robot":7}`+"\n" {
		t.Errorf("got %s", text)
	}
}

func TestServeRequests(t *testing.T) {
	t.Parallel()
	const big = 1<<62 + 1
	s := startServing(t, newRootWith(t, map[string]string{"t.csv": numbered(big, 9, 1), "bad.mcap": "no magic", "a,b.csv": "time_ns;a,b\n5;6\n"}))
	for request, want := range map[string][]int64{
		fmt.Sprintf(`{"sources": ["t.csv"], "start": %d, "end": "%d"}`, big+2, big+3):         {big + 2, big + 3},
		`{"sources": ["./t.csv"], "rows": ["1:2", 4], "time_offset": -1, "where": null}`:      {big, big + 3},
		`{"sources": "t.csv", "time": "row", "limit": 2, "fields": []}`:                       {0, 1},
		"\uFEFF" + `{"sources": "a,b.csv", "fields": ["a,b"], "options": {"SEPARATOR": ";"}}`: {5},
		planFor("t.csv", `"limit": 1, "requires": ["limit"],`):                                {0},
	} {
		if got, err := s.read(request); err != nil || !slices.Equal(got.index, want) {
			t.Errorf("%s: got %v, %v; want %v", request, got.index, err, want)
		}
	}
	for _, request := range []string{
		``, `[]`, `{`, `{} {}`, "{\"topic\": \"\xff\"}", `{"topic": "a", "topic": "a"}`, `{"sources": []}`, `{"ticket_version": 2}`, "\x1f\x8bcut",
		`{"feilds": []}`, `{"plugin_dir": "."}`, `{"output": "x"}`, `{"workers": 1}`, `{"` + strings.Repeat("é", 9000) + `": 1}`,
		`{"start": 1.5}`, `{"start": 1e3}`, `{"start": [1, 2]}`, `{"limit": -1}`, `{"where": ""}`, `{"rows": []}`, `{"fields": [["a"]]}`,
		`{"sources": "t.csv", "options": {"none": 1}}`, `{"plan": {}, "limit": 1}`,
	} {
		_, err := s.read(request)
		wantStatus(t, request, err, codes.InvalidArgument, fault.InvalidRequest)
	}
	for request, want := range map[string]struct {
		codes.Code
		fault.Kind
	}{
		`{"plan": {}}`:        {codes.InvalidArgument, fault.InvalidPlan},
		`{"sources": "none"}`: {codes.NotFound, fault.SourceNotFound},
		`{"sources": "data/drive.mcap", "topic": "/i"}`: {codes.NotFound, fault.TopicNotInFile},
		`{"sources": "t.csv", "time": "log"}`:           {codes.FailedPrecondition, fault.UnsupportedTimestamp},
		`{"sources": "t.csv", "format": "/bin/sh"}`:     {codes.Unimplemented, fault.UnsupportedFormat},
		`{"sources": "bad.mcap"}`:                       {codes.DataLoss, fault.CorruptFile},
	} {
		wantStatus(t, request, new(answer).fetch(t.Context(), s, request), want.Code, want.Kind)
	}
	for series, want := range map[string]float64{
		`unspool_requests_total{method="DoGet",code="OK"}`: 5, "unspool_sent_rows_total": 8, "unspool_budget_used_bytes": 0,
		`unspool_request_duration_seconds_bucket{method="GetFlightInfo",le="300"}`: 6, `unspool_plugin_restarts_total{format="csv"}`: 0,
	} {
		if got := s.metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	if log := s.log.String(); !strings.Contains(log, "kind=corrupt-file") {
		t.Errorf("the log is %s", log)
	}
}

// planFor reads a table's row numbers as its times.
func planFor(uri, more string) string {
	return fmt.Sprintf(`{"plan": {"plan_version": 1, "topic_id": "t", %s "window": {"start": 0, "end": 99}, "projection": {"fields": []},
		"partitions": [{"topic_part_id": "p", "timestamp": {"kind": "row_number"}, "scan_tasks": [{"format": "csv", "object": {"fs_node_id": "f", "uri": %q}}]}]}}`, more, uri)
}

func TestServeListsTopics(t *testing.T) {
	t.Parallel()
	s := startServing(t, newRootWith(t, nil))
	infos, err := s.list(`{"sources": ["data/drive.mcap"]}`)
	noError(t, err)
	var names []string
	for _, info := range infos {
		var about struct{ Name string }
		var byCommand answer
		noError(t, json.Unmarshal(info.AppMetadata, &about))
		noError(t, byCommand.fetch(t.Context(), s, string(info.FlightDescriptor.Cmd)))
		byTicket := s.mustRead(string(info.Endpoint[0].Ticket.Ticket))
		schema, err := flight.DeserializeSchema(info.Schema, memory.DefaultAllocator)
		if err != nil || !schema.Equal(byTicket.schema) || int64(len(byTicket.index)) != info.TotalRecords || !slices.Equal(byTicket.index, byCommand.index) {
			t.Errorf("%s: %d rows are listed and %d read, with the schema %v, %v", about.Name, info.TotalRecords, len(byTicket.index), schema, err)
		}
		names = append(names, about.Name)
	}
	if all, err := s.list(""); err != nil || !slices.Contains(names, "/imu") || len(all) <= len(infos) {
		t.Errorf("the file has %q, and the root %d topics, %v", names, len(all), err)
	}
	_, err = s.list(`{"limit": 1}`)
	wantStatus(t, "a selection", err, codes.InvalidArgument, fault.InvalidRequest)
	if none, err := startServing(t, t.TempDir()).list(""); err != nil || none != nil {
		t.Errorf("an empty root has %v, %v", none, err)
	}
}

func TestServeWarnsOfLostRows(t *testing.T) {
	t.Parallel()
	whole, err := os.ReadFile("../../../examples/data/drive.mcap")
	noError(t, err)
	s := startServing(t, newRootWith(t, map[string]string{"cut.mcap": string(whole[:len(whole)/2])}))
	const request = `{"sources": "cut.mcap", "topic": "/imu"`
	var planned, fetched answer
	info, err := s.GetFlightInfo(t.Context(), describing(request+"}"))
	noError(t, err)
	noError(t, planned.note(info.AppMetadata))
	noError(t, fetched.fetch(t.Context(), s, request+"}"))
	for _, a := range []*answer{&planned, &fetched, s.mustRead(request + "}"), s.mustRead(request + `, "rows": "9999"}`)} {
		if len(a.warnings) != 1 || a.warnings[0].Kind != fault.TruncatedFile || a.warnings[0].File != "cut.mcap" || a != &planned && a.trailer != "truncated-file" {
			t.Errorf("got the warnings %v and the trailer %q", a.warnings, a.trailer)
		}
	}
	_, err = s.read(request + `, "on_damage": "fail"}`)
	wantStatus(t, "on_damage", err, codes.DataLoss, fault.CorruptFile)
}

func TestServeFitsBatchesToAClientsLimit(t *testing.T) {
	t.Parallel()
	// The key's column makes a batch far larger than its decoder meant.
	folder := strings.Repeat("k="+strings.Repeat("v", 200)+"/", 4)
	s := startServing(t, newRootWith(t, map[string]string{folder + "t.csv": numbered(0, 30_000, 1), "wide.csv": numbered(0, 3, 4<<20-4<<10)}))
	for request, rows := range map[string]int{`{"sources": "k=*", "meta": ["_file"]}`: 30_000, `{"sources": "wide.csv"}`: 3} {
		var a answer
		if err := a.fetch(t.Context(), s, request); err != nil || !counts(a.index, rows) {
			t.Errorf("%s: got %d rows, %v", request, len(a.index), err)
		}
	}
}

func TestServeNeedsItsToken(t *testing.T) {
	t.Parallel()
	web := httptest.NewTLSServer(nil) // It is here for its certificate.
	defer web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	noError(t, err)
	secrets := newRootWith(t, map[string]string{
		"token": "\uFEFFsesame\r\n", "key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"cert": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})),
	})
	in := func(name string) string { return filepath.Join(secrets, name) }
	s := startServing(t, in("data"), "--token-file", in("token"), "--tls-cert", in("cert"), "--tls-key", in("key"))
	const request = `{"sources": "imu.csv"}`
	if _, err := s.read(request); status.Code(err) != codes.Unavailable || !strings.HasPrefix(s.address, "grpc+tls://127.0.0.1:") {
		t.Errorf("%s without TLS: got %v", s.address, err)
	}
	conn := s.dial(grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: web.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs})))
	client := flight.NewFlightServiceClient(conn)
	for _, header := range []string{"", "Bearer", "Bearer sesam", "Bearer sesame2", "Basic sesame", "sesame", "Bearer sesame"} {
		ctx := t.Context()
		scrape, err := http.NewRequestWithContext(ctx, http.MethodGet, s.metrics, nil)
		noError(t, err)
		if header != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "authorization", header)
			scrape.Header.Set("Authorization", header)
		}
		response, err := web.Client().Do(scrape)
		noError(t, err)
		noError(t, response.Body.Close())
		right := header == "Bearer sesame"
		if (response.StatusCode == http.StatusOK) != right {
			t.Errorf("%q: the metrics answer %s", header, response.Status)
		}
		for method, err := range callEach(ctx, client, request) {
			if right {
				noError(t, err)
			} else {
				wantStatus(t, method+" with "+header, err, codes.Unauthenticated, fault.Unauthenticated)
			}
		}
	}
	if health, err := healthpb.NewHealthClient(conn).Check(t.Context(), &healthpb.HealthCheckRequest{}); health.GetStatus() != healthpb.HealthCheckResponse_SERVING {
		t.Errorf("health without a token: got %v, %v", health, err)
	}
	if strings.Contains(s.log.String(), "sesam") {
		t.Error("the log has a token")
	}
}

// callEach returns the outcome of a request by method. ListFlights takes no plan.
func callEach(ctx context.Context, client flight.FlightServiceClient, request string) map[string]error {
	outcomes := map[string]error{"DoGet": new(answer).get(ctx, client, request)}
	_, outcomes["GetSchema"] = client.GetSchema(ctx, describing(request))
	_, outcomes["GetFlightInfo"] = client.GetFlightInfo(ctx, describing(request))
	if !strings.Contains(request, `"plan"`) {
		stream, err := client.ListFlights(ctx, &flight.Criteria{Expression: []byte(request)})
		if err == nil {
			_, err = stream.Recv()
		}
		outcomes["ListFlights"] = err
	}
	return outcomes
}
