package layout_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/unspool/unspool/plugins/internal/layout"
	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

const (
	roverDir    = "../../../examples/plugins/rover"
	roverSample = roverDir + "/testdata/drive.rvr"
)

func readFile(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestTheRoverExample(t *testing.T) {
	var manifest struct{ Layout layout.Config }
	if err := yaml.Unmarshal(readFile(t, roverDir+"/unspool-decoder-rover.yaml"), &manifest); err != nil {
		t.Fatal(err)
	}
	header, err := layout.ReadHeader(manifest.Layout, roverDir)
	if err != nil {
		t.Fatal(err)
	}
	decoder, err := layout.New(sdk.Descriptor{Name: "rover", Version: "1", Extensions: []string{".rvr"}, Magic: []string{"RVR1"}}, manifest.Layout, header)
	if err != nil {
		t.Fatal(err)
	}
	var want []logtest.Row
	for i := range 4 {
		want = append(want, logtest.Row{Number: uint64(i), LogTime: 1_700_000_000e9 + int64(i)*500e6, Value: "main"})
	}
	logtest.Open(decoder, readFile(t, roverSample)).Read("/battery").Want(t, want, "")
	decodertest.Run(t, decoder, roverSample)
}

func TestTheRoverSampleIsWhatItsWriterWrites(t *testing.T) {
	if _, err := exec.LookPath("gcc"); err != nil {
		t.Skip("gcc is not installed")
	}
	writer, log := filepath.Join(t.TempDir(), "writer"), filepath.Join(t.TempDir(), "drive.rvr")
	for _, args := range [][]string{{"gcc", "-o", writer, roverDir + "/writer.c"}, {writer, log}} {
		if out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	if !bytes.Equal(readFile(t, log), readFile(t, roverSample)) {
		t.Error("the sample differs; write it again as the README says")
	}
}
