package cli

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/unspool/unspool/internal/storage/s3test"
)

// A fleet writes logs whose every row has a number of its own, and knows them all.
type fleet struct {
	t        *testing.T
	src, out string
	env      []string
	next     int32
	// rows has each file's numbers, by topic.
	rows map[string]map[string][]int32
}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	dir := t.TempDir()
	return &fleet{t: t, src: filepath.Join(dir, "src"), out: filepath.Join(dir, "a", "b", "out"), rows: map[string]map[string][]int32{}}
}

func (f *fleet) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func mcapRecord(to []byte, op byte, values ...any) []byte {
	var body []byte
	for _, value := range values {
		if text, ok := value.(string); ok {
			body = append(binary.LittleEndian.AppendUint32(body, uint32(len(text))), text...)
		} else {
			body, _ = binary.Append(body, binary.LittleEndian, value)
		}
	}
	return append(binary.LittleEndian.AppendUint64(append(to, op), uint64(len(body))), body...)
}

// write makes an MCAP file without an index, in which the topics take turns.
func (f *fleet) write(name string, rows int, topics ...string) {
	const magic = "\x89MCAP0\r\n"
	data := mcapRecord(mcapRecord([]byte(magic), 0x01, "", ""), 0x03, uint16(1), "test/msg/N", "ros2msg", "int32 n")
	for i, topic := range topics {
		data = mcapRecord(data, 0x04, uint16(i), uint16(1), topic, "cdr", uint32(0))
	}
	f.rows[name] = map[string][]int32{}
	for i := range rows * len(topics) {
		channel := i % len(topics)
		data = mcapRecord(data, 0x05, uint16(channel), uint32(0), uint64(i), uint64(i), []byte{0, 1, 0, 0}, f.next)
		f.rows[name][topics[channel]] = append(f.rows[name][topics[channel]], f.next)
		f.next++
	}
	data = mcapRecord(mcapRecord(data, 0x0f, uint32(0)), 0x02, uint64(0), uint64(0), uint32(0))
	path, modified := filepath.Join(f.src, name), time.Unix(int64(f.next), 0)
	f.check(os.MkdirAll(filepath.Dir(path), 0o777))
	f.check(os.WriteFile(path, append(data, magic...), 0o666))
	f.check(os.Chtimes(path, modified, modified))
}

func (f *fleet) command(args ...string) *process {
	p := newProcess(f.t, append([]string{"sync", f.src, "-o", f.out, "--json"}, args...)...)
	p.Env = append(p.Env, f.env...)
	return p
}

// sync expects a run to succeed, with counts that begin so.
func (f *fleet) sync(counts string, args ...string) (stderr string) {
	f.t.Helper()
	p := f.command(args...)
	if stdout, err := p.Output(); err != nil || !strings.HasPrefix(string(stdout), "{"+counts) {
		f.t.Fatalf("got %s, want %s: %v\n%s", stdout, counts, err, &p.stderr)
	}
	return p.stderr.String()
}

// outputs returns the numbers in every file outside the state's folder, as Arrow's own
// reader finds them.
func (f *fleet) outputs() map[string][]int32 {
	found := map[string][]int32{}
	f.check(fs.WalkDir(os.DirFS(f.out), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".unspool-sync" {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		reader, err := file.OpenParquetFile(filepath.Join(f.out, name), false)
		f.check(err)
		for i := range reader.NumRowGroups() {
			column, err := reader.RowGroup(i).Column(2)
			f.check(err)
			values := make([]int32, reader.RowGroup(i).NumRows())
			_, n, err := column.(*file.Int32ColumnChunkReader).ReadBatch(int64(len(values)), values, make([]int16, len(values)), nil)
			f.check(err)
			found[name] = append(found[name], values[:n]...)
		}
		return reader.Close()
	}))
	return found
}

