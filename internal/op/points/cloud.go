package points

import (
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op/cell"
)

// A cloud reads messages whose points are records in a blob.
type cloud struct {
	want    []Field
	dialect dialect
	// A Foxglove cloud has no widths, and is one row of as many points as its data holds.
	fieldLists, blobs, steps, heights, widths, rowSteps, bigEndians arrow.Array

	// The rest is the message that was measured last.
	layout
	data                         []byte
	height, width, step, rowStep int64
	bigEndian                    bool
}

func openROSCloud(m arrow.RecordBatch, fields []Field) reader {
	return &cloud{
		want: fields, dialect: dialect{"datatype", rosTypes},
		fieldLists: cell.Column(m, "fields"), blobs: cell.Column(m, "data"), steps: cell.Column(m, "point_step"),
		heights: cell.Column(m, "height"), widths: cell.Column(m, "width"), rowSteps: cell.Column(m, "row_step"), bigEndians: cell.Column(m, "is_bigendian"),
	}
}

func openFoxgloveCloud(m arrow.RecordBatch, fields []Field) reader {
	return &cloud{
		want: fields, dialect: dialect{"type", foxgloveTypes},
		fieldLists: cell.Column(m, "fields"), blobs: cell.Column(m, "data"), steps: cell.Column(m, "point_stride"),
	}
}

func (c *cloud) readLayout(row int) *fault.Error {
	c.bigEndian = cell.Bool(c.bigEndians, row)
	return c.read(c.fieldLists, row, c.dialect, c.bigEndian)
}

func (c *cloud) measure(row int) (int, *fault.Error) {
	c.data, c.step = cell.Bytes(c.blobs, row), cell.Size(c.steps, row)
	if c.widths != nil {
		c.height, c.width, c.rowStep = cell.Size(c.heights, row), cell.Size(c.widths, row), cell.Size(c.rowSteps, row)
	} else {
		// Rounding up makes a last point that is cut short count as damage.
		step := max(1, c.step)
		c.height, c.width, c.rowStep = 1, (int64(len(c.data))+step-1)/step, 0
	}
	if c.height == 0 || c.width == 0 {
		return 0, nil
	}
	if err := c.checkSize(); err != nil {
		return 0, err
	}
	if err := c.readLayout(row); err != nil {
		return 0, err
	}
	if !c.has(c.want) {
		return 0, fault.New(fault.PartitionSchemaMismatch, "the cloud has the fields %s, but the columns are %s, from the topic's first cloud; "+
			"copy the clouds of one kind to a file (--rows FROM:TO -o part.parquet), and read the points of that", describe(c.fields), describe(c.want))
	}
	for _, f := range c.fields {
		if end := c.offsets[f.Name].offset + f.size(); end > c.step {
			return 0, fault.New(fault.CorruptFile, "the cloud's field %.40q ends at byte %d of a point that has %d", f.Name, end, c.step)
		}
	}
	return int(c.height * c.width), nil
}

// checkSize holds what the message claims against the data that it has. It divides, since
// the product of two claims could overflow.
func (c *cloud) checkSize() *fault.Error {
	size := int64(len(c.data))
	if c.step == 0 {
		return fault.New(fault.CorruptFile, "the cloud gives its points a size of 0 bytes")
	}
	if c.width > size/c.step/c.height {
		return fault.New(fault.CorruptFile, "the cloud's data has %d bytes, too few for %d × %d points of %d bytes", size, c.height, c.width, c.step)
	}
	rowSize := c.width * c.step
	// Writers often leave row_step at 0 or give it the size of all rows. That does no harm
	// if the data has no room for padding.
	if c.height == 1 || size == c.height*rowSize && (c.rowStep < rowSize || c.rowStep == size) {
		c.rowStep = rowSize
	}
	if c.rowStep < rowSize || (c.height-1)*c.rowStep+rowSize > size {
		return fault.New(fault.CorruptFile, "the cloud's data has %d bytes, which are not %d rows of %d bytes that start %d apart", size, c.height, rowSize, c.rowStep)
	}
	return nil
}

// blockBytes of points stay in the processor's first cache while each field is taken from them.
const blockBytes = 16 << 10

func (c *cloud) appendTo(columns []*column.Builder) {
	height, width, step := int(c.height), int(c.width), int(c.step)
	if c.rowStep == c.width*c.step {
		height, width = 1, height*width
	}
	type target struct {
		out                 []byte
		offset, size, width int
	}
	targets := make([]target, 0, 16)
	for i, f := range c.want {
		values := columns[i]
		if f.Count > 1 {
			values.Advance(height * width)
			values = values.Child(0)
		}
		targets = append(targets, target{values.Extend(height * width * int(max(1, f.Count))), int(c.offsets[f.Name].offset), int(f.size()), f.width()})
	}
	block := max(1, blockBytes/step)
	for row := range height {
		for first := 0; first < width; first += block {
			points, from, n := c.data[row*int(c.rowStep)+first*step:], row*width+first, min(block, width-first)
			for _, t := range targets {
				out := t.out[from*t.size : (from+n)*t.size]
				if gather(out, points[t.offset:], t.size, step); c.bigEndian {
					swapBytes(out, t.width)
				}
			}
		}
	}
}

// gather fills out with values of that size, which lie step apart in src.
func gather(out, src []byte, size, step int) {
	switch size {
	case 1:
		gatherAs(out, src, step)
	case 2:
		gatherAs(arrow.GetData[uint16](out), src, step)
	case 4:
		gatherAs(arrow.GetData[uint32](out), src, step)
	case 8:
		gatherAs(arrow.GetData[uint64](out), src, step)
	default:
		for i := range len(out) / size {
			copy(out[i*size:], src[i*step:i*step+size])
		}
	}
}

func gatherAs[T uint8 | uint16 | uint32 | uint64](out []T, src []byte, step int) {
	// Indexing the last value's last byte checks the bounds of all.
	_ = src[(len(out)-1)*step+int(unsafe.Sizeof(out[0]))-1]
	first := unsafe.Pointer(&src[0])
	at := 0
	for ; len(out) >= 4; out, at = out[4:], at+4*step {
		p := unsafe.Add(first, at)
		out[0], out[1], out[2], out[3] = *(*T)(p), *(*T)(unsafe.Add(p, step)), *(*T)(unsafe.Add(p, 2*step)), *(*T)(unsafe.Add(p, 3*step))
	}
	for i := range out {
		out[i] = *(*T)(unsafe.Add(first, at+i*step))
	}
}

func swapBytes(values []byte, width int) {
	for value := range slices.Chunk(values, width) {
		slices.Reverse(value)
	}
}
