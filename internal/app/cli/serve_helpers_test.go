package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins"
	"github.com/unspool/unspool/plugins/csv"
	"github.com/unspool/unspool/plugins/manifest"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// trap is CSV that does what its file's name says. It shows what else it has read as a warning.
type trap struct{ sdk.Decoder }

func withTrap() []sdk.Decoder { return append(plugins.All(), trap{csv.New()}) }

func (trap) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{
		Name: "trap", Version: "1", Extensions: []string{".trap"}, Table: true, Layout: sdk.Layout{Sidecars: []string{"-wal"}},
		Options: []sdk.Option{{Name: "notes", Kind: sdk.PathOption}, {Name: "vague"}, {Name: "mark", Kind: sdk.SettingOption}},
	}
}

func (d trap) Open(ctx context.Context, src sdk.Source, config sdk.Config) (_ sdk.File, err error) {
	var seen []byte
	var sibling sdk.Source
	path := config.Options["notes"]
	switch src.Name() {
	case "sibling.trap":
		if sibling, err = src.Sibling(ctx, "sibling.wal"); err == nil {
			seen, err = io.ReadAll(io.NewSectionReader(sibling, 0, sibling.Size()))
		}
	case "logged.trap":
		if src, err = src.Sibling(ctx, "logged.trap-wal"); err != nil {
			return nil, err
		}
	case "path.trap":
		path, err = src.LocalPath(ctx)
	}
	if path != "" {
		if seen, err = os.ReadFile(path); err != nil {
			seen, err = os.ReadFile(filepath.Join(path, "deep", "note"))
		}
	}
	if err != nil {
		return nil, err
	}
	if seen != nil {
		config.Warn(fault.New(fault.InvalidText, "saw %s", seen))
	}
	mark := config.Options["mark"]
	config.Options = nil
	file, err := d.Decoder.Open(ctx, src, config)
	return trapFile{file, src.Name(), mark}, err
}

type trapFile struct {
	sdk.File
	name, mark string
}

