package catalog

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// FileExtras are the metadata and attachments of one file. [registry.Registry.OpenAttachment]
// takes its URI.
type FileExtras struct {
	File File
	sdk.Extras
}

// Extras lists the metadata and attachments of each file. A recording's manifest, such as the
// metadata.yaml of a ROS 2 bag, counts as metadata of its first file, with dotted keys.
func (c *Catalog) Extras(ctx context.Context) ([]FileExtras, error) {
	type listing struct {
		*file
		first bool
		sdk.Extras
		err error
	}
	listings, seen := make([]*listing, len(c.files)), map[string]bool{}
	for i, f := range c.files {
		listings[i], seen[f.Recording] = &listing{file: f, first: !seen[f.Recording]}, true
	}
	forEach(c.config.parallel(), listings, func(l *listing) {
		if l.Extras, l.err = c.registry.Extras(ctx, l.URI, l.format, l.options); l.err == nil && l.first {
			l.err = c.addManifest(ctx, l.file, &l.Extras)
		}
	})
	all := make([]FileExtras, len(listings))
	for i, l := range listings {
		if l.err != nil {
			return nil, l.fault(l.err)
		}
		if err := c.report(l.file, l.Warnings); err != nil {
			return nil, err
		}
		all[i] = FileExtras{l.File, l.Extras}
	}
	return all, nil
}

// report names the file in each of its warnings, and holds them against the damage policy.
func (c *Catalog) report(f *file, warnings []*fault.Error) error {
	for i, warning := range warnings {
		if err := c.config.OnDamage.Escalate(warning); err != nil {
			return f.fault(err)
		}
		warnings[i] = warning.InFile(f.Name)
		c.config.OnWarning(warnings[i])
	}
	return nil
}

// addManifest adds the manifest beside a file, if that lists the file.
func (c *Catalog) addManifest(ctx context.Context, f *file, extras *sdk.Extras) error {
	layout := f.decoder.Layout
	// A file that was named itself stands alone, and its folder may not be open to us.
	if layout.Manifest == "" || !f.Listed {
		return nil
	}
	folder := f.URI[:strings.LastIndexAny(f.URI, `/\`)+1]
	data, err := c.registry.Manifest(ctx, folder+layout.Manifest)
	if errors.Is(err, fault.SourceNotFound) || err != nil && f.Recording == f.Name {
		return nil
	} else if err != nil {
		return err
	}
	var root yaml.Node
	// The listing has warned of a manifest that is broken.
	names, _ := parseManifest(data, layout.ManifestKeys)
	isOwn := func(name string) bool { return name != "" && strings.HasPrefix(f.URI[len(folder):], name) }
	if slices.ContainsFunc(names, isOwn) && yaml.Unmarshal(data, &root) == nil {
		node, values := root.Content[0], map[string]string{}
		if len(node.Content) == 2 && node.Content[1].Kind == yaml.MappingNode {
			node = node.Content[1] // Every key would start with the only one at the top.
		}
		flatten(values, "", node)
		extras.Metadata = append(extras.Metadata, sdk.Metadata{Name: layout.Manifest, Values: values})
	}
	return nil
}

// flatten adds the scalars beneath a node. It follows no alias, since those can multiply without end.
func flatten(values map[string]string, path string, node *yaml.Node) {
	const maxPathBytes = 1024
	if len(path) > maxPathBytes {
		return
	}
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			flatten(values, path+"."+pair[0].Value, pair[1])
		}
	case yaml.SequenceNode:
		for i, element := range node.Content {
			flatten(values, path+"."+strconv.Itoa(i), element)
		}
	case yaml.AliasNode:
		values[strings.TrimPrefix(path, ".")] = node.Alias.Value
	default:
		values[strings.TrimPrefix(path, ".")] = node.Value
	}
}
