package stream_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/stream"
)

// grow appends data in pieces of up to most bytes, and expects the rows of a batch read.
func (r *rig) grow(name, data string, most int) {
	r.Helper()
	var got string
	for random := rand.New(rand.NewPCG(1, uint64(len(data)))); data != ""; {
		n := min(len(data), 1+random.IntN(most))
		r.append(name, data[:n])
		rows, err := r.poll()
		r.check(err)
		got, data = got+rows, data[n:]
	}
	if want := r.batch(); got != want || want == "" || r.epoch.Unfinished != nil {
		r.Errorf("got  %.300s\nwant %.300s\nunfinished: %v", got, want, r.epoch.Unfinished)
	}
}

func firstTopic(r *rig, path string) string {
	return must(r.registry.Describe(r.Context(), path, must(r.registry.Detect(r.Context(), path)), nil)).Topics[0].Name
}

func TestLogsGrowInPieces(t *testing.T) {
	for _, path := range append(must(filepath.Glob("../plugins/mcap/testdata/*.mcap")), must(filepath.Glob("../plugins/rosbag/testdata/*.bag"))...) {
		if strings.Contains(path, "empty") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			r := newRig(t, catalog.Query{})
			r.config.Query.Topic = firstTopic(r, path)
			if r.grow(filepath.Base(path), contents(path), 60); r.warnings != nil {
				t.Errorf("warnings: %v", r.warnings)
			}
		})
	}
}

func TestABagThatTheReleasePassedOverIsRead(t *testing.T) {
	path := "../plugins/rosbag/testdata/none.bag"
	r := newRig(t, catalog.Query{Topic: "/absent"})
	r.append("run.bag", contents(path))
	r.want("")
	// The release left such an offset for the topic's other spelling.
	r.config.Query.Topic = strings.TrimPrefix(firstTopic(r, path), "/")
	released := regexp.MustCompile(`"decoding":\{[^}]*\},`).ReplaceAllString(string(r.offset), "")
	r.offset = []byte(strings.ReplaceAll(released, "/absent", r.config.Query.Topic))
	r.want(r.batch())
	r.want("")
}

func TestAULogGrowsInPieces(t *testing.T) {
	for _, topic := range []string{"gyro/1", "ulog.parameters"} {
		r := newRig(t, catalog.Query{Topic: topic})
		if r.grow("flight.ulg", contents("../plugins/ulog/testdata/flight.ulg"), 200); r.warnings != nil {
			t.Errorf("%s has warnings: %v", topic, r.warnings)
		}
	}
}

func TestTablesGrowByteByByte(t *testing.T) {
	const plain = "time,note,x\n0.5,é,1.5\n\n1.5,\"two\nlines\",2.5\n# remark\n,,\ntime,note,x\n2.5,\"a \"\"b\"\"\",\n3.5,ü,4.5\n"
	for name, data := range map[string]string{
		"plain":    plain,
		"crlf":     strings.ReplaceAll(plain, "\n", "\r\n"),
		"cr":       strings.ReplaceAll(plain, "\n", "\r"),
		"bom":      "\ufeff" + plain,
		"titles":   "Robot log\nmade by hand\n\n" + plain,
		"german":   "time;x\n0,5;1,25\n1,5;2,75\n",
		"headless": "1700000000.5 1.5\n1700000001.5 2.5\n",
		"utf-16":   must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain + "4.5,😀,5.5\n5.5,z,6.5\n")),
		"utf-16be": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(plain)),
		"1252":     must(charmap.Windows1252.NewEncoder().String(plain)),
	} {
		t.Run(name, func(t *testing.T) { newRig(t, catalog.Query{}).grow("a.csv", data, 1) })
	}
}

func TestAGuessIsNeverBent(t *testing.T) {
	r := newRig(t, catalog.Query{})
	r.append("a.csv", "time,x\n0.5,0\n")
	r.want("0: 0.5 0;")
	r.append("a.csv", "1.5,0.25\n")
	r.wantError(fault.InvalidRequest, "line 3")
	r.wantError(fault.InvalidRequest, "new checkpoint")

	r = newRig(t, catalog.Query{})
	r.append("a.csv", "robot,r2\nrate,100\n")
	r.want("0: 100 rate;")
	r.append("a.csv", "\ntime,x,y\n0.5,1,2\n1.5,2,3\n2.5,3,4\n")
	r.wantError(fault.InvalidRequest, "misjudged")
}

func TestLaterFilesTakeTheStreamsColumns(t *testing.T) {
	r := newRig(t, catalog.Query{})
	r.append("run=1/a.csv", "time,x\n0.5,1.5\n")
	r.want("0: 1 0.5 1.5;")
	r.append("run=2/a.csv", "time,x\n1,\n")
	r.want("0: 2 1 (null);")
	r.append("run=2/a.csv", "1.5,2.5\n")
	r.want("1: 2 1.5 2.5;")
	for name, data := range map[string]string{"run=3/a.csv": "time,x,y\n1,2,3\n", "run=last/a.csv": "time,x\n1,2\n", "day=1/a.csv": "time,x\n1,2\n"} {
		r.append(name, data)
		r.wantError(fault.PartitionSchemaMismatch, "new checkpoint")
		r.check(os.Remove(r.path(name)))
	}

	r = newRig(t, catalog.Query{SchemaMode: catalog.Union})
	r.append("a.csv", "time,x\n0.5,1.5\n")
	r.append("b.csv", "time,y\n1.5,2.5\n")
	r.want("0: 0.5 1.5 (null);0: 1.5 (null) 2.5;")
	r.append("c.csv", "time,y\n2.5,3.5\n")
	r.want("0: 2.5 (null) 3.5;")
	r.append("d.csv", "time,z\n2.5,3.5\n")
	r.wantError(fault.PartitionSchemaMismatch, "z")
}

