package catalog_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/storage/s3test"
)

var bagFixtures = must(filepath.Abs("../plugins/rosbag2/testdata"))

func bagFixture(name string) string {
	return string(must(os.ReadFile(filepath.Join(bagFixtures, name))))
}

func metadata(names ...string) string {
	return "rosbag2_bagfile_information:\n  relative_file_paths:\n    - " + strings.Join(names, "\n    - ") + "\n"
}

// oneByOne gives each leaf a page of its own.
type oneByOne struct{ listing.Lister }

func (l oneByOne) List(ctx context.Context, prefix, token string) (listing.Page, error) {
	page, err := l.Lister.List(ctx, prefix, "")
	if at, _ := strconv.Atoi(token); at < len(page.Leaves) {
		return listing.Page{Leaves: page.Leaves[at : at+1], Next: strconv.Itoa(at + 1)}, err
	}
	return listing.Page{Prefixes: page.Prefixes}, err
}

func TestWhatMakesARecording(t *testing.T) {
	for name, c := range map[string]struct{ files, listed, sources, want string }{
		"listed":           {"r_10.db3 r_9.db3 r_9.db3-wal r_9.db3-shm", "old/r_9.db3 r_10.db3", "b", "r_9.db3=b r_10.db3=b"},
		"last not listed":  {"r_0.mcap r_1.mcap x.csv", "r_0.mcap", "b", "r_0.mcap=b r_1.mcap=b x.csv=b/x.csv"},
		"a copy":           {"r.db3 copy.db3 copy.db3-wal", "r.db3", "b", "r.db3=b"},
		"a copy, named":    {"r.db3 copy.db3", "r.db3", "b b/copy.db3", "r.db3=b copy.db3=b/copy.db3"},
		"unpacked by hand": {"r.db3", "r.db3.zstd", "b", "r.db3=b"},
		"numbered":         {"r_0.db3 r_10.db3 r_2.db3.zstd s_1.db3", "", "b", "r_0.db3=b/r r_2.db3.zstd=b/r r_10.db3=b/r s_1.db3=b/s_1.db3"},
		"after the folder": {"b_10.mcap b_2.mcap", "", "b", "b_2.mcap=b b_10.mcap=b"},
		"only alike":       {"r_0.mcap r_1.mcap b_0.csv", "", "b", "b_0.csv=b/b_0.csv r_0.mcap=b/r_0.mcap r_1.mcap=b/r_1.mcap"},
		"played in place":  {"r_0.db3 r_0.db3.zstd r_1.db3", "r_0.db3.zstd r_1.db3.zstd", "b", "r_0.db3.zstd=b r_1.db3=b"},
		"half compressed":  {"b_0.db3 b_0.db3.zstd", "", "b", "b_0.db3=b"},
		"lost sidecar":     {"r_0.db3 r_1.db3-wal", "", "b", "r_0.db3=b/r r_1.db3-wal=b/r_1.db3-wal"},
		"missing":          {"r_0.db3", "r_0.db3 r_1.db3", "b", "corrupt-file r_0.db3=b"},
		"glob":             {"r_0.db3 r_2.db3", "r_0.db3 r_1.db3 r_2.db3", "b/*.db3", "r_0.db3=b r_2.db3=b"},
		"named":            {"b_0.db3 x_0.db3", "", "b/b_0.db3 b/x_0.db3", "b_0.db3=b x_0.db3=b/x"},
		"named and listed": {"r_0.mcap r_1.mcap s_0.mcap", "r_0.mcap", "b/r_0.mcap b/r_1.mcap b/s_0.mcap", "r_0.mcap=b r_1.mcap=b s_0.mcap=b/s_0.mcap"},
		"counter first":    {"10_r_T3.mcap 9_r_T2.mcap.zstd 8_r_T1.mcap", "", "b", "8_r_T1.mcap=b/8_r_T1.mcap 9_r_T2.mcap.zstd=b/8_r_T1.mcap 10_r_T3.mcap=b/8_r_T1.mcap"},
		"clock set back":   {"9_b_T2.db3 10_b_T1.db3 9_b_T2.db3.zstd", "", "b", "9_b_T2.db3=b 10_b_T1.db3=b"},
		"counter, listed":  {"9_r_T1.db3 10_r_T2.db3 11_r_T3.db3 0_r_T4.db3", "9_r_T1.db3 10_r_T2.db3", "b", "9_r_T1.db3=b 10_r_T2.db3=b 11_r_T3.db3=b"},
		"counted twice":    {"0_b_T1.mcap 1_b_T2.mcap 0_b_T3.mcap 1_b_T4.mcap", "", "b/*.mcap", "0_b_T1.mcap=b/0_b_T1.mcap 0_b_T3.mcap=b/0_b_T3.mcap 1_b_T2.mcap=b/0_b_T1.mcap 1_b_T4.mcap=b/0_b_T3.mcap"},
		"twice, named":     {"0_b_T1.mcap 1_b_T2.mcap 0_b_T3.mcap 1_b_T4.mcap", "", "b/0_b_T1.mcap b/1_b_T2.mcap b/1_b_T4.mcap", "0_b_T1.mcap=b/0_b_T1.mcap 1_b_T2.mcap=b/0_b_T1.mcap 1_b_T4.mcap=b/0_b_T3.mcap"},
		"two prefixes":     {"0_b_T1.mcap 1_c_T2.mcap", "", "b", "0_b_T1.mcap=b/0_b_T1.mcap 1_c_T2.mcap=b/1_c_T2.mcap"},
		"old and new":      {"0_b_T1.mcap b_0.mcap", "", "b", "0_b_T1.mcap=b/0_b_T1.mcap b_0.mcap=b"},
		"at the same time": {"0_b_T1.mcap 0_b_T2.mcap 1_b_T3.mcap 1_b_T4.mcap", "", "b", "0_b_T1.mcap=b/0_b_T1.mcap 0_b_T2.mcap=b/0_b_T2.mcap 1_b_T3.mcap=b/1_b_T3.mcap 1_b_T4.mcap=b/1_b_T4.mcap"},
		"named, numbered":  {"r_0.db3 r_1.db3 r_2.db3 s_1.db3", "", "b/r_1.db3 b/r_2.db3 b/s_1.db3", "r_1.db3=b/r r_2.db3=b/r s_1.db3=b/s_1.db3"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			for _, names := range []*string{&c.files, &c.listed, &c.sources, &c.want} {
				*names = strings.ReplaceAll(*names, "_T", "_2026_06_01-12_00_0")
			}
			for file := range strings.FieldsSeq(c.files) {
				f.write("b/"+file, "")
			}
			if c.listed != "" {
				f.write("b/metadata.yaml", metadata(strings.Fields(c.listed)...))
			}
			for _, f.config.Lister = range []listing.Lister{nil, oneByOne{f.registry.Lister()}} {
				var got []string
				for file, err := range catalog.List(t.Context(), f.registry, strings.Fields(c.sources), f.config) {
					if err != nil {
						got = append(got, string(fault.From(err, "none").Kind))
					} else {
						got = append(got, filepath.Base(file.Name)+"="+filepath.ToSlash(file.Recording))
					}
				}
				if strings.Join(got, " ") != c.want {
					t.Errorf("with the lister %T: got %s, want %s", f.config.Lister, got, c.want)
				}
			}
		})
	}
}

