package record

import (
	"hash/maphash"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

// A Column is a field that is known only at run time, such as a signal of a CAN database.
type Column struct {
	Name string
	Type Type
	// These are the field's [column.Annotation].
	Unit, Description string
	Constants         []column.Constant
}

// A Type is that of a [Column]. It never changes, and may be shared.
type Type struct {
	class    class
	arrow    arrow.DataType // of a scalar
	nullable bool
	length   int      // of an array
	fields   []Column // of a struct; the one of a list or an array is its item
	// hash is equal for types that are declared alike, annotations aside.
	hash uint64
}

// A class is the types that one setter takes.
type class uint8

const (
	noClass class = iota
	boolClass
	signedClass
	unsignedClass
	floatClass
	textClass
	bytesClass
	listClass
	arrayClass
	structClass
)

// The types of single values.
var (
	Bool    = scalar(boolClass, arrow.FixedWidthTypes.Boolean)
	Int8    = scalar(signedClass, arrow.PrimitiveTypes.Int8)
	Int16   = scalar(signedClass, arrow.PrimitiveTypes.Int16)
	Int32   = scalar(signedClass, arrow.PrimitiveTypes.Int32)
	Int64   = scalar(signedClass, arrow.PrimitiveTypes.Int64)
	Uint8   = scalar(unsignedClass, arrow.PrimitiveTypes.Uint8)
	Uint16  = scalar(unsignedClass, arrow.PrimitiveTypes.Uint16)
	Uint32  = scalar(unsignedClass, arrow.PrimitiveTypes.Uint32)
	Uint64  = scalar(unsignedClass, arrow.PrimitiveTypes.Uint64)
	Float32 = scalar(floatClass, arrow.PrimitiveTypes.Float32)
	Float64 = scalar(floatClass, arrow.PrimitiveTypes.Float64)
	Text    = scalar(textClass, arrow.BinaryTypes.String)
	Bytes   = scalar(bytesClass, arrow.BinaryTypes.Binary)
	// Timestamp, since 1970 in UTC, and Duration are set as integers of nanoseconds.
	Timestamp = scalar(signedClass, arrow.FixedWidthTypes.Timestamp_ns)
	Duration  = scalar(signedClass, arrow.FixedWidthTypes.Duration_ns)
)

var hashSeed = maphash.MakeSeed()

func scalar(c class, t arrow.DataType) Type {
	return Type{class: c, arrow: t, hash: maphash.String(hashSeed, t.Name())}
}

// ListOf returns the type of any number of items.
func ListOf(item Type) Type { return nested(listClass, 0, []Column{{Type: item}}) }

// ArrayOf returns the type of exactly n items, a fixed-size list.
func ArrayOf(n int, item Type) Type { return nested(arrayClass, n, []Column{{Type: item}}) }

// StructOf returns the type that has these fields.
func StructOf(fields ...Column) Type { return nested(structClass, 0, slices.Clone(fields)) }

// Nullable returns t for a value that is null in the rows that do not set it. Any other
// value must be set in every row.
func Nullable(t Type) Type {
	t.nullable = true
	return t
}

func nested(c class, length int, fields []Column) Type {
	return Type{class: c, length: length, fields: fields, hash: hashOf(c, length, fields)}
}

func hashOf(c class, length int, fields []Column) uint64 {
	type part struct {
		before, name, dataType uint64
		nullable               bool
	}
	hash := maphash.Comparable(hashSeed, [2]int{int(c), length})
	for i := range fields {
		f := &fields[i]
		hash = maphash.Comparable(hashSeed, part{hash, maphash.String(hashSeed, f.Name), f.Type.hash, f.Type.nullable})
	}
	return hash
}

// A ColumnTopic takes rows value by value.
type ColumnTopic struct {
	*topic
	hash uint64
	// root is nil unless a read is for this topic.
	root *slot
	row  rowBuffer
}

// Columns returns the topic of that name, and declares it with these columns if it is
// new. That may happen anywhere in the file. Keeping the result saves a look-up and a
// comparison per record.
//
// A column without a type or a name, or with the name of another, makes the topic
// unsupported-encoding. Declaring it again with other names or types makes it
// ambiguous-topic. Either way the file's other topics can be read.
func (l *Log) Columns(name string, columns ...Column) *ColumnTopic {
	t, hash := l.topic(name), hashOf(structClass, 0, columns)
	if c, ok := t.handle.(*ColumnTopic); ok && c.hash == hash {
		return c
	}
	c := &ColumnTopic{topic: t, hash: hash}
	if !t.claim(c) || !l.Listing() && t.reading == nil {
		return c
	}
	rows, err := newColumnsType(StructOf(columns...), l.Limits())
	switch {
	case l.Listing():
		(&PayloadTopic{t}).SetCodec(rows, err)
	case err == nil:
		c.root, c.row.limit = rows.slots(t.reading.req.Fields), rowLimit(l.Limits())
	}
	return c
}

// Add appends a row with its log time in nanoseconds. It calls fill, before it returns,
// only if a read wants the row. So fill only sets values: the loop reads the log, checks
// the record and keeps its state before it calls Add.
//
// A value that its column does not take, or one that is missing and not [Nullable], ends
// the read with plugin-protocol, which names the row and the column.
func (c *ColumnTopic) Add(time int64, fill func(row Value)) {
	if !c.add(time) {
		return
	}
	if c.root == nil {
		c.row.begin(c.hash, 0)
		c.row.fail(fault.PluginProtocol, changedColumns)
	} else {
		c.row.begin(c.hash, c.root.size)
		fill(Value{&c.row, c.root, rowHeaderSize})
	}
	c.reading.addPayload(time, c.row.payload())
}

const changedColumns = "the decoder declares other columns than when it listed the file; it must keep no state between passes"
