package can

import (
	"os"
	"testing"

	"github.com/unspool/unspool/sdk/decodertest"
)

func TestVectorLogsAreRead(t *testing.T) {
	for _, name := range []string{"frames.asc", "zlib.blf"} {
		path := "internal/vector/testdata/" + name
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		rows := readTable(t, open(data, nil), "frames").rows
		if len(rows) != 40 || rows[1]["channel"] != "2" || rows[1]["fd"] != "true" {
			t.Errorf("%s has %d frames: %v", name, len(rows), rows)
		}
		decodertest.Run(t, New(), path)
	}
}
