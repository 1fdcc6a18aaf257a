// Package images is the operator of --image. It gives each camera message as a picture file
// or as pixels; see docs/frames.md.
package images

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/cell"
)

// The flag, and its values.
const (
	Flag     = "image"
	AsFile   = "file"
	AsPixels = "pixels"
)

// Kind describes the operator.
var Kind = op.Kind{
	Name: Flag,
	Flags: []op.Flag{{
		Name: Flag, Placeholder: "form", Help: "give each camera image as a file (data, extension) or as pixels (data, height, width, channels, type)",
		Parse: func(text string) (any, error) { return text, checkForm(text) },
	}},
	New: func() op.Operator { return new(Images) },
	FromFlags: func(v op.Values) ([]op.Operator, error) {
		if form := op.Last[string](v, Flag); form != nil {
			return []op.Operator{Images{As: *form}}, nil
		}
		return nil, nil
	},
}

func checkForm(form string) error {
	if form != AsFile && form != AsPixels {
		return errors.New("it must be file or pixels")
	}
	return nil
}

// Images is the operator. Bind fills in all but As.
type Images struct {
	As string `json:"as"`
	// Reads names the fields of the message that are used.
	Reads []string `json:"reads,omitempty"`
	// Keep names the columns that pass, if the input has them.
	Keep []string `json:"keep,omitempty"`
}

// Name implements [op.Operator].
func (Images) Name() string { return Flag }

// Check implements [op.Operator].
func (m Images) Check() error { return checkForm(m.As) }

// Traits implements [op.Operator].
func (Images) Traits() op.Traits { return op.Traits{Stateless: true, ReplacesColumns: true} }

// Needs implements [op.Operator].
func (m Images) Needs() (needs op.Needs) {
	for _, name := range m.Reads {
		needs.Fields = append(needs.Fields, fieldpath.Path{name})
	}
	return needs
}

// Bind implements [op.Binder].
func (m Images) Bind(_ context.Context, s op.Sources) (_ op.Operator, err error) {
	m.Keep = nil
	for _, f := range s.Schema().Fields()[2:] {
		if !s.IsStored(f.Name) {
			m.Keep = append(m.Keep, f.Name)
		}
	}
	m.Reads, err = imageFields(s.Schema())
	return m, err
}

// imageFields knows an image by its fields alone, so that a team's own type is one too.
func imageFields(schema *arrow.Schema) ([]string, error) {
	typeOf := func(name string) arrow.DataType { return cell.TypeOf(schema, name) }
	switch {
	case !cell.IsBytes(typeOf("data")):
	case typeOf("encoding").ID() == arrow.STRING && cell.IsNumber(typeOf("height")) && cell.IsNumber(typeOf("width")):
		return slices.DeleteFunc([]string{"height", "width", "encoding", "is_bigendian", "step", "data"}, func(name string) bool { return !schema.HasField(name) }), nil
	case typeOf("format").ID() == arrow.STRING:
		return []string{"format", "data"}, nil
	}
	return nil, fault.New(fault.InvalidRequest, "the topic holds no images, which have the fields data and format, or data, encoding, height and width; choose a camera's topic with --topic")
}

// Schema implements [op.Operator].
func (m Images) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) {
	if _, err := imageFields(in); err != nil {
		return nil, err
	}
	fields := []arrow.Field{in.Field(0), in.Field(1)}
	add := func(t arrow.DataType, names ...string) {
		for _, name := range names {
			fields = append(fields, arrow.Field{Name: name, Type: t, Nullable: true})
		}
	}
	if add(arrow.BinaryTypes.Binary, "data"); m.As == AsFile {
		add(arrow.BinaryTypes.String, "extension")
	} else {
		add(arrow.PrimitiveTypes.Int32, "height", "width", "channels")
		add(arrow.BinaryTypes.String, "type")
	}
	for _, i := range m.kept(in) {
		kept := in.Field(i)
		if slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == kept.Name }) {
			return nil, fault.New(fault.InvalidRequest, "--image gives a column %.40q, and so does the read; give the join or the folder key another name", kept.Name)
		}
		fields = append(fields, kept)
	}
	return arrow.NewSchema(fields, nil), nil
}

func (m Images) kept(in *arrow.Schema) (columns []int) {
	for i, f := range in.Fields() {
		if i >= 2 && slices.Contains(m.Keep, f.Name) {
			columns = append(columns, i)
		}
	}
	return columns
}

// Start implements [op.Operator].
func (m Images) Start(ctx context.Context, env op.Env, in op.Stream) op.Stream {
	return newConverter(ctx, m, env, in)
}
