package stream_test

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

// newWholeRig has two formats that cannot resume: lines of text, and pairs of bytes.
func newWholeRig(t *testing.T) *rig {
	t.Helper()
	type row struct{ Text string }
	lines := record.New(sdk.Descriptor{Name: "lines", Extensions: []string{".lines"}}, func(log *record.Log) error {
		rows := record.Structs[row](log, "rows")
		text, err := io.ReadAll(io.NewSectionReader(log.Source(), 0, log.Source().Size()))
		for line := range strings.Lines(string(text)) {
			rows.Add(1, row{strings.TrimSpace(line)})
		}
		return err
	})
	pairs := record.New(sdk.Descriptor{Name: "pairs", Extensions: []string{".pairs"}}, func(log *record.Log) error {
		for rows := record.Structs[row](log, "rows"); log.Next(); {
			pair, err := log.Bytes(2)
			if err != nil {
				return err
			}
			rows.Add(1, row{string(pair)})
		}
		return nil
	})
	r := newRig(t, catalog.Query{})
	r.registry = must(registry.New(registry.Config{InProcess: []sdk.Decoder{lines, pairs}}))
	return r
}

func TestAWriterThatPausesInAFormatThatCannotResume(t *testing.T) {
	r := newWholeRig(t)
	for _, step := range [][2]string{{"aabb", "0: aa;1: bb;"}, {"", ""}, {"ccd", ""}, {"d", "2: cc;3: dd;"}, {"ee", "4: ee;"}} {
		r.append("a.pairs", step[0])
		r.want(step[1])
	}
	r.append("a.pairs", "ff")
	r.check(os.Rename(r.path("a.pairs"), r.path("b.pairs")))
	r.want("5: ff;")
	r.check(os.WriteFile(r.path("b.pairs"), []byte("another recording!"), 0o600))
	r.wantError(fault.SourceChanged, "rewritten")
}

func TestHalfALineIsWaitedForInAFormatThatCannotResume(t *testing.T) {
	r := newWholeRig(t)
	for _, step := range [][2]string{{"one\ntw", "0: one;"}, {"", ""}, {"o", ""}, {"\nthree\n", "1: two;2: three;"}, {"four", ""}} {
		r.append("a.lines", step[0])
		r.want(step[1])
	}
	r.config.FinishedAfter = new(time.Duration)
	r.want("3: four;")
	r.append("a.lines", "teen\n")
	r.wantError(fault.SourceChanged, "finished")
}

func TestAFormatThatCannotResumeIsAnnounced(t *testing.T) {
	r := newWholeRig(t)
	r.config.Once = false
	r.append("a.pairs", "aa")
	r.append("b.pairs", "bb")
	r.want("", "unsupported-capability")
}