func TestAColumnThatWasEmptyStaysTextInLaterFiles(t *testing.T) {
	r := newRig(t, catalog.Query{})
	r.append("a.csv", "time,x,y,z\n0.5,,,\n")
	r.want("0: 0.5 (null) (null) (null);")
	r.append("b.csv", "time,x,y,z\n1.5,3,2.50,true\n")
	r.want("0: 1.5 3 2.50 true;")
	r.append("b.csv", "2.5,none,1,\n")
	r.want("1: 2.5 none 1 (null);")
}

func TestADatabaseIsWaitedForWhileItHasAJournal(t *testing.T) {
	const path = "../plugins/rosbag2/testdata/plain.db3"
	for _, ending := range []string{"-wal", "-journal"} {
		r := newRig(t, catalog.Query{})
		r.config.Query.Topic = firstTopic(r, path)
		r.append("a.db3", contents(path))
		r.append("a.db3"+ending, "an open transaction")
		r.want("")
		r.check(os.Remove(r.path("a.db3" + ending)))
		r.want(r.batch())
	}
}

func TestAnUnfinishedEndIsWaitedFor(t *testing.T) {
	r := newRig(t, catalog.Query{})
	r.append("a.csv", "time,x\n0.5,1.5\n1.5,2")
	r.want("0: 0.5 1.5;")
	if r.want(""); len(r.epoch.Unfinished) != 1 {
		t.Errorf("unfinished: %v", r.epoch.Unfinished)
	}
	r.config.FinishedAfter = new(time.Duration)
	r.want("1: 1.5 2;")
	r.append("a.csv", ".5\n")
	r.wantError(fault.SourceChanged, "finished")

	r = newRig(t, catalog.Query{Topic: "/imu"})
	r.append("a.mcap", contents("../examples/data/drive.mcap")[:40_000])
	first := must(r.poll())
	r.config.FinishedAfter = new(time.Duration)
	if got := first + must(r.poll()); got != r.batch() || fmt.Sprint(r.warnings) != "[truncated-file]" {
		t.Errorf("%d rows and %v", strings.Count(got, ";"), r.warnings)
	}
}

func TestParquetIsTakenOnceComplete(t *testing.T) {
	r, data := newRig(t, catalog.Query{}), contents("../examples/data/imu.parquet")
	r.append("a.parquet", data[:len(data)-3])
	r.want("")
	r.append("a.parquet", data[len(data)-3:])
	r.want(r.batch())
	r.want("")
}

func TestRoomThatIsSetAsideIsNoData(t *testing.T) {
	path := "../plugins/mcap/testdata/unchunked.mcap"
	r, data, got := newRig(t, catalog.Query{}), contents(path), ""
	r.config.Query.Topic = firstTopic(r, path)
	r.append("a.mcap", strings.Repeat("\x00", 8192))
	f := must(os.OpenFile(r.path("a.mcap"), os.O_WRONLY, 0))
	for at := 0; at < len(data); at += 13 {
		must(f.WriteString(data[at:min(len(data), at+13)]))
		got += must(r.poll())
	}
	r.check(f.Truncate(int64(len(data))))
	r.check(f.Close())
	if r.want(""); got != r.batch() {
		t.Errorf("got %s", got)
	}
}

func TestDamageIsReportedAfterTheRowsBeforeIt(t *testing.T) {
	data := []byte(contents("../examples/data/drive.mcap"))
	copy(data[30_000:], "broken")
	r := newRig(t, catalog.Query{Topic: "/imu"})
	r.append("a.mcap", string(data[:60_000]))
	r.wantError(fault.CorruptFile, "")
	r.wantError(fault.CorruptFile, "")

	r = newRig(t, catalog.Query{Topic: "/imu"})
	r.config.Options.OnDamage = core.SkipDamage
	if r.grow("a.mcap", string(data), 900); r.warnings == nil {
		t.Error("there is no warning")
	}
}

func TestAPollCostsWhatWasAppended(t *testing.T) {
	head, _, _ := strings.Cut(contents("../plugins/mcap/testdata/unchunked.mcap"), "\x05\x1e\x00\x00\x00\x00")
	message := "\x05\x17" + strings.Repeat("\x00", 7) + "\x01\x00" + strings.Repeat("\x01", 21)
	for name, pieces := range map[string][2]string{
		"a.csv":  {"time,x\n", "1700000000.25,1.5\n"},
		"a.mcap": {head, message},
	} {
		r := newRig(t, catalog.Query{Topic: "/a", Time: "row"})
		r.config.DecoderOptions, r.registry = map[string]string{"raw": "true"}, must(registry.New(registry.Config{Bundled: bundled}))
		r.source = r.path(name)
		r.append(name, pieces[0]+strings.Repeat(pieces[1], 200_000))
		s, _ := r.open()
		latest := must(s.InitialOffset(t.Context(), stream.Start{Latest: true}))
		r.offset = must(latest.MarshalJSON())
		before := r.registry.BytesRead()
		r.append(name, pieces[1])
		if got := must(r.poll()); !strings.HasPrefix(got, "200000:") || r.registry.BytesRead()-before > 8<<10 || len(r.offset) > 4<<10 {
			t.Errorf("%s: %q for %d bytes, with an offset of %d", name, got, r.registry.BytesRead()-before, len(r.offset))
		}
		r.check(r.registry.Close())
	}
}