// verify expects one output for each topic of each file, and a folder for each topic
// even where letter case does not count.
func (f *fleet) verify() {
	f.t.Helper()
	type share struct {
		topic string
		rows  []int32
	}
	due := map[int32]share{}
	for _, topics := range f.rows {
		for topic, rows := range topics {
			due[rows[0]] = share{topic, rows}
		}
	}
	topicIn, folderOf := map[string]string{}, map[string]string{}
	for name, rows := range f.outputs() {
		want := due[rows[0]]
		if delete(due, rows[0]); !slices.Equal(rows, want.rows) {
			f.t.Fatalf("%s has rows that are stale, doubled or not whole", name)
		}
		folder, _, _ := strings.Cut(strings.ToLower(name), "/")
		if topic, taken := topicIn[folder]; taken != (folderOf[want.topic] == folder) || taken && topic != want.topic {
			f.t.Errorf("%s shares the folder of %q", name, topic)
		}
		topicIn[folder], folderOf[want.topic] = want.topic, folder
		if strings.Contains("/"+name, "/.") || strings.Contains("/"+name, "/_") {
			f.t.Errorf("%s looks hidden", name)
		}
	}
	if staged := namesIn(filepath.Join(f.out, ".unspool-sync", "staging")); len(due) > 0 || staged != nil {
		f.t.Fatalf("%d outputs are missing, and %q are left staged", len(due), staged)
	}
}

func (f *fleet) journalSize() int64 {
	if info, err := os.Stat(filepath.Join(f.out, ".unspool-sync", "journal")); err == nil {
		return info.Size()
	}
	return -1
}

// startUntil starts a run, and returns once that holds or the run has ended.
func (f *fleet) startUntil(holds func() bool, args ...string) (*process, <-chan error) {
	p, ended := f.command(args...), make(chan error, 1)
	f.check(p.Start())
	go func() { ended <- p.Wait() }()
	for !holds() && len(ended) == 0 {
		time.Sleep(100 * time.Microsecond)
	}
	return p, ended
}

func TestSyncSurvivesKills(t *testing.T) {
	t.Parallel()
	f, random, rounds, kills := newFleet(t), rand.New(rand.NewPCG(6, 5)), 30, 0
	if testing.Short() {
		rounds = 6
	}
	f.write("always.mcap", 1, "/a")
	for round := range rounds {
		for range 12 {
			name, topics := fmt.Sprintf("day%d/%d.mcap", random.IntN(6), random.IntN(4)), []string{"/a", "/b", "/c", "/d"}
			if f.write(name, 1+random.IntN(500), topics[random.IntN(2):2+random.IntN(3)]...); random.IntN(4) == 0 {
				f.check(os.Remove(filepath.Join(f.src, name)))
				delete(f.rows, name)
			}
		}
		// The journal's growth measures progress, whatever the machine's speed.
		point := f.journalSize() + random.Int64N(3000)
		p, ended := f.startUntil(func() bool { return f.journalSize() > point }, "--prune")
		time.Sleep(time.Duration(random.IntN(1000)) * time.Microsecond)
		_ = p.Process.Kill() // It may have finished.
		if err := <-ended; p.ProcessState.ExitCode() == -1 {
			kills++
		} else if err != nil {
			t.Fatalf("%v: %s", err, &p.stderr)
		}
		f.outputs() // Whatever a reader sees is whole.
		if round%3 == 2 {
			f.sync("", "--prune")
			f.verify()
		}
	}
	if f.sync(`"converted":0,`); kills == 0 {
		t.Error("no run was killed")
	}
}

func TestTwoSyncsExcludeEachOther(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	for i := range 200 {
		f.write(fmt.Sprintf("%d.mcap", i), 10, "/a")
	}
	first, ended := f.startUntil(func() bool { return f.journalSize() >= 0 })
	f.check(first.Process.Signal(syscall.SIGSTOP))
	second := f.command()
	if err := second.Run(); second.ProcessState.ExitCode() != 1 || !strings.Contains(second.stderr.String(), "another sync") {
		t.Errorf("the second run: %v: %s", err, &second.stderr)
	}
	f.check(first.Process.Signal(syscall.SIGCONT))
	f.check(<-ended)
	f.verify()
}

