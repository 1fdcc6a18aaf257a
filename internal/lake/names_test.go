package lake

import (
	"math/rand/v2"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Existing folders depend on these.
func TestNamesStayAsTheyAre(t *testing.T) {
	for got, want := range map[string]string{
		TopicFolder("/imu/data_raw"):       "imu.data_raw",
		TopicFolder("sensor_accel/1"):      "@sensor_accel.1",
		TopicFolder("/Camera/Left"):        "Camera.Left~" + Digest("/Camera/Left"),
		TopicFolder("/con/a"):              "topic-con.a~" + Digest("/con/a"),
		OutputName("robot=a/day 1/r.mcap"): "robot=a/day 1/r.mcap.parquet",
		OutputName("at=12:00/_r.bag"):      "at=12%3A00/%5Fr.bag~" + Digest("at=12:00/_r.bag") + ".parquet",
		Digest(""):                         "4oymiquy7qobjgx3",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNamesAreSafeAndNeverCollide(t *testing.T) {
	pieces := []string{
		"/", "/", "a", "A", "k", "\u212a", "é", "e\u0301", ".", "..", "_", "%5F", "%", "~", "@", " ", "\\", "\x00", "\xff", "*", "con",
		".parquet", ".PARQUET", strings.Repeat("x", 192), strings.Repeat("é", 120), "~" + Digest("A"),
	}
	for kind, nameOf := range map[string]func(string) string{"topic": TopicFolder, "output": OutputName} {
		random, origins := rand.New(rand.NewPCG(1, 2)), map[string]string{}
		for range 20_000 {
			var text string
			for range random.IntN(6) {
				text += pieces[random.IntN(len(pieces))] //nolint:modernize // It has a few pieces.
			}
			name := nameOf(text)
			folded := norm.NFD.String(cases.Fold().String(name))
			if other, taken := origins[folded]; taken && other != text {
				t.Fatalf("the %s %q and %q are both %s", kind, text, other, name)
			}
			origins[folded] = text
			safe := filepath.IsLocal(name) && path.Clean(name) == name && utf8.ValidString(name) && !strings.ContainsAny(name, "\\\x00*") &&
				!strings.Contains(folded, extension+"/") && (kind == "output" || !strings.Contains(name, "/"))
			for step := range strings.SplitSeq(name, "/") {
				safe = safe && len(step) <= 255 && strings.TrimLeft(step, "._") == strings.TrimRight(step, ". ") && !device().MatchString(step)
			}
			if !safe {
				t.Fatalf("the %s %q is %q", kind, text, name)
			}
		}
	}
}
