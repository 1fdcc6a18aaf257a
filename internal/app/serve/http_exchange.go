package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/unspool/unspool/core/fault"
)

const (
	warningsHeader = "Unspool-Warnings"
	// maxHeldBytes of a response are held back, so that a small read which fails still gets its
	// status, and one which warns does so in a header.
	maxHeldBytes = 256 << 10
	// maxWriteBytes keeps a slow client on a large batch from looking stalled.
	maxWriteBytes = 256 << 10
)

// An exchange is a call over HTTP, and the writer of its response's body.
type exchange struct {
	*call
	w         http.ResponseWriter
	r         *http.Request
	output    outputChoice
	mediaType string
	// refusal, if set, replaces the status of the error's kind.
	refusal int
	// framed is set if the client has asked for framesMediaType.
	framed bool

	held []byte
	// started is set once the status has been sent.
	started bool
	// failed is why the body could not be sent, which an encoder would report as its own fault.
	failed error
}

func (x *exchange) writeBody(p []byte) (int, error) {
	if !x.started && x.failed == nil {
		if len(x.held)+len(p) <= maxHeldBytes {
			x.held = append(x.held, p...)
			return len(p), nil
		}
		x.failed = x.startStream()
	}
	for piece := range slices.Chunk(p, maxWriteBytes) {
		if x.failed == nil {
			x.failed = x.sendPiece(piece)
		}
	}
	if x.failed != nil {
		return 0, x.failed
	}
	return len(p), nil
}

func (x *exchange) writeJSON(value any) error {
	encoder := json.NewEncoder(x)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (x *exchange) startStream() error {
	if !x.r.ProtoAtLeast(1, 1) {
		return x.refuse(http.StatusUpgradeRequired, fault.InvalidRequest, "in HTTP/1.0 a result that is cut short looks whole; use HTTP/1.1, in a proxy too")
	}
	x.start(http.StatusOK)
	held := x.held
	x.held = nil
	return x.sendPiece(held)
}

func (x *exchange) start(status int) {
	if x.framed {
		x.w.Header().Set("Content-Type", framesMediaType)
	} else {
		x.w.Header().Set("Content-Type", x.mediaType)
		x.setWarnings(warningsHeader)
	}
	x.w.WriteHeader(status)
	x.started = true
}

func (x *exchange) setWarnings(field string) {
	if due := x.warnings.takeHeader(); due != "" {
		x.w.Header().Set(field, due)
	}
}

func (x *exchange) sendPiece(piece []byte) error {
	returned := make(chan struct{})
	err := x.awaitClient(func() error {
		defer close(returned)
		return x.put(piece)
	})
	if err != nil {
		if x.ctx.Err() == nil {
			// A write that is cut off ends the request's context, which would hide the cause.
			x.ctx = context.WithoutCancel(x.ctx)
		}
		// The write may still be waiting, and has borrowed the piece.
		x.allowWrites(0)
		<-returned
	}
	return err
}

func (x *exchange) put(piece []byte) error {
	n, err := x.w.Write(piece)
	x.bytes += int64(n)
	x.server.metrics.bytes.Add(int64(n))
	if err != nil {
		return fault.New(fault.Canceled, "the client has left: %w", err)
	}
	return nil
}

// allowWrites bounds what is left of the response. net/http lifts the bound for the next one.
func (x *exchange) allowWrites(d time.Duration) {
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(d)) // It fails once the connection is closed.
}

// end completes a response that has succeeded. The call has given up its turn by now.
func (x *exchange) end() error {
	if x.started {
		x.allowWrites(x.server.config.StallTimeout)
		x.setWarnings(http.TrailerPrefix + warningsHeader)
		return nil
	}
	return x.sendWhole(http.StatusOK, x.held)
}

func (x *exchange) sendWhole(status int, body []byte) error {
	x.allowWrites(max(x.server.config.StallTimeout, maxIdleSlot))
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.start(status)
	return x.put(body)
}

// fail sends the error, or breaks the connection if it is too late for that.
func (x *exchange) fail(err error) {
	if x.started {
		x.allowWrites(0)
		panic(http.ErrAbortHandler) // This is how net/http leaves a body without its end.
	}
	x.framed = false
	failure := x.server.redactor.fault(x.faultOf(err))
	if failure.Kind == fault.Overloaded {
		x.w.Header().Set("Retry-After", "1")
	}
	failure.Message = clip(failure.Message, 16<<10)
	body, _ := json.Marshal(map[string]any{"error": failure}) // It has only text and integers.
	x.mediaType = mediaTypes[toJSON]
	_ = x.sendWhole(cmp.Or(x.refusal, httpStatusOf(failure.Kind)), append(body, '\n')) // The log has the failure.
}