func TestSyncKeepsAwkwardNamesApart(t *testing.T) {
	t.Parallel()
	f, long := newFleet(t), strings.Repeat("long", 100)
	topics := []string{
		"", "/", ".", "..", "../../up", "/../../up", `..\..\up`, "/a/b", "a/b", "/a.b", "/a_b", "/A/b", "/a//b", "/a/b/", "/_a", "/.a", "a\x00b",
		"/.unspool-sync", "/con", "k=v", "/é", "/e\u0301", "\x1b[2J", long + "1", long + "2", "/*",
	}
	for _, name := range []string{"a.mcap", "A.mcap", "a.mcap.parquet/b.mcap", "_old/_a.mcap", "tab\tand\nline%09.mcap", long[:250] + ".mcap"} {
		f.write(name, 2, topics...)
	}
	f.sync(`"converted":6,`)
	f.verify()
	f.sync(`"converted":0,"unchanged":6,`)
	if beside := slices.Concat(namesIn(f.out+"/.."), namesIn(f.out+"/../..")); !slices.Equal(beside, []string{"out", "b"}) {
		t.Errorf("outside the folder: %q", beside)
	}
}

func TestSyncPassesOnceOverManyTopicsInLittleMemory(t *testing.T) {
	t.Parallel()
	f, topics := newFleet(t), make([]string, 300)
	for i := range topics {
		topics[i] = fmt.Sprint("/t", i)
	}
	f.write("wide.mcap", 500, topics...)
	var line struct {
		Stats struct {
			BytesRead int64 `json:"bytes_read"`
		}
	}
	f.check(json.Unmarshal([]byte(f.sync(`"converted":1,`, "--memory=1", "--workers=1", "--stats", "--log-format=json")), &line))
	f.verify()
	info, err := os.Stat(filepath.Join(f.src, "wide.mcap"))
	f.check(err)
	// A file without an index takes one more pass, to make it.
	if passes := float64(line.Stats.BytesRead) / float64(info.Size()); passes < 1 || passes > 2.5 {
		t.Errorf("the file was read %.1f times", passes)
	}
}

func TestSyncFromS3EqualsTheLocalOne(t *testing.T) {
	t.Parallel()
	local, logs := newFleet(t), 1010
	if testing.Short() {
		logs = 30
	}
	for i := range logs {
		local.write(fmt.Sprintf("robot=Zoë/día 1/run %d+.mcap", i), 3, "/a")
	}
	local.write("top.mcap", 5000, "/a", "/b")
	local.check(os.WriteFile(filepath.Join(local.src, "notes"), []byte("Not a log."), 0o666))
	all := fmt.Sprintf(`"converted":%d,`, logs+1)
	local.sync(all)

	bucket, remote := s3test.Start(t), newFleet(t)
	bucket.PutDir("my logs/", local.src)
	remote.src, remote.env, remote.rows = bucket.URI("my logs"), bucket.Env(), local.rows
	bucket.SetFaults(s3test.Faults{Unavailable: 0.02, Dropped: 0.02})
	remote.sync(all)
	remote.verify()
	if counts := bucket.TakeCounts(); !testing.Short() && (counts.Unavailable == 0 || counts.Dropped == 0) {
		t.Errorf("the run met too few faults: %+v", counts)
	}
	if !maps.EqualFunc(local.outputs(), remote.outputs(), slices.Equal) {
		t.Error("the outputs differ")
	}

	bucket.SetFaults(s3test.Faults{})
	remote.sync(`"converted":0,`)
	// One request asks whether the source is itself a file.
	if counts := bucket.TakeCounts(); counts.Requests > counts.Listings+1 {
		t.Errorf("a second run has asked for files: %+v", counts)
	}
	bucket.Delete("my logs/top.mcap")
	delete(remote.rows, "top.mcap")
	remote.sync(fmt.Sprintf(`"converted":0,"unchanged":%d,"removed":1,`, logs), "--prune")
	remote.verify()
}
