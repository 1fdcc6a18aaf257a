package registry

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/slash"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/sdk"
)

// A Description is what a file holds. It is shared, and must not be changed.
type Description struct {
	// Table is set if the file has one topic, which any name selects.
	Table bool
	// OptionalSlash is set if a topic can be named with or without a leading slash.
	OptionalSlash bool
	// Topics have their schemas in column.Plain types.
	Topics []sdk.Topic
	// Warnings concern the whole file. They have not been checked against a damage policy.
	Warnings []*fault.Error

	// indexed is set if an index was kept with it.
	indexed bool
	// siblings is set, and nothing else, in the cache's entry for their names.
	siblings []string
}

// Describe lists a file's topics. Options have lower-case keys. A remote file that was
// listed or opened within the last minute is taken to be as it was then.
func (r *Registry) Describe(ctx context.Context, uri, format string, options map[string]string) (*Description, error) {
	return r.describeFor(ctx, planning, uri, format, options)
}

// DescribeSpans is [Registry.Describe] for showing the topics' times. A decoder that declares
// [sdk.CanFindSpans] may read more to make them exact, though little of a remote file.
//
// Deprecated: Only for unspool's own packages. catalog.Catalog.Topics gives the times.
func (r *Registry) DescribeSpans(ctx context.Context, uri, format string, options map[string]string) (*Description, error) {
	return r.describeFor(ctx, showingSpans, uri, format, options)
}

// A purpose is what a file is described for.
type purpose int

const (
	planning purpose = iota
	showingSpans
	showingChannels
)

// spanReads returns the value for [sdk.Config].
func (p purpose) spanReads(f *openFile) int {
	const maxRequests = 32
	if p != showingSpans || !slices.Contains(f.descriptor.Capabilities, sdk.CanFindSpans) {
		return 0
	}
	if _, path, _ := f.object.OnDisk(); path == "" {
		return maxRequests
	}
	return 1 << 30
}

func (r *Registry) describeFor(ctx context.Context, use purpose, uri, format string, options map[string]string) (*Description, error) {
	if s := r.stretches[uri]; s != nil {
		return s.Description, nil
	}
	decoder, err := r.Decoder(ctx, format)
	if err != nil {
		return nil, err
	}
	prepared, release, err := r.prepareOptions(ctx, decoder.Descriptor(), options)
	if err != nil {
		return nil, err
	}
	defer release()
	file, err := r.store.Identify(ctx, uri)
	if err != nil {
		return nil, err
	}
	file = r.withSideFiles(ctx, file, uri, decoder.Descriptor(), prepared)
	if d := r.cachedDescription(r.withKnownSiblings(ctx, r.descriptionKey(file, decoder.Descriptor(), prepared, use), uri)); d != nil {
		d.noteEncodings(ctx, true)
		return d, nil
	}
	f, err := r.openBy(ctx, r.store.Peek, use, uri, format, options)
	if err != nil {
		return nil, err
	}
	_ = f.Close() // It was only read.
	return f.description, nil
}

// Topic returns the topic of that name, or the only one for an empty name. It fails
// if the topic cannot be read.
func (d *Description) Topic(name string) (sdk.Topic, error) {
	i := slices.IndexFunc(d.Topics, func(t sdk.Topic) bool { return t.Name == name })
	if i < 0 && d.OptionalSlash {
		other := slash.Toggle(name)
		i = slices.IndexFunc(d.Topics, func(t sdk.Topic) bool { return t.Name == other })
	}
	if len(d.Topics) == 1 && (name == "" || d.Table) {
		i = 0
	}
	if i >= 0 {
		return d.Topics[i], d.Topics[i].Err
	}
	return sdk.Topic{}, suggest.NoTopic(name, each.Map(d.Topics, func(t sdk.Topic) string { return t.Name }))
}

func (r *Registry) describe(ctx context.Context, f *openFile) (*Description, error) {
	var topics []sdk.Topic
	err := guard.Call(func() (err error) {
		topics, err = f.file.Topics(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	d := &Description{Table: f.descriptor.Table, OptionalSlash: f.descriptor.OptionalSlash, Topics: slices.Clone(topics), Warnings: f.warningsSoFar()}
	if d.Table && len(topics) != 1 && (!f.growing || len(topics) > 1) {
		return nil, f.protocolFault("lists %d topics for a table", len(topics))
	}
	if err := r.resolveEncodings(ctx, f, d.Topics); err != nil {
		return nil, err
	}
	names := make(map[string]bool, len(topics))
	for i := range d.Topics {
		t := &d.Topics[i]
		if names[t.Name] {
			return nil, f.protocolFault("lists the topic %q twice", t.Name)
		}
		if names[t.Name] = true; t.Err == nil && t.Schema == nil {
			return nil, f.protocolFault("lists the topic %q without a schema", t.Name)
		}
		if t.Err == nil {
			t.Schema, t.Err = r.sharedPlainSchema(t.Schema)
		}
		if t.Err != nil {
			t.Err = fault.From(t.Err, fault.UnsupportedEncoding)
		}
	}
	return d, nil
}

// plainSchema checks a schema against the limits, and returns it in plain types.
func (r *Registry) plainSchema(schema *arrow.Schema) (*arrow.Schema, error) {
	limits, row := r.config.Limits, arrow.StructOf(schema.Fields()...)
	if depth, columns := measure(row); depth-1 > limits.Nesting {
		return nil, fault.New(fault.LimitExceeded, "the topic's fields nest %d deep, and the limit is %d; --max-nesting raises it", depth-1, limits.Nesting)
	} else if columns > limits.Columns {
		return nil, fault.New(fault.LimitExceeded, "the topic has %d fields, and the limit is %d; --max-columns raises it", columns, limits.Columns)
	}
	plain, err := column.Plain(row)
	if err != nil {
		return nil, fault.New(fault.UnsupportedEncoding, "the topic's schema cannot be used: %w", err)
	}
	fields := plain.(*arrow.StructType).Fields()
	for i := range fields {
		fields[i].Metadata = schema.Field(i).Metadata
	}
	return arrow.NewSchema(fields, new(schema.Metadata())), nil
}

// measure returns how many nested types lie within one another, and the named fields.
func measure(t arrow.DataType) (depth, columns int) {
	nested, ok := t.(arrow.NestedType)
	if !ok {
		return 0, 0
	}
	if t.ID() == arrow.STRUCT {
		columns = nested.NumFields()
	}
	for _, f := range nested.Fields() {
		childDepth, childColumns := measure(f.Type)
		depth, columns = max(depth, childDepth), columns+childColumns
	}
	return depth + 1, columns
}
