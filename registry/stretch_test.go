//go:build unix

package registry_test

import (
	"testing"

	"github.com/unspool/unspool/registry"
)

func TestClosingAViewLeavesItsParentsPluginsRunning(t *testing.T) {
	r := newRegistry(t, registry.Config{})
	before := healthyRead(t, r, "toy")
	must(r.Through().Close())
	if after := healthyRead(t, r, "toy"); after != before {
		t.Errorf("the plugin was process %d, and is now %d", before, after)
	}
}
