package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/output"
)

// showProgress draws a bar on a terminal's stderr once the read has taken a while,
// unless rows are scrolling by there. stop removes it.
func (d *destination) showProgress(result *core.Result) (stop func()) {
	if d.log.json || !isTerminal(os.Stderr) || d.style.Terminal && d.format != output.Table {
		return func() {}
	}
	const delay, interval, steps = 500 * time.Millisecond, 100 * time.Millisecond, 1000
	bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(barWriter{d.log}), progressbar.OptionSetWidth(24))
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for wait := delay; ; wait = interval {
			select {
			case <-stopping:
				return
			case <-time.After(wait):
			}
			stats := result.Stats()
			switch rows, done := fmt.Sprintf("%d rows", stats.Rows), int(stats.Progress*steps); {
			case d.style.Terminal && stats.Rows > 0:
				d.log.overlay("")
			case done == 0:
				// A file that does not know its row count gets no further than this.
				d.log.overlay(rows)
			default:
				bar.Describe(rows)
				_ = bar.Set(min(done, steps-1))
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
		d.log.overlay("")
	}
}

// A barWriter passes each drawing of the bar through the log, which keeps it apart
// from the warnings.
type barWriter struct{ log *log }

func (w barWriter) Write(p []byte) (int, error) {
	if bar := strings.Trim(string(p), "\r "); bar != "" {
		w.log.overlay(bar)
	}
	return len(p), nil
}
