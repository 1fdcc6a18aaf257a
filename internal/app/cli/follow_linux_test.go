package cli

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/unspool/unspool/output"
)

// A stroke is one thing that a recorder does: a write at an offset, or a rename.
type stroke struct {
	name, renameTo string
	offset         int
	data           []byte
}

func (s stroke) apply(t *testing.T, folder string) {
	t.Helper()
	path := filepath.Join(folder, s.name)
	if s.renameTo != "" {
		if err := os.Rename(path, filepath.Join(folder, s.renameTo)); err != nil {
			t.Fatal(err)
		}
		return
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		_, err = f.WriteAt(s.data, int64(s.offset))
		_ = f.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
}

// A patch is bytes that a recorder leaves zero, and fills in once it has written up to due.
type patch struct{ start, end, due int }

// patchesOfBag has the lengths of each chunk, and the header's place of the index.
func patchesOfBag(bag []byte) (patches []patch) {
	le := binary.LittleEndian
	for at := len("#ROSBAG V2.0\n"); at < len(bag); {
		header := bag[at+4:][:le.Uint32(bag[at:])]
		length := at + 4 + len(header)
		end := length + 4 + int(le.Uint32(bag[length:]))
		field := func(name string, size, due int) {
			start := at + 4 + bytes.Index(header, []byte(name)) + len(name)
			patches = append(patches, patch{start, start + size, due})
		}
		if bytes.Contains(header, []byte("op=\x05")) {
			field("size=", 4, end)
			patches = append(patches, patch{length, length + 4, end})
		} else if bytes.Contains(header, []byte("op=\x03")) {
			field("chunk_count=", 4, len(bag))
			field("conn_count=", 4, len(bag))
			field("index_pos=", 8, len(bag))
		}
		at = end
	}
	return patches
}

// record returns the strokes that write a file in random pieces, and rename it at some point.
func record(random *rand.Rand, name string, data []byte) (strokes []stroke) {
	active, first := strings.Replace(name, ".", "-open.", 1), slices.Clone(data)
	var patches []patch
	if strings.HasSuffix(name, ".bag") {
		active, patches = name+".active", patchesOfBag(data)
	}
	for _, p := range patches {
		clear(first[p.start:p.end])
	}
	for at := 0; at < len(data); {
		end := min(len(data), at+1+random.IntN([]int{30, len(data) / 20, len(data) / 10}[random.IntN(3)]))
		for _, p := range patches {
			if p.due > at {
				end = min(end, p.due)
			}
		}
		strokes, at = append(strokes, stroke{name: active, offset: at, data: first[at:end]}), end
		for _, p := range patches {
			if p.due == at {
				strokes = append(strokes, stroke{name: active, offset: p.start, data: data[p.start:p.end]})
			}
		}
	}
	renameAt := len(strokes)
	if patches == nil {
		renameAt = 1 + random.IntN(len(strokes))
	}
	for i := renameAt; i < len(strokes); i++ {
		strokes[i].name = name
	}
	return slices.Insert(strokes, renameAt, stroke{name: active, renameTo: name})
}

func runIn(t *testing.T, folder string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "unspool", args...)
	cmd.Dir, cmd.Stderr = folder, &stderr
	out, err := cmd.Output()
	if err != nil || stderr.Len() > 0 && args[0] == "follow" {
		t.Fatalf("%v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// tallySample returns a folder with the tally plugin, and a log for it.
func tallySample(t *testing.T) (pluginDir, path string) {
	t.Helper()
	folder, data := t.TempDir(), []byte(tallyMagic)
	for i := range 500 {
		text := fmt.Sprint(i * i * i)
		data = append(append(data, byte(len(text))), text...)
	}
	stroke{name: "counts.tally", data: data}.apply(t, folder)
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, filepath.Join(folder, tallyPlugin))
	}
	if err != nil {
		t.Fatal(err)
	}
	return folder, filepath.Join(folder, "counts.tally")
}

func TestFollowSurvivesKills(t *testing.T) {
	const examples = "../../../examples/data/"
	pluginDir, tally := tallySample(t)
	roverDir, err := filepath.Abs("../../../examples/plugins/rover")
	noError(t, err)
	rover := filepath.Join(roverDir, "testdata", "drive.rvr")
	for seed, path := range []string{"testdata/growing/plain.bag", examples + "imu.csv", examples + "drive.mcap", tally, rover} {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(path)
			folder, random := t.TempDir(), rand.New(rand.NewPCG(9, uint64(seed)))
			logs := filepath.Join(folder, "logs")
			if err != nil || os.Mkdir(logs, 0o700) != nil {
				t.Fatal(err)
			}
			var strokes []stroke
			for i := range 4 {
				strokes = append(strokes, record(random, fmt.Sprint(i, name), data)...)
			}
			query := []string{"logs"}
			if name != "imu.csv" {
				query = append(query, "--topic", "/imu")
			}
			if dir := map[string]string{tally: pluginDir, rover: roverDir}[path]; dir != "" {
				query = append(query, "--plugin-dir", dir)
			}
			follow := slices.Concat([]string{"follow"}, query, []string{"--checkpoint", "checkpoint", "-o", "out", "--roll-age", "5ms"})
			// On a busy machine, a fixed timeout would let every kill fall before the first poll.
			began := time.Now()
			runIn(t, ".", slices.Concat([]string{"read", path}, query[1:])...)
			killOften(t, folder, follow, random, strokes, max(time.Since(began), 100*time.Millisecond))
			runIn(t, folder, append(follow, "--once")...)
			if hidden, _ := filepath.Glob(filepath.Join(folder, "out", ".*")); hidden != nil {
				t.Errorf("these are left over: %v", hidden)
			}
			parts, _ := filepath.Glob(filepath.Join(folder, "out", "*.parquet"))
			got := readParts(t, parts)
			if want := runIn(t, folder, append([]string{"read"}, query...)...); got != want || want == "" {
				t.Errorf("the output has %d rows, and differs from the %d of a batch read", strings.Count(got, "\n"), strings.Count(want, "\n"))
			}
		})
	}
}

