package frames

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/mcapwrite"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const schema = `{"type": "object", "properties": {"format": {"type": "string"}, "data": {"type": "string", "contentEncoding": "base64"}}}`

// jobOf reads a log of those frames, which are step nanoseconds apart.
func jobOf(t *testing.T, format string, step int, frames ...string) Job {
	t.Helper()
	var log bytes.Buffer
	w := must(mcapwrite.NewWriter(&log, mcapwrite.Options{Compression: mcapwrite.None}))
	id := must(w.AddSchema(mcapwrite.Schema{Name: "Frame", Encoding: "jsonschema", Data: []byte(schema)}))
	id = must(w.AddChannel(mcapwrite.Channel{SchemaID: id, Topic: "/camera", MessageEncoding: "json"}))
	for i, data := range frames {
		message := must(json.Marshal(map[string]any{"format": format, "data": []byte(data)}))
		must(0, w.WriteMessage(mcapwrite.Message{ChannelID: id, LogTime: uint64(7 + i*step), Data: message}))
	}
	path := filepath.Join(t.TempDir(), "log.mcap")
	must(0, errors.Join(w.Close(), os.WriteFile(path, log.Bytes(), 0o600)))
	r := must(registry.New(registry.Config{InProcess: []sdk.Decoder{mcap.New()}}))
	t.Cleanup(func() { _ = r.Close() })
	job := Job{Files: must(catalog.Open(t.Context(), r, []string{path}, catalog.Config{})), Opener: r, AtExit: t.Cleanup}
	job.Options.OnWarning = func(warning *fault.Error) { t.Error(warning) }
	return job
}

func anyFile(string) error { return nil }

func TestFramesThatShareATime(t *testing.T) {
	const jpeg = "\xff\xd8\xff"
	job, dir := jobOf(t, "rgb8; jpeg compressed bgr8", 0, jpeg+"0", jpeg+"1", jpeg+"2"), filepath.Join(t.TempDir(), "out")
	for range 2 { // The second run replaces the files of the first.
		must(job.WriteFolder(t.Context(), dir, anyFile))
		for i, name := range []string{"7.jpg", "7_1.jpg", "7_2.jpg"} {
			if got := string(must(os.ReadFile(filepath.Join(dir, name)))); got != fmt.Sprint(jpeg, i) {
				t.Errorf("%s holds %q", name, got)
			}
		}
		if entries := must(os.ReadDir(dir)); len(entries) != 3 {
			t.Errorf("the folder has %v", entries)
		}
	}
}

func TestDamageLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	_, err := jobOf(t, "jpeg", 1, "\xff\xd8\xff", "text").WriteFolder(t.Context(), dir, anyFile)
	if entries := must(os.ReadDir(dir)); !errors.Is(err, fault.CorruptFile) || len(entries) > 0 {
		t.Errorf("%v, and the folder has %v", err, entries)
	}
}

func TestNoFFmpeg(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := (Job{}).WriteMovie(t.Context(), "clip.mp4"); err == nil || !strings.Contains(err.Error(), "install") {
		t.Error(err)
	}
}

func TestClipReachesBackToAKeyframe(t *testing.T) {
	for codec, c := range map[string]struct{ args, delimiter string }{
		"h264": {"-c:v libx264 -x264-params keyint=4:bframes=0:aud=1 -f h264", "\x00\x00\x00\x01\x09"},
		"h265": {"-c:v libx265 -x265-params keyint=4:bframes=0:aud=1:repeat-headers=1 -f hevc", "\x00\x00\x00\x01\x46"},
	} {
		t.Run(codec, func(t *testing.T) {
			stream, err := exec.CommandContext(t.Context(), "ffmpeg", strings.Fields("-f lavfi -i testsrc=size=64x64 -frames:v 10 -pix_fmt yuv420p "+c.args+" -")...).Output()
			if err != nil {
				t.Skip("it needs ffmpeg with this encoder: ", err)
			}
			var frames []string
			for _, units := range strings.Split(string(stream), c.delimiter)[1:] {
				frames = append(frames, c.delimiter+units)
			}
			job, path := jobOf(t, codec, 1e9, frames...), filepath.Join(t.TempDir(), "clip.mp4")
			for _, job.Query = range []catalog.Query{{Start: &catalog.Instant{Nanos: 7e9}}, {Tail: new(uint64(3))}} {
				must(job.WriteMovie(t.Context(), path))
				probe := append(strings.Fields("-v error -count_frames -show_entries stream=nb_read_frames -of csv=p=0"), path)
				if got := must(exec.CommandContext(t.Context(), "ffprobe", probe...).CombinedOutput()); strings.TrimSpace(string(got)) != "6" {
					t.Errorf("want the 6 frames from the fifth on, got %s", got)
				}
			}
		})
	}
}

func TestNoFrameBeyondTheTolerance(t *testing.T) {
	job, dir := jobOf(t, "jpeg", 7, "\xff\xd8\xff0", "\xff\xd8\xff1"), t.TempDir()
	job.Query.Flags = map[string][]string{"every": {"1ns"}, "tolerance": {"1ns"}}
	must(job.WriteFolder(t.Context(), dir, anyFile))
	var names []string
	for _, entry := range must(os.ReadDir(dir)) {
		names = append(names, entry.Name())
	}
	if got := strings.Join(names, " "); got != "14.jpg 7.jpg 8.jpg" {
		t.Errorf("the folder has %s", got)
	}
}
