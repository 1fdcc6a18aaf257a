package points

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/cell"
)

// Bind implements [op.Binder].
func (p Points) Bind(ctx context.Context, s op.Sources) (_ op.Operator, err error) {
	schema := s.Schema()
	i := slices.IndexFunc(shapes, func(s shape) bool { return s.fits(schema) })
	if i < 0 {
		return nil, errNoPoints()
	}
	shape := shapes[i]
	p.Shape, p.Reads, p.Keep = shape.name, shape.paths(schema), nil
	for _, f := range schema.Fields()[2:] {
		if !s.IsStored(f.Name) {
			p.Keep = append(p.Keep, f.Name)
		}
	}
	switch {
	case shape.isCloud:
		if p.Fields, err = firstFields(ctx, s, shape); err != nil {
			return nil, err
		}
	case cell.TypeOf(schema, "ranges").(arrow.ListLikeType).Elem().ID() == arrow.FLOAT32:
		p.Fields = scanFields("float32")
	default:
		p.Fields = scanFields("float64")
	}
	if p.Frame != nil {
		var reads []fieldpath.Path
		p.Frame, reads, err = p.Frame.bind(s, p.Fields)
		p.Reads = append(p.Reads, reads...)
	}
	return p, err
}

// firstFields returns the fields of the topic's first cloud that has any, or else x, y and z. Drivers
// publish empty clouds while they start, and the read itself reports one that is damaged.
func firstFields(ctx context.Context, s op.Sources, shape shape) ([]Field, error) {
	var c *cloud
	first, err := s.FirstRow(ctx, []fieldpath.Path{{"fields"}}, func(rows arrow.RecordBatch, i int) bool {
		c = shape.open(rows, nil).(*cloud)
		return c.readLayout(i) == nil && len(c.fields) > 0
	})
	if first == nil {
		return []Field{{Name: "x", Type: "float32"}, {Name: "y", Type: "float32"}, {Name: "z", Type: "float32"}}, err
	}
	defer first.Release()
	for i, f := range c.fields {
		c.fields[i].Name = strings.Clone(f.Name)
	}
	return c.fields, nil
}
