package cli

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc/codes"

	"github.com/unspool/unspool/core/fault"
)

// A reply is a response, read to its end or to where it broke.
type reply struct {
	*http.Response
	body string
	err  error
}

func (s *served) request(path, body string) *http.Request {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.web+path, strings.NewReader(body))
	noError(s.t, err)
	return r
}

var webClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func replyOf(response *http.Response, err error) reply {
	if err != nil {
		return reply{Response: new(http.Response), err: err}
	}
	body, err := io.ReadAll(response.Body)
	return reply{response, string(body), errors.Join(err, response.Body.Close())}
}

func (s *served) call(path, body string) reply { return replyOf(webClient.Do(s.request(path, body))) }

func (r reply) want(t *testing.T, status int, kind fault.Kind) {
	t.Helper()
	var body struct{ Error fault.Error }
	if kind != "" {
		_ = json.Unmarshal([]byte(r.body), &body)
	}
	if r.err != nil || r.StatusCode != status || body.Error.Kind != kind {
		t.Errorf("got %d, %.300s, %v; want %d and %q", r.StatusCode, r.body, r.err, status, kind)
	}
}

func printed(t *testing.T, root string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "unspool", args...)
	cmd.Dir = root
	out, err := cmd.Output()
	noError(t, err)
	return string(out)
}

func TestServeHTTPGivesWhatTheCommandLineDoes(t *testing.T) {
	t.Parallel()
	root := newRootWith(t, map[string]string{"semi.csv": "time_ns;a\n1;=b\n"})
	s := startServing(t, root)
	for _, to := range []string{"jsonl", "csv", "arrow", "parquet", "mcap", "table"} {
		want := printed(t, root, "read", "data/drive.mcap", "-t", "/imu", "--start", "+1s", "--fields", "header,orientation.w,angular_velocity", "--to", to)
		for _, got := range []reply{
			s.call("/v1/read?sources=data/drive.mcap&topic=/imu&start=+1s&fields=header,orientation.w&fields=angular_velocity&to="+to, ""),
			s.call("/v1/read?to="+to, `{"sources": ["data/drive.mcap"], "topic": "/imu", "start": "+1s", "fields": "header,orientation.w,angular_velocity"}`),
		} {
			if got.want(t, http.StatusOK, ""); got.body != want {
				t.Errorf("%s: got %.300q, want %.300q", to, got.body, want)
			}
		}
	}
	for _, start := range []string{"2023-11-14T23:13:21+01:00", "2023-11-14+22:13:21", "2023-11-14+23:13:21+01:00", "+1s&time_offset=+0s"} {
		if got := s.call("/v1/read?sources=data/drive.mcap&topic=/imu&limit=1&start="+start, ""); !strings.HasPrefix(got.body, `{"_row":100,`) {
			t.Errorf("%s: got %.300s", start, got.body)
		}
	}
	if got := s.call("/v1/read?sources=semi.csv&options=separator=;&to=csv&no_csv_guard&fields=a", ""); got.body != "_row,_index,a\n0,1,=b\n" {
		t.Errorf("got %q", got.body)
	}
	if got, want := s.call("/v1/topics?sources=data/drive.mcap", ""), printed(t, root, "topics", "data/drive.mcap", "--json"); strings.TrimSpace(got.body) != strings.Join(strings.Fields(want), "") {
		t.Errorf("got %s, want %s", got.body, want)
	}
	empty, err := ipc.NewReader(strings.NewReader(s.call("/v1/schema", `{"sources": "data/imu.csv", "to": "arrow"}`).body))
	if noError(t, err); empty.Next() || !empty.Schema().Equal(s.mustRead(`{"sources": "data/imu.csv"}`).schema) {
		t.Errorf("got %v", empty.Schema())
	}
	for _, path := range []string{"read?limit=1&limit=2", "read?topics=a", "read?to=xml", "read?topic=%ff", "read?where=5%", "topics?limit=1"} {
		s.call("/v1/"+path, "").want(t, http.StatusBadRequest, fault.InvalidRequest)
	}
	s.call("/v1/read?limit=1", `{"limit": 2}`).want(t, http.StatusBadRequest, fault.InvalidRequest)
	s.call("/v1/read?plan=", "").want(t, http.StatusBadRequest, fault.InvalidPlan)
	s.call("/v1/read?sources=data/drive.mcap&topic=/none", "").want(t, http.StatusNotFound, fault.TopicNotInFile)
	s.call("/v2/read", "").want(t, http.StatusNotFound, fault.InvalidRequest)
	s.call("/v1/openapi.json", "{}").want(t, http.StatusMethodNotAllowed, fault.InvalidRequest)
}

