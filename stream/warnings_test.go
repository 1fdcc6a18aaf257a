package stream_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

func TestWhatADecoderPassesOverIsToldOnce(t *testing.T) {
	format := sdk.Descriptor{Name: "bytes", Extensions: []string{".bytes"}, Capabilities: []sdk.Capability{sdk.CanResume}}
	decoder := record.New(format, func(log *record.Log) error {
		rows := record.Structs[struct{ N uint8 }](log, "rows")
		for log.Restartable(); log.Next(); {
			n, err := log.ReadByte()
			if err != nil {
				return err
			}
			log.Warn(fault.New(fault.UnreadFields, "something is passed over"))
			rows.Add(1, struct{ N uint8 }{n})
		}
		return nil
	})
	r := newRig(t, catalog.Query{})
	r.registry = must(registry.New(registry.Config{InProcess: []sdk.Decoder{decoder}}))
	s, offset := r.open()
	var rows strings.Builder
	for _, text := range []string{"a", "b"} {
		r.append("a.bytes", text)
		epoch := must(s.Plan(t.Context(), offset))
		for batch, err := range epoch.Batches(t.Context()) {
			rows.WriteString(render(must(batch, err)))
		}
		offset = epoch.Offset()
	}
	if got := fmt.Sprint(rows.String(), r.warnings); got != "0: 97;1: 98;[unread-fields]" {
		t.Errorf("got %s", got)
	}
}
