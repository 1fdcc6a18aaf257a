package decodertest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

func (c *checker) optionNames() []string {
	return each.Map(c.descriptor.Options, func(o sdk.Option) string { return o.Name })
}

func (c *checker) knowsOptions() error {
	known := c.optionNames()
	for _, name := range slices.Sorted(maps.Keys(c.config.Options)) {
		if !slices.Contains(known, name) {
			return fault.New(fault.InvalidRequest, "the format %s has no option %q; its descriptor declares %q", c.descriptor.Name, name, known)
		}
	}
	return nil
}

func (c *checker) checkDescriptor(context.Context) error {
	d := c.descriptor
	switch {
	case !wire.IsPluginName(d.Name):
		return fmt.Errorf("the name is %q, and must be made of lower-case letters, digits, - and _", d.Name)
	case d.Version == "":
		return errors.New("there is no version")
	case slices.Contains(d.Magic, ""):
		return errors.New("one of the magic byte strings is empty")
	}
	for _, extension := range d.Extensions {
		if len(extension) < 2 || extension[0] != '.' {
			return fmt.Errorf("the extension %q is not a dot followed by an ending", extension)
		}
	}
	names := c.optionNames()
	for i, name := range names {
		if name == "" || name != strings.ToLower(name) || strings.Contains(name, "=") {
			return fmt.Errorf("no user can set the option %q: keys become lower case and end at =", name)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("the option %q is declared twice", name)
		}
	}
	return nil
}

func (c *checker) checkDetection(ctx context.Context) error {
	d := c.descriptor
	switch verdict, err := c.probeVerdict(ctx); {
	case err != nil || verdict == sdk.Mine:
		return err
	case verdict == sdk.NotMine:
		return fmt.Errorf("the probe declines %s", c.sample.Name())
	case len(d.Magic)+len(d.Extensions) == 0:
		return skip("the format has neither magic bytes nor an extension, so users need --format")
	}
	startsWith := func(magic string) bool { return string(c.bytesAt(0, len(magic))) == magic }
	endsWith := func(extension string) bool {
		return strings.HasSuffix(strings.ToLower(c.sample.Name()), strings.ToLower(extension))
	}
	if slices.ContainsFunc(d.Magic, startsWith) || slices.ContainsFunc(d.Extensions, endsWith) {
		return nil
	}
	return fmt.Errorf("%s starts with %q, and fits neither the magic bytes %q nor the extensions %q", c.sample.Name(), c.bytesAt(0, 8), d.Magic, d.Extensions)
}

// probeVerdict asks the format's probe about the sample, here or in its plugin.
func (c *checker) probeVerdict(ctx context.Context) (sdk.Verdict, error) {
	name, head := c.sample.Name(), c.bytesAt(0, sdk.ProbeBytes)
	if c.descriptor.Probe != nil {
		return c.descriptor.Probe(name, head), nil
	}
	plugin, ok := c.decoder.(interface {
		Probe(ctx context.Context, name, head []byte) (sdk.Verdict, error)
	})
	if !ok || !slices.Contains(c.descriptor.Capabilities, wire.ProbeCapability) {
		return sdk.Unsure, nil
	}
	return plugin.Probe(ctx, []byte(name), head)
}

// bytesAt returns up to n bytes of the sample.
func (c *checker) bytesAt(offset int64, n int) []byte {
	data := make([]byte, n)
	n, _ = c.sample.ReadAt(data, offset) // A sample that cannot be read fails the plain read.
	return data[:n]
}
