package storage

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// web is the service for http:// and https:// addresses.
type web struct{ client *http.Client }

func newWeb() web {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	tune(transport)
	return web{&http.Client{Transport: transport, CheckRedirect: checkRedirect}}
}

func checkRedirect(next *http.Request, before []*http.Request) error {
	const maxRedirects = 10
	next.Header.Del("Referer") // It would show the signature to the next server.
	switch scheme := next.URL.Scheme; {
	case len(before) > maxRedirects:
		return fault.New(fault.StorageError, "the server redirects more than %d times; check the address", maxRedirects)
	case scheme != "https" && scheme != before[len(before)-1].URL.Scheme:
		return fault.New(fault.StorageError, "the server redirects to a %s:// address, which is not secure; give that address if you trust it", scheme)
	}
	return nil
}

// get takes a user and password from the address that it asks, so none reaches a target on another host.
func (w web) get(ctx context.Context, name string, want request) (*response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, cmp.Or(want.target, name), nil)
	if err != nil || req.URL.Host == "" {
		return nil, fault.New(fault.InvalidRequest, "it is not a valid web address; write a %% as %%25, and percent-encode the punctuation in a password")
	}
	for header, value := range map[string]string{"Range": want.byteRange, "If-Match": want.ifMatch, "Accept-Encoding": "identity", "User-Agent": "unspool"} {
		if value != "" {
			req.Header.Set(header, value)
		}
	}
	r, err := w.client.Do(req)
	if err != nil {
		return nil, networkFault(err)
	}
	if r.StatusCode != http.StatusOK && r.StatusCode != http.StatusPartialContent {
		_ = r.Body.Close() // It is not shown.
		return nil, statusFault(r, "", "if the address is signed, it may have expired, and must be quoted in a shell")
	}
	answer, err := newResponse(r, r.Body)
	if err == nil && r.Request.Response != nil {
		answer.target = r.Request.URL.String()
	}
	return answer, err
}

// list finds nothing, since the web has no listing.
func (web) list(context.Context, string, string) (listing.Page, error) { return listing.Page{}, nil }

// sibling keeps the query, since a token may cover a whole folder.
func (web) sibling(name, other string) string {
	address, _ := url.Parse(name) // It has been opened.
	return address.ResolveReference(&url.URL{Path: "./" + other, RawQuery: address.RawQuery}).String()
}

func (w web) close() { w.client.CloseIdleConnections() }