func (f trapFile) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	switch {
	case f.name == "crash.trap":
		fmt.Fprintln(os.Stderr, "another client's secret")
		os.Exit(3)
	case f.name == "hang.trap" && f.mark != "":
		_ = os.WriteFile(f.mark+".started", nil, 0o600)
		<-ctx.Done()
		_ = os.WriteFile(f.mark+".canceled", nil, 0o600)
		return ctx.Err()
	case f.mark != "":
		_ = os.WriteFile(f.mark+"."+f.name, nil, 0o600)
		for _, err := os.Stat(f.mark); err != nil && ctx.Err() == nil; _, err = os.Stat(f.mark) {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return f.File.Read(ctx, req, out)
}

// A served is `unspool serve`, in this process, and a client of it.
type served struct {
	flight.FlightServiceClient
	t                *testing.T
	conn             *grpc.ClientConn
	address, metrics string
	web              string
	log              lockedBuffer
	// stop drains the server, and returns the command's outcome.
	stop func() error
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startServing(t *testing.T, root string, flags ...string) *served {
	t.Helper()
	s := &served{t: t}
	h := &host{bundled: registry.Bundle(withTrap()...).WithManifests(manifest.Load), log: newLog(&s.log, nil)}
	stdout, w := io.Pipe()
	cmd := h.rootCommand()
	cmd.SetOut(w)
	cmd.SetArgs(append([]string{"serve", "--root", root, "--listen", "localhost:0", "--metrics-listen", "localhost:0", "--http-listen", "localhost:0"}, flags...))
	ctx, cancel := context.WithCancel(context.Background())
	outcome := make(chan error, 1)
	go func() {
		err := cmd.ExecuteContext(ctx)
		h.cleanUp()
		w.CloseWithError(err)
		outcome <- err
	}()
	s.stop = sync.OnceValue(func() error { cancel(); return <-outcome })
	t.Cleanup(func() { noError(t, s.stop()) })
	_, err := fmt.Fscanf(bufio.NewReader(stdout), "listening on %s\nmetrics on %s\nhttp on %s\n", &s.address, &s.metrics, &s.web)
	noError(t, err)
	s.conn = s.dial(grpc.WithTransportCredentials(insecure.NewCredentials()))
	s.FlightServiceClient = flight.NewFlightServiceClient(s.conn)
	return s
}

// dial gives a client the default message limit, and a window that does not grow.
func (s *served) dial(option grpc.DialOption) *grpc.ClientConn {
	_, address, _ := strings.Cut(s.address, "://")
	conn, err := grpc.NewClient(address, option, grpc.WithNoProxy(), grpc.WithStaticStreamWindowSize(1<<18), grpc.WithStaticConnWindowSize(1<<22))
	noError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// An answer is what a client has received.
type answer struct {
	schema *arrow.Schema
	// index has each row's _index, and text, if it is asked for, the rows as JSON Lines.
	index    []int64
	text     *strings.Builder
	warnings []fault.Error
	trailer  string
}

func (a *answer) note(metadata []byte) error {
	var m struct{ Warnings []fault.Error }
	if len(metadata) == 0 {
		return nil
	}
	err := json.Unmarshal(metadata, &m)
	a.warnings = append(a.warnings, m.Warnings...)
	return err
}

func (a *answer) receive(stream flight.FlightService_DoGetClient) error {
	reader, err := flight.NewRecordReader(stream)
	if err != nil {
		return err
	}
	defer reader.Release()
	for a.schema = reader.Schema(); reader.Next(); {
		batch := reader.RecordBatch()
		a.index = append(a.index, batch.Column(1).(*array.Int64).Int64Values()...)
		if a.text != nil {
			err = array.RecordToJSON(batch, a.text)
		}
		if err := errors.Join(err, a.note(reader.LatestAppMetadata())); err != nil {
			return err
		}
	}
	a.trailer = strings.Join(stream.Trailer().Get("unspool-warnings"), "")
	return reader.Err()
}

func (a *answer) get(ctx context.Context, client flight.FlightServiceClient, ticket string) error {
	stream, err := client.DoGet(ctx, &flight.Ticket{Ticket: []byte(ticket)})
	if err != nil {
		return err
	}
	return a.receive(stream)
}

func describing(request string) *flight.FlightDescriptor {
	return &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: []byte(request)}
}

// fetch asks for the endpoints, and then for each of them.
func (a *answer) fetch(ctx context.Context, client flight.FlightServiceClient, request string) error {
	info, err := client.GetFlightInfo(ctx, describing(request))
	for _, endpoint := range info.GetEndpoint() {
		if err := a.get(ctx, client, string(endpoint.Ticket.Ticket)); err != nil {
			return err
		}
	}
	return err
}

func (s *served) read(ticket string) (*answer, error) {
	a := &answer{text: new(strings.Builder)}
	return a, a.get(s.t.Context(), s, ticket)
}

func (s *served) mustRead(ticket string) *answer {
	s.t.Helper()
	a, err := s.read(ticket)
	noError(s.t, err)
	return a
}

func (s *served) list(criteria string) (infos []*flight.FlightInfo, _ error) {
	stream, err := s.ListFlights(s.t.Context(), &flight.Criteria{Expression: []byte(criteria)})
	for err == nil {
		var info *flight.FlightInfo
		if info, err = stream.Recv(); err == nil {
			infos = append(infos, info)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return infos, err
}

// metric returns the value of a series, or -1.
func (s *served) metric(series string) float64 {
	transport := &http.Transport{DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport}).Get(s.metrics)
	noError(s.t, err)
	defer response.Body.Close() //nolint:errcheck // It was only read.
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if value, ok := strings.CutPrefix(lines.Text(), series+" "); ok {
			n, _ := strconv.ParseFloat(value, 64)
			return n
		}
	}
	return -1
}

// detailOf returns the JSON error in a status.
func detailOf(err error) (codes.Code, fault.Error) {
	var carrier interface{ GRPCStatus() *status.Status }
	var detail struct{ Error fault.Error }
	if !errors.As(err, &carrier) {
		return codes.Unknown, detail.Error
	}
	for _, d := range carrier.GRPCStatus().Details() {
		_ = json.Unmarshal([]byte(d.(*wrapperspb.StringValue).Value), &detail)
	}
	return carrier.GRPCStatus().Code(), detail.Error
}

func wantStatus(t *testing.T, what string, err error, code codes.Code, kind fault.Kind) {
	t.Helper()
	if got, detail := detailOf(err); got != code || detail.Kind != kind || detail.Message == "" {
		t.Errorf("%.200s: got %v, want %v and %s", what, err, code, kind)
	}
}

// soon waits for a condition, and fails after a time that no working build needs.
func soon(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func appears(path string) func() bool {
	return func() bool { _, err := os.Stat(path); return err == nil }
}

// newRootWith returns a folder with the example logs under data, and these files.
func newRootWith(t *testing.T, files map[string]string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "site=hidden", "root")
	noError(t, os.CopyFS(filepath.Join(root, "data"), os.DirFS("../../../examples/data")))
	for name, text := range files {
		putFile(t, filepath.Join(root, name), text)
	}
	return root
}

func putFile(t *testing.T, path, text string) {
	t.Helper()
	noError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

// numbered is a table whose times count from first, with a cell of that width in each row.
func numbered(first, rows, width int) string {
	text, cell := []byte("time_ns,cell\n"), strings.Repeat("x", width)
	for i := range rows {
		text = fmt.Appendf(text, "%d,%s\n", first+i, cell)
	}
	return string(text)
}

func counts(index []int64, rows int) bool {
	for i, n := range index {
		if n != int64(i) {
			return false
		}
	}
	return len(index) == rows
}
