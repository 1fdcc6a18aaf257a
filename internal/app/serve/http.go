package serve

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/peer"

	"github.com/unspool/unspool/core/fault"
)

// ServeAPI answers HTTP clients until the server is drained.
func (s *Server) ServeAPI(listener net.Listener) error { return s.web.Serve(s.secure(listener)) }

func (s *Server) newWebServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
}

func (s *Server) secure(listener net.Listener) net.Listener {
	if s.config.Access.Certificate == nil {
		return listener
	}
	return tls.NewListener(listener, s.config.Access.tls())
}

func (s *Server) answerHTTP(w http.ResponseWriter, r *http.Request) {
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	ctx := peer.NewContext(r.Context(), &peer.Peer{Addr: net.TCPAddrFromAddrPort(from)})
	// The client chooses the path, so only a known one becomes a metric's label.
	x := &exchange{call: s.newCall(ctx, "none"), w: w, r: r}
	// A page of another site must not load a result as a script or a picture either.
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	err := x.route()
	// untold is a failure that the response does not have yet.
	untold := cmp.Or(x.failed, err)
	if x.framed && x.failed == nil {
		untold = x.endFrames(err)
	} else if untold == nil {
		untold = x.end()
	}
	_ = x.finish(cmp.Or(untold, err)) // It returns Flight's status.
	if untold != nil {
		x.fail(untold)
	}
}

// refuse is for a fault that has a status of its own in HTTP.
func (x *exchange) refuse(status int, kind fault.Kind, format string, args ...any) error {
	x.refusal = status
	return fault.New(kind, format, args...)
}

func (x *exchange) route() error {
	access := x.server.config.Access
	if err := access.check(x.r.Header.Values("Authorization")); err != nil {
		x.w.Header().Set("WWW-Authenticate", "Bearer")
		return err
	}
	if access.Token == "" && !access.isOwnHost(x.r) {
		return x.refuse(http.StatusForbidden, fault.Unauthenticated, "the host %.80q is not this server's; call it by its address or as localhost, or give it a token", x.r.Host)
	}
	path, methods := x.r.URL.Path, []string{http.MethodGet, http.MethodPost}
	at := slices.IndexFunc(endpoints, func(e endpoint) bool { return e.path == path })
	if path == openAPIPath {
		methods = methods[:1]
	} else if at < 0 {
		return x.refuse(http.StatusNotFound, fault.InvalidRequest, "there is no path %.80q; there are /v1/topics, /v1/schema, /v1/read and %s", path, openAPIPath)
	}
	if x.method = path; !slices.Contains(methods, x.r.Method) {
		x.w.Header().Set("Allow", strings.Join(methods, ", "))
		return x.refuse(http.StatusMethodNotAllowed, fault.InvalidRequest, "%s takes %s", path, strings.Join(methods, " or "))
	}
	if path == openAPIPath {
		x.mediaType = mediaTypes[toJSON]
		return x.writeJSON(openAPI())
	}
	return x.answer(endpoints[at])
}

func (x *exchange) answer(e endpoint) error {
	// A semicolon is a common CSV separator, and separates nothing here.
	params, err := url.ParseQuery(strings.ReplaceAll(x.r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return fault.New(fault.InvalidRequest, "the URL's query is wrong: %w; write a percent sign as %%25", err)
	}
	// The body is read first, so that a slow sender holds no slot.
	body, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, maxRequestBytes/4))
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return x.refuse(http.StatusRequestEntityTooLarge, fault.LimitExceeded, "the request has more than %d MiB; name folders in place of their files", tooLarge.Limit>>20)
	} else if err != nil {
		return fault.New(fault.InvalidRequest, "the request's body did not arrive whole; send it again")
	}
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}")
	}
	return x.inTurn(func() error {
		r := x.newRequest()
		values := r.valuesByKey()
		for _, s := range e.outputSettings(&x.output) {
			values[s.Key()] = s.Value
		}
		if err := r.parse(body, params, values); err != nil {
			return err
		}
		x.mediaType = mediaTypes[x.output.to]
		x.framed = x.r.Header.Get("Accept") == framesMediaType
		return e.answer(x, r)
	})
}