// statCounter counts how often each name is looked for.
type statCounter struct {
	listing.Lister
	counts map[string]int
}

func (l statCounter) Stat(ctx context.Context, name string) (listing.Leaf, error) {
	l.counts[filepath.Base(name)]++
	return l.Lister.Stat(ctx, name)
}

func TestNamedPiecesLookForTheFirstOnce(t *testing.T) {
	f := newFolder(t)
	sources := []string{"b/r_1.db3", "b/r_2.db3", "b/r_3.db3", "b/s_1.db3", "b/s_2.db3"}
	for _, name := range append(sources, "b/r_0.db3") {
		f.write(name, "")
	}
	counts := map[string]int{}
	f.config.Lister = statCounter{f.registry.Lister(), counts}
	for _, err := range catalog.List(t.Context(), f.registry, sources, f.config) {
		if err != nil {
			t.Fatal(err)
		}
	}
	if counts["r_0.db3"] != 1 || counts["s_0.db3"] != 1 {
		t.Errorf("got %v, want one look for r_0.db3 and one for s_0.db3", counts)
	}
}

func partitionNames(plan *core.Plan) string {
	var names []string
	for _, p := range plan.Partitions {
		names = append(names, filepath.Base(p.ID))
	}
	return strings.Join(names, " ")
}

