package arrow

import (
	"errors"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// A node is a stored field.
type node struct {
	name string
	// dataType is the field's own. It may be an extension of storage.
	dataType, storage arrow.DataType
	children          []*node
	// dictionary is the id of a dictionary-encoded field's values.
	dictionary int64
}

func (f *file) readSchema(stored table) (err error) {
	defer panicAsDamage(&err)
	// Writers may share strings, so the bytes of a valid schema can be visited more than once.
	c := schemaChecker{file: f, budget: 16 * len(stored.Bytes)}
	c.metadata(stored, schemaMetadata)
	if err := c.fields(stored.tables(schemaFields), 0); err != nil {
		return err
	}
	message := ipc.NewMessage(memory.NewBufferBytes(schemaMessage(stored)), memory.NewBufferBytes(nil))
	reader, err := ipc.NewReaderFromMessageReader(&oneMessage{message}, ipc.WithEnsureNativeEndian(false))
	if err != nil {
		return err
	}
	defer reader.Release()
	if !reader.Schema().IsNativeEndian() {
		return fault.New(fault.UnsupportedEncoding, "its numbers are big-endian; read it with pyarrow and write it again")
	}
	for i, t := range stored.tables(schemaFields) {
		field := reader.Schema().Field(i)
		f.stored = append(f.stored, f.newNode(field.Name, field.Type, t))
	}
	return f.findColumns(reader.Schema())
}

func (f *file) newNode(name string, t arrow.DataType, stored table) *node {
	n := &node{name: name, dataType: t, storage: t}
	if extension, ok := t.(arrow.ExtensionType); ok {
		n.storage = extension.StorageType()
	}
	switch t := n.storage.(type) {
	case *arrow.DictionaryType:
		n.dictionary = stored.child(fieldDictionary).int64(encodingID)
		f.dictionaries[n.dictionary] = f.newNode(name, t.ValueType, stored)
	case arrow.NestedType:
		children := stored.tables(fieldChildren)
		for i, child := range t.Fields() {
			n.children = append(n.children, f.newNode(child.Name, child.Type, children[i]))
		}
	}
	return n
}

// findColumns leaves out those that no read can return.
func (f *file) findColumns(stored *arrow.Schema) (err error) {
	var fields []arrow.Field
	for _, field := range stored.Fields() {
		if n := len(stored.FieldIndices(field.Name)); n > 1 {
			return fault.New(fault.UnsupportedEncoding, "%d columns are named %q; give each a name of its own", n, field.Name)
		}
		if field.Type, err = column.Plain(field.Type); err != nil {
			f.warnings = append(f.warnings, fault.New(fault.UnreadFields, "the column %q is left out: %v", field.Name, err))
			continue
		}
		field.Nullable = true
		field.Metadata = keepKeys(field.Metadata, func(key string) bool { return !strings.HasPrefix(key, "ARROW:") && key != sdk.AlsoFitsKey })
		fields = append(fields, field)
	}
	f.schema = arrow.NewSchema(fields, new(keepKeys(stored.Metadata(), func(key string) bool { return key == sdk.TopicKey })))
	return nil
}

func keepKeys(metadata arrow.Metadata, keep func(key string) bool) arrow.Metadata {
	var keys, values []string
	for i, key := range metadata.Keys() {
		if keep(key) {
			keys, values = append(keys, key), append(values, metadata.Values()[i])
		}
	}
	return arrow.NewMetadata(keys, values)
}

// A schemaChecker visits all that Arrow's reader will, which allocates for any count and
// follows any cycle.
type schemaChecker struct {
	*file
	// budget is the bytes that may still be visited.
	budget, columns int
}

func (c *schemaChecker) fields(fields []table, depth int) error {
	if depth > 2*c.limits.Nesting { // A map takes two levels.
		return fault.New(fault.LimitExceeded, "its fields nest more than %d deep; raise --max-nesting", c.limits.Nesting)
	}
	for _, field := range fields {
		if c.columns++; c.columns > 2*c.limits.Columns { // The items of a list are a field here.
			return fault.New(fault.LimitExceeded, "it has more than %d fields; raise --max-columns", c.limits.Columns)
		}
		c.budget -= 4 + len(field.vector(fieldName, 1))
		switch field.byte(fieldTypeTag) {
		case intTag:
			if field.child(fieldType).int32(intBits) == 128 {
				return fault.New(fault.UnsupportedEncoding, "the field %q has 128-bit integers, which only Polars reads; cast it there to Int64 or Decimal",
					field.vector(fieldName, 1))
			}
		case timestampTag:
			c.budget -= len(field.child(fieldType).vector(typeDetail, 1))
		case unionTag:
			c.budget -= len(field.child(fieldType).vector(typeDetail, 4))
		}
		if c.metadata(field, fieldMetadata); c.budget < 0 {
			break
		}
		if err := c.fields(field.tables(fieldChildren), depth+1); err != nil {
			return err
		}
	}
	if c.budget < 0 {
		return errors.New("the fields of its schema refer to each other")
	}
	return nil
}

func (c *schemaChecker) metadata(owner table, slot int) {
	for _, pair := range owner.tables(slot) {
		c.budget -= 4 + len(pair.vector(pairKey, 1)) + len(pair.vector(pairValue, 1))
	}
}

// oneMessage is an [ipc.MessageReader] that leaves its memory to the collector.
type oneMessage struct{ message *ipc.Message }

func (r *oneMessage) Message() (*ipc.Message, error) {
	message := r.message
	if r.message = nil; message == nil {
		return nil, io.EOF
	}
	return message, nil
}

func (*oneMessage) Retain()  {}
func (*oneMessage) Release() {}
