package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
)

func TestServeFollowsItsPlugins(t *testing.T) {
	root, plugins := t.TempDir(), t.TempDir()
	write := func(dir, name, text string) { noError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)) }
	write(root, "a.pair", "\x01\x02\xff\xff")
	s := startServing(t, root, "--plugin-dir", plugins)
	const path = "/v1/read?sources=a.pair&to=csv"
	wantRow := func(want string) {
		t.Helper()
		if got := s.call(path, ""); !strings.HasSuffix(got.body, want+"\n") {
			t.Errorf("got %s, want the row %s", got.body, want)
		}
	}
	s.call(path, "").want(t, http.StatusUnprocessableEntity, fault.UnsupportedFormat)

	const head = "struct head { uint8_t kind, time; };\n"
	const text = `{manifest_version: 1, name: pair, extensions: [.pair], layout: {header: pair.h,
  record: {struct: head, type: kind, time: time, time_unit: ns}, topics: {1: {name: /t, struct: body}}}}`
	write(plugins, "pair.h", head+"struct body { uint16_t x; };")
	write(plugins, "unspool-decoder-pair.yaml", text)
	wantRow("0,2,65535")
	write(plugins, "pair.h", head+"struct body { int16_t x; };")
	wantRow("0,2,-1")
	write(plugins, "unspool-decoder-pair.yaml", strings.Replace(text, "time_unit: ns", "time_unit: us ", 1))
	wantRow("0,2000,-1")
	noError(t, os.Remove(filepath.Join(plugins, "unspool-decoder-pair.yaml")))
	s.call(path, "").want(t, http.StatusUnprocessableEntity, fault.UnsupportedFormat)
}
