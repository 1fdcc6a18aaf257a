package cli

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage/s3test"
)

// ticketFor returns that of a request's first endpoint.
func (s *served) ticketFor(request string) string {
	s.t.Helper()
	info, err := s.GetFlightInfo(s.t.Context(), describing(request))
	noError(s.t, err)
	return string(info.Endpoint[0].Ticket.Ticket)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestATicketNoticesThatItsFileHasChanged(t *testing.T) {
	t.Parallel()
	const rows = 2000
	table, plain := numbered(0, rows, 100), func(text string) string { return text }
	edited := func(row int) string {
		return strings.Replace(table, fmt.Sprintf("\n%d,x", row), fmt.Sprintf("\n%d,y", row), 1)
	}
	root, other := t.TempDir(), t.TempDir()
	s, replica := startServing(t, root), startServing(t, other)
	for name, c := range map[string]struct {
		wrap  func(string) string
		later string
		// These are the rows on the same server and on one with a copy, or 0 for a refusal.
		here, there int
	}{
		"grown.csv":     {plain, numbered(0, rows+1, 100), rows + 1, rows + 1},
		"shorter.csv":   {plain, numbered(0, rows-1, 100), 0, 0},
		"longer.csv":    {plain, numbered(0, rows, 101), 0, 0},
		"start.csv":     {plain, edited(1), 0, 0},
		"end.csv":       {plain, edited(rows - 1), 0, 0},
		"middle.csv":    {plain, edited(rows / 2), 0, rows},
		"garbage.csv":   {plain, "\x00\x01", 0, 0},
		"copied.csv.gz": {gzipped, table, 0, rows},
		"edited.csv.gz": {gzipped, edited(rows / 2), 0, 0},
	} {
		path, past := filepath.Join(root, name), time.Now().Add(-time.Hour)
		putFile(t, path, c.wrap(table))
		noError(t, os.Chtimes(path, past, past))
		// Neither skipping damage nor a limit gets past the check.
		ticket := s.ticketFor(fmt.Sprintf(`{"sources": %q, "on_damage": "skip", "limit": 9999}`, name))
		if a := s.mustRead(ticket); !counts(a.index, rows) {
			t.Errorf("%s before the change: got %d rows", name, len(a.index))
		}
		putFile(t, path, c.wrap(c.later))
		putFile(t, filepath.Join(other, name), c.wrap(c.later))
		for server, want := range map[*served]int{s: c.here, replica: c.there} {
			if a, err := server.read(ticket); want == 0 {
				wantStatus(t, name, err, codes.Aborted, fault.SourceChanged)
			} else if err != nil || !counts(a.index, want) {
				t.Errorf("%s: got %d rows, %v", name, len(a.index), err)
			}
		}
	}
	_, err := s.read(strings.Replace(s.ticketFor(`{"sources": "end.csv"}`), `"pin":"1-`, `"pin":"2-`, 1))
	wantStatus(t, "a later release's pin", err, codes.InvalidArgument, fault.InvalidPlan)
}

func TestATicketNoticesThatItsJoinedFileHasChanged(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	putFile(t, filepath.Join(root, "main.csv"), numbered(0, 3, 1))
	putFile(t, filepath.Join(root, "other.csv"), numbered(0, 3, 1))
	s := startServing(t, root)
	ticket := s.ticketFor(`{"topic": "main", "with": ["a=other", "b=other"], "on_damage": "skip"}`)
	if a := s.mustRead(ticket); !counts(a.index, 3) || strings.Count(ticket, `"pin":"`) != 3 {
		t.Errorf("got the rows %v from the ticket %s", a.index, ticket)
	}
	putFile(t, filepath.Join(root, "other.csv"), numbered(1, 3, 1))
	_, err := s.read(ticket)
	wantStatus(t, "a replaced table", err, codes.Aborted, fault.SourceChanged)
}

func TestATicketNoticesThatItsObjectHasChanged(t *testing.T) {
	bucket := s3test.Start(t)
	bucket.Setenv()
	bucket.Put("logs/t.csv", []byte(numbered(0, 3, 1)))
	s := startServing(t, bucket.URI("logs"))
	ticket := s.ticketFor(`{}`)
	if a := startServing(t, bucket.URI("logs")).mustRead(ticket); !counts(a.index, 3) {
		t.Errorf("a replica gives %v", a.index)
	}
	bucket.Put("logs/t.csv", []byte(numbered(1, 3, 1)))
	_, err := s.read(ticket)
	wantStatus(t, "a replaced object", err, codes.Aborted, fault.SourceChanged)
	if a := s.mustRead(s.ticketFor(`{}`)); a.index[0] != 1 {
		t.Errorf("a new ticket gives %v", a.index)
	}
}
