package stream_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/stream"
)

var bundled registry.Bundled

func TestMain(m *testing.M) {
	bundled = registry.Bundle(plugins.All()...)
	os.Exit(m.Run())
}

const header, first, second, third = "time,x\n", "0.5,1.5\n", "1.5,2.5\n", "2.5,3.5\n"

func started(t *testing.T) *rig {
	t.Helper()
	r := newRig(t, catalog.Query{})
	r.append("a.csv", header+first)
	r.want("0: 0.5 1.5;")
	return r
}

func TestRotationIsFollowed(t *testing.T) {
	r := started(t)
	r.append("a.csv", second)
	r.check(os.Rename(r.path("a.csv"), r.path("a.csv.1")))
	r.append("a.csv", header+third)
	if r.want("1: 1.5 2.5;0: 2.5 3.5;"); len(r.epoch.Added) != 1 || r.epoch.Removed != nil {
		t.Errorf("added %v, removed %v", r.epoch.Added, r.epoch.Removed)
	}
	r.check(os.Link(r.path("a.csv"), r.path("b.csv")))
	r.want("")
}

func TestANamedFileIsFollowedToItsNewName(t *testing.T) {
	r, data := newRig(t, catalog.Query{Topic: "/imu"}), contents("../examples/data/drive.bag")
	r.source = r.path("a.bag.active")
	r.append("a.bag.active", data[:30_000])
	got := must(r.poll())
	r.append("a.bag.active", data[30_000:])
	want := r.batch()
	r.check(os.Rename(r.source, r.path("a.bag")))
	if got += must(r.poll()); got != want {
		t.Errorf("got %d rows", strings.Count(got, ";"))
	}
	r.want("")
}

func TestAnotherFileIsNeverReadAsTheOld(t *testing.T) {
	for phrase, change := range map[string]func(*rig){
		"shorter":   func(r *rig) { r.overwrite("a.csv", header+"9,9\n") },
		"rewritten": func(r *rig) { r.overwrite("a.csv", header+second+third) },
		"replaced":  func(r *rig) { r.replace("a.csv", header+first+second) },
	} {
		t.Run(phrase, func(t *testing.T) {
			r := started(t)
			change(r)
			r.wantError(fault.SourceChanged, phrase)
			before := r.offset
			r.config.OnChange = stream.SkipOnChange
			r.want("", "source-changed")
			r.want("")
			r.offset, r.config.OnChange, r.warnings = before, stream.RereadOnChange, nil
			if got := must(r.poll()); got != r.batch() || fmt.Sprint(r.warnings) != "[source-changed]" {
				t.Errorf("got %q with %v", got, r.warnings)
			}
		})
	}
}

func TestAFileThatComesBackIsNotRepeated(t *testing.T) {
	r, away := started(t), filepath.Join(t.TempDir(), "a.csv")
	r.check(os.Rename(r.path("a.csv"), away))
	if r.want("", "source-changed"); len(r.epoch.Removed) != 1 {
		t.Errorf("removed %v", r.epoch.Removed)
	}
	r.want("")
	r.check(os.Rename(away, r.path("a.csv")))
	r.append("a.csv", second)
	r.want("1: 1.5 2.5;")
}

func TestAChangeAfterPlanningGivesNoRow(t *testing.T) {
	r := started(t)
	r.append("a.csv", second)
	s, offset := r.open()
	epoch := must(s.Plan(t.Context(), offset))
	r.check(os.WriteFile(r.path("a.csv"), []byte(header+third+third), 0))
	for batch, err := range epoch.Batches(t.Context()) {
		t.Errorf("got %v, %v", batch, err)
	}
	if _, err := s.Plan(t.Context(), epoch.Offset()); !epoch.Stale() || !errors.Is(err, fault.SourceChanged) {
		t.Errorf("got %v", err)
	}
}

func TestATopicIsWaitedFor(t *testing.T) {
	r := newRig(t, catalog.Query{Topic: "/imu"})
	r.want("")
	r.append("notes.csv", header+first)
	r.append("other.mcap", contents("../plugins/mcap/testdata/zstd.mcap"))
	r.append("metadata.yaml", "version: 9\n")
	r.want("", "skipped-files")
	r.append("drive.mcap", contents("../examples/data/drive.mcap"))
	r.want(r.batch(), "skipped-files")
}

