package guard_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/guard"
)

func TestCallPassesOnTheResult(t *testing.T) {
	for _, want := range []error{nil, io.EOF} {
		if got := guard.Call(func() error { return want }); !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func descend(levels int, bottom func()) {
	if levels == 0 {
		bottom()
		return
	}
	descend(levels-1, bottom)
}

func TestCallReportsAPanicAndWhereItWas(t *testing.T) {
	var none []int
	for says, bottom := range map[string]func(){
		"panic: oh no\n":     func() { panic("oh no") },
		"index out of range": func() { none[0]++ },
		"nil argument":       func() { panic(nil) },
	} {
		err := guard.Call(func() error { descend(50, bottom); return nil })
		if !errors.Is(err, fault.PluginCrashed) || !strings.Contains(err.Error(), says) {
			t.Fatalf("got %v, want plugin-crashed with %q", err, says)
		}
		if lines := strings.Split(err.Error(), "\n"); len(lines) != 13 || !strings.Contains(lines[2], "guard_test.go") {
			t.Errorf("want the six frames nearest the panic, got %v", err)
		}
	}
}
