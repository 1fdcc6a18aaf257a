package serve

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"google.golang.org/grpc/tap"

	"github.com/unspool/unspool/core/fault"
)

// Access says who may call.
type Access struct {
	// Token, if set, must come with every call but those for health.
	Token string
	// Certificate, if set, turns TLS on.
	Certificate *tls.Certificate
	// NoToken and NoTLS allow an address other than loopback without a token or without TLS.
	NoToken, NoTLS bool
}

// Permit returns the address to listen on, or why that would be unsafe. It looks up no name.
func (a Access) Permit(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fault.New(fault.InvalidRequest, "the address %q is not HOST:PORT", address)
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	var needs []string
	if a.Token == "" && !a.NoToken {
		needs = append(needs, "a token (UNSPOOL_TOKEN or --token-file; --insecure-no-token waives it)")
	}
	if a.Certificate == nil && !a.NoTLS {
		needs = append(needs, "TLS (--tls-cert and --tls-key; --insecure-no-tls waives it)")
	}
	if ip, _ := netip.ParseAddr(host); needs != nil && !ip.IsLoopback() {
		return "", fault.New(fault.InvalidRequest, "%s is not a loopback address, so it needs %s", address, strings.Join(needs, " and "))
	}
	return net.JoinHostPort(host, port), nil
}

// check compares the values of the authorization header with the token.
func (a Access) check(authorization []string) error {
	if a.Token == "" {
		return nil
	}
	if len(authorization) != 1 {
		return fault.New(fault.Unauthenticated, `the server needs a token; send one header "authorization: Bearer TOKEN"`)
	}
	scheme, token, _ := strings.Cut(authorization[0], " ")
	// Digests have one length, so the time taken shows nothing of the token.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(a.Token))
	if subtle.ConstantTimeCompare(got[:], want[:]) != 1 || !strings.EqualFold(scheme, "bearer") {
		return fault.New(fault.Unauthenticated, `the token is wrong; send the server's as "authorization: Bearer TOKEN"`)
	}
	return nil
}

// isOwnHost reports whether a request names this server. A web page can point a name of its own
// at the server's address, and its browser would then let it read the answers.
func (a Access) isOwnHost(r *http.Request) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	ip := net.ParseIP(name)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return strings.EqualFold(name, "localhost") || ip.IsLoopback() || ip.IsUnspecified() || local != nil && local.IP.Equal(ip) ||
		a.Certificate != nil && a.Certificate.Leaf != nil && a.Certificate.Leaf.VerifyHostname(name) == nil
}

// authenticate runs on a call's headers, so an unauthenticated message is never read.
func (s *Server) authenticate(ctx context.Context, info *tap.Info) (context.Context, error) {
	err := s.config.Access.check(info.Header.Get("authorization"))
	if err == nil || strings.HasPrefix(info.FullMethodName, "/grpc.health.v1.Health/") {
		return ctx, nil
	}
	// The client chooses the method's name, so it must not become a metric's label.
	return ctx, s.newCall(ctx, "none").finish(err)
}