func TestReadersReportOffsetsThatMerge(t *testing.T) {
	r := newRig(t, catalog.Query{})
	r.append("a.csv", header+first)
	r.append("\xff.csv", header+second)
	s, offset := r.open()
	epoch := must(s.Plan(t.Context(), offset))
	var parts []stream.PartitionOffset
	for i, p := range epoch.Partitions {
		reader := p.Open(t.Context())
		if i == 1 {
			for batch, err := range reader.Batches() {
				must(batch, err).Release()
			}
		}
		reader.Close()
		parts = append(parts, stream.PartitionOffset{})
		r.check(json.Unmarshal(must(json.Marshal(reader.Offset())), &parts[i]))
	}
	r.offset = must(json.Marshal(epoch.Offset().Merge(parts...)))
	r.want("0: 0.5 1.5;")
	r.want("")

	r.config.Query.Where = "x > 1"
	r.wantError(fault.InvalidRequest, "--where")
	if err := json.Unmarshal([]byte(`{"offset_version": 2}`), &offset); !errors.Is(err, fault.InvalidRequest) {
		t.Errorf("got %v", err)
	}
}

func TestWaitNoticesWritesAndNewFolders(t *testing.T) {
	// With notifications nothing is left to polling, which would outlast the test.
	for noWatch, poll := range map[bool]time.Duration{false: time.Hour, true: 10 * time.Millisecond} {
		r := newRig(t, catalog.Query{})
		r.config.Once, r.config.NoWatch, r.config.Poll = false, noWatch, poll
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		s, offset := r.open()
		offset = must(s.Plan(ctx, offset)).Offset()
		for _, step := range [][3]string{{"a.csv", header + first, "0: 0.5 1.5;"}, {"a.csv", second, "1: 1.5 2.5;"}, {"b/c/a.csv", header + third, "0: 2.5 3.5;"}} {
			r.append(step[0], step[1])
			for got := ""; got != step[2]; {
				r.check(s.Wait(ctx))
				epoch := must(s.Plan(ctx, offset))
				for batch, err := range epoch.Batches(ctx) {
					got += render(must(batch, err))
				}
				offset = epoch.Offset()
			}
		}
		cancel()
	}
}

func TestCheckpoint(t *testing.T) {
	r, path := newRig(t, catalog.Query{}), filepath.Join(t.TempDir(), "checkpoint")
	for i := range 50 {
		r.append(fmt.Sprint(i, ".csv"), header+first)
	}
	c := must(stream.OpenCheckpoint(path))
	if _, err := stream.OpenCheckpoint(path); !errors.Is(err, fault.OutputError) {
		t.Errorf("a second holder: %v", err)
	}
	time.Sleep(60 * time.Millisecond) // A file that has just been written is polled once more.
	s, offset := r.open()
	commit := func(note string) int {
		epoch := must(s.Plan(t.Context(), offset))
		for batch, err := range epoch.Batches(t.Context()) {
			must(batch, err).Release()
		}
		offset = epoch.Offset()
		r.check(c.Commit(offset, json.RawMessage(note)))
		return len(contents(path))
	}
	size := commit("1")
	r.append("7.csv", second)
	if more := commit("2") - size; more > size/20 {
		t.Errorf("one of 50 files takes %d bytes, and all %d", more, size)
	}
	if link := path + "-link"; os.Symlink(path, link) == nil {
		if _, err := stream.OpenCheckpoint(link); !errors.Is(err, fault.OutputError) {
			t.Errorf("a second holder by a link: %v", err)
		}
	}
	c.Close()
	c = must(stream.OpenCheckpoint(path))
	defer c.Close()
	if string(must(json.Marshal(c.Offset()))) != string(must(json.Marshal(offset))) || string(c.Note()) != "2" || c.Warning() != nil {
		t.Errorf("it opens with another offset, or the note %s and the warning %v", c.Note(), c.Warning())
	}
}

func TestATopicThatNoLogHasIsWarnedOfOnce(t *testing.T) {
	for topic, want := range map[string]string{"/imus": "[topic-not-in-file]", "/imu": "[]"} {
		r := newRig(t, catalog.Query{Topic: topic})
		r.config.Once = false
		s, offset := r.open()
		for _, name := range []string{"a.mcap", "b.mcap"} {
			r.append(name, contents("../examples/data/drive.mcap"))
			for epoch := new(stream.Epoch); len(epoch.Added) == 0; offset = epoch.Offset() {
				epoch = must(s.Plan(t.Context(), offset))
			}
		}
		if got := fmt.Sprint(r.warnings); got != want {
			t.Errorf("%s has the warnings %s, want %s", topic, got, want)
		}
	}
}
