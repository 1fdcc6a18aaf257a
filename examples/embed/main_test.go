package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/unspool/unspool"
)

// The test binary doubles as the program, and so as its plugins.
func TestMain(m *testing.M) {
	unspool.Isolate()
	if os.Getenv("RUN_EXAMPLE") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestProgram(t *testing.T) {
	// pyarrow finds this turn in imu.parquet, which has the same samples.
	const turn = "500 rows; the hardest turn is -0.6045 rad/s, at 2023-11-14T22:13:22.41Z\n"
	for source, want := range map[string]string{
		"../data/drive.mcap":  turn,
		"../data/drive.bag":   turn,
		"../data/imu.parquet": turn,
		"absent.mcap":         "absent.mcap: there is no such file; check the path\n",
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], source)
		cmd.Env = append(os.Environ(), "RUN_EXAMPLE=1")
		if got, err := cmd.CombinedOutput(); string(got) != want || (err == nil) != (want == turn) {
			t.Errorf("%s: got %q, %v; want %q", source, got, err, want)
		}
	}
}