func TestBagFoldersArePlannedWhole(t *testing.T) {
	f, q := newFolder(t), catalog.Query{Topic: "/a"}
	// The clock was reset: the later piece has the earlier times.
	f.write("b/b_2.db3", bagFixture("plain.db3"))
	f.write("b/b_10.db3", bagFixture("long.db3"))
	q.Fields = []string{}
	f.expect("b", q, partitionNames, "b_2.db3 b_10.db3")
	f.expect("b/b_10.db3 b/b_2.db3", q, partitionNames, "b_2.db3 b_10.db3")

	f.write("c/metadata.yaml", metadata("a.db3"))
	f.write("c/a.db3", bagFixture("plain.db3"))
	f.write("c/excerpt.db3", bagFixture("plain.db3"))
	f.expect("c", q, partitionNames, "a.db3 !skipped-files")

	f.write("b/metadata.yaml", "robot: r2\n")
	f.write("b/notes.sqlite", bagFixture("bags/notes.sqlite"))
	f.expect("b", q, partitionNames, "b_2.db3 b_10.db3 !skipped-files")
	f.write("b/metadata.yaml", "rosbag2_bagfile_information:\n  version: [")
	f.expect("b", q, partitionNames, "corrupt-file: list of files cannot be read")
	f.write("b/metadata.yaml", "\ufeff"+strings.ReplaceAll(metadata("b_2.db3", "b_3.db3"), "\n", "\r\n"))
	f.expect("b", q, partitionNames, "corrupt-file: lacks b_3.db3")
	f.config.OnDamage = core.SkipDamage
	f.expect("b", q, partitionNames, "b_2.db3 b_10.db3 !corrupt-file !skipped-files")
}

func TestBagFoldersInAFleet(t *testing.T) {
	server := s3test.Start(t)
	server.Setenv()
	f := newFolder(t)
	for _, bag := range []string{"live", "mcap", "packed"} {
		if err := os.CopyFS("bags/kind="+bag, os.DirFS(filepath.Join(bagFixtures, "bags", bag))); err != nil {
			t.Fatal(err)
		}
	}
	server.PutDir("bags/", "bags")
	q := catalog.Query{Topic: "/a", Fields: split("kind,data"), Where: "data = 17"}
	for _, source := range []string{"bags", server.URI("bags")} {
		f.expectRows(source, q, "data uint32, kind utf8 | 17 live | 17 mcap | 17 packed")
		if f.warnings != nil {
			t.Errorf("%s: %v", source, f.warnings)
		}
	}
}

func TestASidecarIsPartOfItsLog(t *testing.T) {
	f, wal := newFolder(t), bagFixture("bags/live/live_0.db3-wal")
	f.write("b/live_0.db3", bagFixture("bags/live/live_0.db3"))
	for _, source := range []string{"b", "b/live_0.db3"} {
		var rows []uint64
		fingerprints := map[listing.Fingerprint]bool{}
		for _, content := range []string{"", wal} {
			f.write("b/live_0.db3-wal", content)
			for file, err := range catalog.List(t.Context(), f.registry, []string{source}, f.config) {
				fingerprints[must(file, err).Fingerprint] = true
				rows = append(rows, *must(f.registry.Describe(t.Context(), file.URI, "rosbag2", nil)).Topics[0].Rows)
			}
		}
		if fmt.Sprint(rows) != "[5 18]" || len(fingerprints) != 2 {
			t.Errorf("%s has %v rows, and the fingerprints %v", source, rows, fingerprints)
		}
	}
}
