package serve

import (
	"errors"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
)

func TestAnOutdatedRegistryLastsAsLongAsItsRequests(t *testing.T) {
	var config registry.Config
	stamp := "first"
	rs, err := OpenRegistries(func() (*registry.Registry, error) { return registry.New(config) }, func() string { return stamp })
	if err != nil {
		t.Fatal(err)
	}
	defer rs.Close()
	old, _ := rs.acquire()
	stamp, config.Pins = "second", map[string]string{"gone": "0"}
	if _, err := rs.acquire(); !errors.Is(err, fault.PluginProtocol) {
		t.Errorf("with plugins that cannot be loaded, got %v", err)
	}
	config.Pins = nil
	renewed, _ := rs.acquire()
	if again, _ := rs.acquire(); renewed == old || again != renewed || rs.users[old] != 1 {
		t.Errorf("got %p, %p and %p, with the users %v", old, renewed, again, rs.users)
	}
	if rs.release(old); len(rs.users) != 1 {
		t.Errorf("got the users %v", rs.users)
	}
}