func TestServeHTTPStaysInsideItsRoot(t *testing.T) {
	t.Parallel()
	root, outside := rootWithLinks(t, map[string]string{"relative.csv": "../t.csv", "folder": "../out", "in/stray.csv": "../../t.csv"})
	s := startServing(t, root)
	for _, name := range []string{"../t.csv", "in/../../t.csv", "../*.csv", outside + "/t.csv", "file://" + outside + "/t.csv", s.metrics, "relative.csv", "folder/t.csv"} {
		for _, got := range []reply{
			s.call("/v1/topics?sources="+url.QueryEscape(name), ""), s.call("/v1/schema?sources="+url.QueryEscape(name), ""),
			s.call("/v1/read?sources="+url.QueryEscape(name), ""), s.call("/v1/read", planFor(name, "")),
			s.call("/v1/read?sources=t.trap&options=notes="+url.QueryEscape(name), ""),
		} {
			if got.want(t, http.StatusForbidden, fault.OutsideRoot); strings.Contains(got.body, "hidden") && !strings.Contains(name, "hidden") {
				t.Errorf("the root shows in %s", got.body)
			}
		}
	}
	if got := s.call("/v1/read?sources=in", ""); strings.Count(got.body, "\n") != 1 || !strings.Contains(got.Header.Get("Unspool-Warnings"), `"kind":"skipped-files"`) {
		t.Errorf("got %s with %v", got.body, got.Header)
	}
}

func TestServeHTTPNeedsItsTokenOrItsOwnHost(t *testing.T) {
	t.Parallel()
	web := httptest.NewTLSServer(nil) // It is here for its certificate.
	defer web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	noError(t, err)
	root := newRootWith(t, map[string]string{
		"token": "sesame", "key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"cert": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})),
	})
	s := startServing(t, root+"/data", "--token-file", root+"/token", "--tls-cert", root+"/cert", "--tls-key", root+"/key")
	for _, header := range []string{"", "Bearer sesam", "Basic sesame", "Bearer sesame"} {
		for _, path := range []string{"topics", "schema", "read", "openapi.json"} {
			r := s.request("/v1/"+path+"?sources=imu.csv", "")
			r.Host = "proxy.invalid"
			r.Header.Set("Authorization", header)
			if got := replyOf(web.Client().Do(r)); header == "Bearer sesame" {
				got.want(t, http.StatusOK, "")
			} else {
				got.want(t, http.StatusUnauthorized, fault.Unauthenticated)
			}
		}
	}
	open := startServing(t, root+"/data")
	for host, own := range map[string]bool{"localhost:1": true, "[::1]:1": true, "127.0.0.1": true, "page.invalid": false, "localhost.invalid:1": false, "127.0.0.1.invalid": false} {
		r := open.request("/v1/read?sources=imu.csv", "")
		r.Host = host // Only the header changes, and not where the request goes.
		r.Header.Set("Origin", "http://page.invalid")
		if got := replyOf(webClient.Do(r)); own != (got.StatusCode == http.StatusOK) || got.Header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s: got %d, %v", host, got.StatusCode, got.Header)
		}
	}
}

// afterBig is a plan that reads big.csv, and then another file.
func afterBig(file string) string {
	const partition = `{"topic_part_id": %q, "timestamp": {"kind": "row_number"}, "scan_tasks": [{"format": "trap", "object": {"fs_node_id": %[1]q}}]}`
	return fmt.Sprintf(`{"plan": {"plan_version": 1, "topic_id": "t", "window": {"start": 0, "end": 999999}, "projection": {"fields": [{"path": ["cell"]}]}, "partitions": [%s, %s]}}`,
		fmt.Sprintf(partition, "big.csv"), fmt.Sprintf(partition, file))
}

func TestServeHTTPNeverEndsAFailedResultWell(t *testing.T) {
	t.Parallel()
	root := newRootWith(t, map[string]string{"big.csv": numbered(0, 5000, 400), "crash.trap": publicTable, "path.trap": publicTable})
	s := startServing(t, root, "--partitions", "1")
	s.call("/v1/read", marked("crash.trap", "")).want(t, http.StatusInternalServerError, fault.PluginCrashed)
	for _, to := range []string{"jsonl", "csv", "arrow"} {
		if got := s.call("/v1/read?to="+to, afterBig("crash.trap")); got.StatusCode != http.StatusOK || !errors.Is(got.err, io.ErrUnexpectedEOF) {
			t.Errorf("%s: got %d, %v, %.200q", to, got.StatusCode, got.err, got.body)
		}
	}
	if got := s.call("/v1/read", afterBig("path.trap")); got.err != nil || !strings.Contains(fmt.Sprint(got.Header, got.Trailer), "saw time_ns") {
		t.Errorf("got %v, %v, %v", got.err, got.Header, got.Trailer)
	}
	old, err := net.Dial("tcp", strings.TrimPrefix(s.web, "http://"))
	noError(t, err)
	defer old.Close() //nolint:errcheck // It was read to its end.
	_, _ = io.WriteString(old, "GET /v1/read?sources=big.csv HTTP/1.0\r\nHost: localhost\r\n\r\n")
	if got, _ := io.ReadAll(old); !strings.HasPrefix(string(got), "HTTP/1.0 426") {
		t.Errorf("HTTP/1.0: got %.200s", got)
	}
	want := printed(t, root, "read", "big.csv")
	for name, command := range map[string][]string{
		"curl": {"-sS", "--noproxy", "*", "--fail", s.web + "/v1/read", "-d"},
		"node": {"-e", `fetch(process.argv[1], {method: "POST", body: process.argv[2]}).then(r => r.text()).then(text => process.stdout.write(text))`, s.web + "/v1/read"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(name); err != nil {
				t.Skip(err)
			}
			if got, err := exec.CommandContext(t.Context(), name, append(command, `{"sources": "big.csv"}`)...).Output(); err != nil || string(got) != want {
				t.Errorf("got %d bytes, %v", len(got), err)
			}
			if exec.CommandContext(t.Context(), name, append(command, afterBig("crash.trap"))...).Run() == nil {
				t.Error("a broken result looks whole")
			}
		})
	}
}

