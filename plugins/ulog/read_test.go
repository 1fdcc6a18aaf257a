package ulog_test

import (
	"errors"
	"io"
	"testing"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/plugins/ulog"
	"github.com/unspool/unspool/sdk"
)

// oneBatch is a sink that has had enough after a batch, though it has credit for more.
type oneBatch struct{ eachRow }

func (oneBatch) Write(batch scan.Batch) error { batch.Release(); return io.ErrClosedPipe }
func (oneBatch) Credit() int64                { return 64 << 20 }

func TestTheFirstRowsCostLittle(t *testing.T) {
	messages, others := [][]byte{definitions}, counts(1, 0, 1000)
	for n := range 1000 {
		messages = append(messages, count(0, n), others)
	}
	src := logtest.NewSource(build(messages...))
	log := logtest.OpenWith(ulog.New(), src, sdk.Config{})
	src.Bytes.Store(0)
	err := log.File.Read(t.Context(), &sdk.Request{Topic: "a", Workers: 2}, oneBatch{})
	if read := src.Bytes.Load(); !errors.Is(err, io.ErrClosedPipe) || read > 600<<10 {
		t.Errorf("%v after %d of %d bytes", err, read, src.Size())
	}
	log.Read("a").Want(t, rows(0, 1000), "")
}
