package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The test binary doubles as the program.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_EXAMPLE") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestProgram(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the host")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	host, logs := os.Getenv("UNSPOOL_BINARY"), t.TempDir()
	if host == "" {
		host = filepath.Join(t.TempDir(), "unspool")
		check(exec.Command("go", "build", "-o", host, "../../cmd/unspool").Run())
	}
	t.Setenv("PATH", filepath.Dir(host))
	t.Setenv("UNSPOOL_CACHE_DIR", "off")
	t.Setenv("UNSPOOL_TOKEN", "sesame")
	log, err := os.ReadFile("../data/drive.mcap")
	check(err)
	t.Chdir(logs)
	// Only the end of the index is missing, so every row is there.
	check(errors.Join(os.WriteFile("whole.mcap", log, 0o600), os.WriteFile("cut.mcap", log[:len(log)-20], 0o600), os.WriteFile("gone.mcap", log, 0o600)))
	for _, name := range []string{"whole", "cut", "gone"} {
		plan, err := exec.Command("unspool", "plan", name+".mcap", "--topic", "/imu").Output()
		check(errors.Join(err, os.WriteFile(name+".json", plan, 0o600)))
	}
	check(os.Remove("gone.mcap"))

	server := exec.Command("unspool", "serve", "--root", ".", "--listen", "127.0.0.1:0", "--slice", "8KiB")
	stdout, err := server.StdoutPipe()
	check(err)
	check(server.Start())
	defer func() { check(errors.Join(server.Process.Signal(os.Interrupt), server.Wait())) }()
	var address string
	_, err = fmt.Fscanf(stdout, "listening on grpc://%s\n", &address)
	check(err)

	self, err := os.Executable()
	check(err)
	for name, want := range map[string]string{"whole": "500 rows\n", "cut": "warning: truncated-file\n500 rows\n", "gone": "source-not-found: gone.mcap: "} {
		for _, args := range [][]string{{"exec", name + ".json"}, {"flight", address, fmt.Sprintf(`{"sources": ["%s.mcap"], "topic": "/imu"}`, name)}} {
			cmd := exec.CommandContext(t.Context(), self, args...)
			cmd.Env = append(os.Environ(), "RUN_EXAMPLE=1")
			if got, err := cmd.CombinedOutput(); !strings.HasPrefix(string(got), want) || (err != nil) != (name == "gone") {
				t.Errorf("%q: got %q, %v; want %q", args, got, err, want)
			}
		}
	}
}
