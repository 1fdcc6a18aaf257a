package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// A service makes single requests to one kind of server. Retrying, caching and
// checking versions are the same for all, and lie above it. It marks the errors that
// are worth another try as [transient].
type service interface {
	// get returns a response with a status of 200 or 206, or else an error.
	get(ctx context.Context, name string, want request) (*response, error)
	list(ctx context.Context, prefix, token string) (listing.Page, error)
	// sibling returns the address of another file in name's folder.
	sibling(name, other string) string
	close()
}

// A request has the Range and If-Match headers of a GET, and the target of an earlier redirect,
// to be asked in place of the file's address. Any may be empty.
type request struct{ byteRange, ifMatch, target string }

type response struct {
	body io.ReadCloser
	// version has a size of -1 if the server does not tell it.
	version listing.Fingerprint
	// partial is set if the body is the range from start up to end, and not the whole file.
	partial    bool
	start, end int64
	// target is where redirects have led, if there were any.
	target string
}

func newResponse(r *http.Response, body io.ReadCloser) (*response, error) {
	answer := &response{body: body, version: listing.Fingerprint{Size: r.ContentLength, ETag: bareETag(r.Header.Get("ETag"))}}
	if modified, err := http.ParseTime(r.Header.Get("Last-Modified")); err == nil {
		answer.version.Modified = modified.UTC()
	}
	contentRange := r.Header.Get("Content-Range")
	if contentRange == "" && r.StatusCode == http.StatusOK {
		return answer, nil
	}
	var last int64
	n, _ := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &answer.start, &last, &answer.version.Size)
	if answer.partial, answer.end = true, last+1; n == 3 && 0 <= answer.start && answer.start <= last && last < answer.version.Size {
		return answer, nil
	}
	_ = body.Close() // It is of no use.
	return nil, errNoRange
}

func bareETag(etag string) string {
	if len(etag) > 2 && etag[0] == '"' && etag[len(etag)-1] == '"' {
		return etag[1 : len(etag)-1]
	}
	return etag
}

// ifMatch returns the header that pins a version, if its ETag is fit for that.
func ifMatch(version listing.Fingerprint) string {
	if version.ETag == "" || strings.Contains(version.ETag, `"`) {
		return ""
	}
	return `"` + version.ETag + `"`
}

var (
	errDenied  = errors.New("access is denied")
	errChanged = fault.New(fault.StorageError, "the file changed while it was being read; read it again")
	// errPrecondition is not errChanged, since a server may fail to match its own ETag.
	errPrecondition = fault.New(fault.StorageError, "the server answers 412 Precondition Failed")
	errNoRange      = fault.New(fault.StorageError, "the server does not send the range of bytes that was asked for; download the file and read the copy")
)

// statusFault explains a refusal. The code is the server's own name for it, if any.
// The body is never shown, since it may repeat the signature.
func statusFault(r *http.Response, code, whenDenied string) error {
	status := strings.TrimSpace(fmt.Sprint(r.StatusCode, " ", http.StatusText(r.StatusCode)))
	if code != "" {
		status += ", " + code
	}
	switch r.StatusCode {
	case http.StatusNotFound, http.StatusGone:
		return fault.New(fault.SourceNotFound, "there is no such file (%s); check the address", status)
	case http.StatusUnauthorized, http.StatusForbidden:
		return fault.New(fault.StorageError, "%w (%s); %s", errDenied, status, whenDenied)
	case http.StatusPreconditionFailed:
		return errPrecondition
	case http.StatusRequestedRangeNotSatisfiable:
		return errNoRange
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
		520, 521, 522, 523, 524: // Cloudflare's, for a server behind it that fails.
		return transient{"the server answers " + status, retryAfter(r.Header)}
	}
	return fault.New(fault.StorageError, "the server answers %s", status)
}

// tune sets up a transport for many parallel range requests, without transparent decompression.
func tune(t *http.Transport) {
	t.DisableCompression, t.MaxIdleConns, t.MaxIdleConnsPerHost, t.MaxConnsPerHost = true, 256, 128, 0
	// Without pings, every retry would take the same dead connection.
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 10 * time.Second}
}
