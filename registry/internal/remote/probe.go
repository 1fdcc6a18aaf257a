package remote

import (
	"context"

	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// Probe asks the plugin whether a file is of its format.
func (pl *Plugin) Probe(ctx context.Context, name, head []byte) (verdict sdk.Verdict, err error) {
	err = pl.call(ctx, subject{file: "probe of " + string(name)}, func(c *call) error {
		response, err := c.client.Probe(c.ctx, &wire.ProbeRequest{Name: name, Head: head})
		switch {
		case err != nil:
			return err
		case response.NotMine:
			verdict = sdk.NotMine
		case response.Mine:
			verdict = sdk.Mine
		}
		return answered(response.Error)
	})
	return verdict, err
}
