package storage

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/unspool/unspool/core/fault"
)

// A retryPolicy says how often and for how long a failing request is retried.
type retryPolicy struct {
	// tries limits consecutive failures, and total limits the time without progress.
	tries int
	total time.Duration
	// firstPause doubles with each failure.
	firstPause time.Duration
	// stall is how long a connection may be silent.
	stall time.Duration
}

var defaultRetryPolicy = retryPolicy{tries: 9, total: time.Minute, firstPause: 50 * time.Millisecond, stall: 20 * time.Second}

// A transient is an error that is worth a retry.
type transient struct {
	cause string
	// after is the server's Retry-After, or 0.
	after time.Duration
}

func (t transient) Error() string { return t.cause }

var errStalled = transient{cause: "the server has stopped answering"}

// retryAfter reads Retry-After. A date is compared with the server's clock, which may differ from ours.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	then, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(then.Sub(now), 0)
}

// secrets matches the query and the user of an address within any text.
var secrets = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\?[^\s"]+|[^\s/"]+@`) })

// networkFault classifies a connection error as final or transient, and removes secrets from its text.
func networkFault(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if ours, ok := errors.AsType[*fault.Error](err); ok {
		return ours
	}
	cause := secrets().ReplaceAllString(err.Error(), "")
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return fault.New(fault.StorageError, "the server's name is unknown (%s); check the address", cause)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.StorageError, "the server is not trusted (%s); SSL_CERT_FILE names another authority", cause)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fault.New(fault.StorageError, "the server does not speak HTTPS; check the address")
	}
	return transient{cause: "the connection fails (" + cause + ")"}
}

// A backoff pauses between the retries of one operation. Progress resets it.
type backoff struct {
	retryPolicy
	failures int
	// since is the first failure after the last progress, and received counts the bytes from then on.
	since    time.Time
	received int
	// answered is set if a byte has come since the last failure.
	answered bool
}

// minProgress is how many bytes reset a backoff. A server that sends fewer is not retried for ever.
const minProgress = 64 << 10

func (b *backoff) receive(n int) {
	if b.received, b.answered = b.received+n, b.answered || n > 0; b.received >= minProgress {
		*b = backoff{retryPolicy: b.retryPolicy}
	}
}

// pause returns nil once it is time to try again after err, or else the final error.
func (b *backoff) pause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return canceled(ctx)
	}
	failure, ok := errors.AsType[transient](err)
	if !ok {
		return err
	}
	if b.answered && failure != errStalled {
		b.failures = 0 // Going on after a cut costs next to nothing.
	}
	if b.failures, b.answered = b.failures+1, false; b.since.IsZero() {
		b.since, b.received = time.Now(), 0
	}
	if b.failures >= b.tries || time.Since(b.since) > b.total {
		if failure.after > 0 {
			return fault.New(fault.StorageError, "%s, after %d tries; it asks to try again in %s", failure.cause, b.failures, failure.after.Round(time.Second))
		}
		return fault.New(fault.StorageError, "%s, after %d tries; check the server and the network, and try again", failure.cause, b.failures)
	}
	longest := b.firstPause << (b.failures - 1)
	select {
	case <-ctx.Done():
		return canceled(ctx)
	case <-time.After(max(min(failure.after, b.total), longest/2+rand.N(longest/2+1))):
		return nil
	}
}

// An attempt is one request. It is canceled if one of its steps stalls.
type attempt struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	stall  time.Duration
}

func newAttempt(ctx context.Context, stall time.Duration) attempt {
	ctx, cancel := context.WithCancelCause(ctx)
	return attempt{ctx, cancel, stall}
}

func (a attempt) step(work func() error) error {
	timer := time.AfterFunc(a.stall, func() { a.cancel(errStalled) })
	defer timer.Stop()
	err := work()
	if err != nil && errors.Is(context.Cause(a.ctx), errStalled) {
		return errStalled
	}
	return err
}