func TestServeHTTPSharesTheQueue(t *testing.T) {
	t.Parallel()
	s, mark := startServing(t, newRootWith(t, map[string]string{"t.trap": publicTable}), "--max-reads", "2", "--max-queue", "3"), filepath.Join(t.TempDir(), "go")
	var clients sync.WaitGroup
	for range 5 {
		clients.Go(func() { s.call("/v1/read", marked("t.trap", mark)).want(t, http.StatusOK, "") })
	}
	s.await("unspool_requests_running", 2)
	s.await("unspool_requests_queued", 3)
	s.call("/v1/topics", "").want(t, http.StatusServiceUnavailable, fault.Overloaded)
	_, err := s.read(`{"sources": "t.trap"}`)
	wantStatus(t, "Flight", err, codes.ResourceExhausted, fault.Overloaded)
	putFile(t, mark, "")
	clients.Wait()
	s.await(`unspool_requests_total{method="/v1/read",code="OK"}`, 5)
	s.await("unspool_sent_rows_total", 5)
}

func TestServeHTTPIsNotHeldUpByStalledClients(t *testing.T) {
	t.Parallel()
	const rows, path = 20_000, "/v1/read?sources=big.csv"
	root := newRootWith(t, map[string]string{"big.csv": numbered(0, rows, 800)})
	begin := func(s *served) *http.Response {
		response, err := webClient.Do(s.request(path, ""))
		noError(t, err)
		return response
	}
	s := startServing(t, root, "--max-reads", "1", "--memory", "1MiB")
	leaving, slow := begin(s), begin(s) //nolint:bodyclose // The test ends each in its own way.
	s.await("unspool_requests_stalled", 2)
	if used := s.metric("unspool_budget_used_bytes"); used > 4<<20 {
		t.Errorf("the stalled reads hold %v bytes", used)
	}
	prompt := s.call(path, "")
	noError(t, leaving.Body.Close())
	s.await(`unspool_requests_total{method="/v1/read",code="Canceled"}`, 1)
	var stopped sync.WaitGroup
	stopped.Go(func() { _ = s.stop() })
	soon(t, "the server drains", func() bool { return s.call("/v1/openapi.json", "").err != nil })
	for _, got := range []reply{prompt, replyOf(slow, nil)} {
		if n := strings.Count(got.body, "\n"); got.err != nil || n != rows {
			t.Errorf("got %d rows, %v", n, got.err)
		}
	}
	stopped.Wait()

	impatient := startServing(t, root, "--stall-timeout", "1ms", "--memory", "1MiB")
	stalled := begin(impatient) //nolint:bodyclose // replyOf closes it.
	impatient.await(`unspool_requests_total{method="/v1/read",code="DeadlineExceeded"}`, 1)
	impatient.await("unspool_budget_used_bytes", 0)
	if replyOf(stalled, nil).err == nil {
		t.Error("a result that was cut off looks whole")
	}
}

func TestServeHTTPUnderLoad(t *testing.T) {
	t.Parallel()
	s := startServing(t, newRootWith(t, nil), "--max-reads", "4", "--max-queue", "8", "--memory", "8MiB")
	paths := []string{"/v1/read?sources=data/drive.mcap&topic=/imu&limit=50", "/v1/read?sources=data/imu.csv&limit=7&to=csv", "/v1/topics?sources=data/imu.parquet"}
	right := map[string]string{}
	for _, path := range paths {
		right[path] = s.call(path, "").body
	}
	var clients sync.WaitGroup
	for client := range 24 {
		clients.Go(func() {
			for i := range 12 {
				path := paths[(client+i)%len(paths)]
				if got := s.call(path, ""); got.StatusCode != http.StatusOK {
					got.want(t, http.StatusServiceUnavailable, fault.Overloaded)
				} else if got.err != nil || got.body != right[path] {
					t.Errorf("%s: got %.200s, %v", path, got.body, got.err)
				}
			}
		})
	}
	clients.Wait()
	if n := s.metric(`unspool_requests_total{method="/v1/read",code="OK"}`); n < 6 {
		t.Errorf("only %v reads were answered", n)
	}
	for _, series := range []string{"unspool_budget_used_bytes", "unspool_requests_running", "unspool_requests_queued", "unspool_requests_stalled"} {
		s.await(series, 0)
	}
}