// killOften shares the strokes among 50 followers, each of which is killed.
func killOften(t *testing.T, folder string, args []string, random *rand.Rand, strokes []stroke, startUp time.Duration) {
	t.Helper()
	kills, fruitful := 50, 0
	if testing.Short() {
		kills = 8
	}
	for left := kills; left > 0; left-- {
		share := strokes[:len(strokes)/left]
		strokes = strokes[len(share):]
		timeout := time.Duration(random.IntN(4)) * startUp
		if fruitful == 0 && left <= kills*3/4 {
			timeout = 20 * time.Second // However busy the machine, the rest are runs that resume.
		}
		if killDuring(t, folder, args, random, share, timeout) {
			fruitful++
		}
	}
	t.Logf("%d of the %d killed runs had committed rows", fruitful, kills)
}

// killDuring starts a follower, records meanwhile, and kills it: at a random time after it
// has finished a file, or after the timeout. It reports whether it had.
func killDuring(t *testing.T, folder string, args []string, random *rand.Rand, strokes []stroke, timeout time.Duration) bool {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "unspool", args...)
	cmd.Dir, cmd.Stderr, cmd.Env = folder, &stderr, append(os.Environ(), "TMPDIR="+folder)
	outputs := func() string {
		names, _ := filepath.Glob(filepath.Join(folder, "out", "part*"))
		return fmt.Sprint(names)
	}
	before := outputs()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for _, s := range strokes {
		s.apply(t, filepath.Join(folder, "logs"))
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
	}
	for began := time.Now(); outputs() == before && time.Since(began) < timeout; {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(time.Duration(random.IntN(15_000)) * time.Microsecond)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if told := stderr.String(); !status.Signaled() || strings.Count(told, "\n") != strings.Count(told, "assumed-types") {
		t.Fatalf("the follower ended with %v:\n%s", cmd.ProcessState, told)
	}
	return outputs() != before
}

// readParts keeps the stored row numbers, which a read would replace.
func readParts(t *testing.T, parts []string) string {
	t.Helper()
	var lines strings.Builder
	for _, part := range parts {
		data, err := os.ReadFile(part)
		if err != nil {
			t.Fatal(err)
		}
		table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		if err != nil {
			t.Fatal(err)
		}
		w, err := output.New(&lines, output.JSONL, table.Schema())
		for batches := array.NewTableReader(table, 0); err == nil && batches.Next(); {
			err = w.Write(batches.RecordBatch())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return lines.String()
}

func TestFollowHoldsItsCheckpointAndCommitsWhenStopped(t *testing.T) {
	folder := t.TempDir()
	stroke{name: "a.csv", data: []byte("time,x\n1.5,2.5\n")}.apply(t, folder)
	args := []string{"follow", "a.csv", "--checkpoint", "checkpoint"}
	cmd := exec.CommandContext(t.Context(), "unspool", args...)
	cmd.Dir = folder
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal(err)
	}
	var line string
	for row, text := range []string{"2.5,3.5\n3.5,", "4.5"} {
		if _, err := fmt.Fscanln(stdout, &line); err != nil || !strings.Contains(line, fmt.Sprint(`"_row":`, row)) {
			t.Fatalf("got %q, %v", line, err)
		}
		stroke{name: "a.csv", offset: 15 + 12*row, data: []byte(text)}.apply(t, folder)
	}
	second := exec.CommandContext(t.Context(), "unspool", append(args, "--once")...)
	second.Dir = folder
	if out, err := second.CombinedOutput(); err == nil || !strings.Contains(string(out), "another follower") {
		t.Errorf("a second follower: %v, %s", err, out)
	}
	// As from timeout(1), the signal comes more than once.
	for range 3 {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		time.Sleep(100 * time.Microsecond)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("after SIGTERM: %v, %v", err, cmd.ProcessState)
	}
	stroke{name: "a.csv", offset: 30, data: []byte("\n")}.apply(t, folder)
	if got, want := runIn(t, folder, append(args, "--once")...), `{"_row":2,"_index":3500000000,"time":3.5,"x":4.5}`+"\n"; got != want {
		t.Errorf("after %s came %s", line, got)
	}
}

func TestFollowDoesNotReadWhatItWrites(t *testing.T) {
	folder := t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(folder, "logs"), 0o700), os.Symlink("logs", filepath.Join(folder, "link"))); err != nil {
		t.Fatal(err)
	}
	stroke{name: "logs/a.csv", data: []byte("time,x\n1.5,2.5\n")}.apply(t, folder)
	for range 2 {
		runIn(t, folder, "follow", "link", "--once", "--checkpoint", "logs/checkpoint", "-o", "logs/out")
	}
	if parts, _ := filepath.Glob(filepath.Join(folder, "logs", "out", "*")); len(parts) != 1 {
		t.Errorf("got %v", parts)
	}
	const toFile = "unspool follow 'link/*.csv' --once --checkpoint other --to csv >> logs/out.csv; "
	shell := exec.CommandContext(t.Context(), "sh", "-ec", toFile+toFile+"cat logs/out.csv")
	shell.Dir = folder
	if out, err := shell.CombinedOutput(); err != nil || strings.Count(string(out), "2.5") != 1 {
		t.Errorf("got %v and\n%s", err, out)
	}
}
