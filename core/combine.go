package core

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
)

// A combined is one field of a partition, and the way to make it from its files.
type combined struct {
	field arrow.Field
	// from locates the field in each contributor of the level above that has it.
	from []origin
	// children is used when there are several.
	children []combined
}

type origin struct{ contributor, child int }

// A contributor is one file's part in one struct, or in the top level.
type contributor struct {
	file             string
	supplied, stored []arrow.Field
}

// combineFiles returns a partition's top-level fields, in the output's order.
func combineFiles(files []*file) ([]combined, error) {
	contributors := make([]contributor, len(files))
	for i, f := range files {
		contributors[i] = contributor{f.name, f.fields, f.stored.Fields}
	}
	fields, err := combineFields(nil, contributors)
	slices.SortFunc(fields, func(a, b combined) int { return strings.Compare(a.field.Name, b.field.Name) })
	return fields, err
}

func combineFields(parent fieldpath.Path, contributors []contributor) ([]combined, error) {
	origins := map[string][]origin{}
	for i, c := range contributors {
		for j, f := range c.supplied {
			origins[f.Name] = append(origins[f.Name], origin{i, j})
		}
	}
	var fields []combined
	for _, c := range contributors {
		for _, stored := range c.stored {
			if from := origins[stored.Name]; from != nil {
				delete(origins, stored.Name)
				field, err := combineField(parent.Child(stored.Name), contributors, from)
				if err != nil {
					return nil, err
				}
				fields = append(fields, field)
			}
		}
	}
	return fields, nil
}

func combineField(path fieldpath.Path, above []contributor, from []origin) (combined, error) {
	c := combined{field: above[from[0].contributor].supplied[from[0].child], from: from}
	if len(from) == 1 {
		return c, nil
	}
	var contributors []contributor
	for _, o := range from {
		parent := above[o.contributor]
		stored := fieldpath.Lookup(parent.stored, path[len(path)-1:])[0].Type
		if stored.ID() != arrow.STRUCT {
			return c, fault.New(fault.FieldSplitInsideNonStruct,
				"%s is of type %s, and only a struct can take its parts from several files; let one scan task cover all of it",
				path, stored.Name()).InFile(parent.file).AtField(path)
		}
		contributors = append(contributors,
			contributor{parent.file, fieldpath.Children(parent.supplied[o.child].Type), fieldpath.Children(stored)})
	}
	var err error
	c.children, err = combineFields(path, contributors)
	c.field.Type = arrow.StructOf(fieldsOf(c.children)...)
	return c, err
}

func fieldsOf(all []combined) []arrow.Field {
	fields := make([]arrow.Field, len(all))
	for i, c := range all {
		fields[i] = c.field
	}
	return fields
}

// build makes the field's array. part returns a new reference to the array at an
// origin.
func (c *combined) build(part func(origin) arrow.Array) arrow.Array {
	if len(c.from) == 1 {
		return part(c.from[0])
	}
	parents := make([]*array.Struct, len(c.from))
	for i, o := range c.from {
		parents[i] = part(o).(*array.Struct)
		defer parents[i].Release()
	}
	children := make([]arrow.ArrayData, len(c.children))
	for i := range c.children {
		child := c.children[i].build(func(o origin) arrow.Array { return fieldWithParentNulls(parents[o.contributor], o.child) })
		defer child.Release()
		children[i] = child.Data()
	}
	rows := parents[0].Len()
	var validity *memory.Buffer
	var nulls int
	if !slices.ContainsFunc(parents, func(p *array.Struct) bool { return p.NullN() == 0 }) {
		validity, nulls = bitmapOf(0, rows, func(i int) bool {
			return slices.ContainsFunc(parents, func(p *array.Struct) bool { return p.IsValid(i) })
		})
	}
	data := array.NewData(c.field.Type, rows, []*memory.Buffer{validity}, children, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

func fieldWithParentNulls(parent *array.Struct, i int) arrow.Array {
	child := parent.Field(i)
	if parent.NullN() == 0 || child.DataType().ID() == arrow.NULL {
		child.Retain()
		return child
	}
	old := child.Data()
	validity, nulls := bitmapOf(old.Offset(), old.Len(), func(i int) bool { return parent.IsValid(i) && child.IsValid(i) })
	buffers := append([]*memory.Buffer{validity}, old.Buffers()[1:]...)
	data := array.NewData(old.DataType(), old.Len(), buffers, old.Children(), nulls, old.Offset())
	defer data.Release()
	return array.MakeFromData(data)
}

func bitmapOf(offset, length int, valid func(int) bool) (bitmap *memory.Buffer, nulls int) {
	bits := make([]byte, bitutil.BytesForBits(int64(offset+length)))
	for i := range length {
		if valid(i) {
			bitutil.SetBit(bits, offset+i)
		} else {
			nulls++
		}
	}
	return memory.NewBufferBytes(bits), nulls
}

// assemble consumes one chunk per file, all of the same rows, and returns the
// partition's chunk.
func assemble(fields []combined, parts []chunk) chunk {
	whole := append(make(chunk, 0, firstValueColumn+len(fields)), parts[0][:firstValueColumn]...)
	for _, marked := range whole {
		marked.Retain()
	}
	for i := range fields {
		whole = append(whole, fields[i].build(func(o origin) arrow.Array {
			values := parts[o.contributor].values()[o.child]
			values.Retain()
			return values
		}))
	}
	for _, part := range parts {
		part.release()
	}
	return whole
}
