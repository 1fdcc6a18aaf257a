package images

import (
	"context"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/camera"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/cell"
)

const (
	// maxAtOnce bounds the images that are converted side by side, and so their memory.
	maxAtOnce = 8
	// maxBatchBytes leaves room for one more image under Arrow's 32-bit offsets.
	maxBatchBytes = 256 << 20
)

// A converter is the operator's output. Pixels are much larger than JPEG, so one batch of
// messages may give several.
type converter struct {
	Images
	ctx   context.Context
	env   op.Env
	in    op.Stream
	kept  []int
	isRaw bool
	out   *column.Table

	messages op.Batch
	// ahead has the conversions of the messages from next on. They go on while a batch is written.
	next  int
	ahead []chan result
	// err waits for the rows before it to leave.
	err error
}

// A result has only Data and extension if it is a file.
type result struct {
	camera.Pixels
	extension string
	err       *fault.Error
	// absent marks a row without a message, as --every gives beyond its tolerance.
	absent bool
}

func newConverter(ctx context.Context, m Images, env op.Env, in op.Stream) *converter {
	return &converter{Images: m, ctx: ctx, env: env, in: in, kept: m.kept(env.In), isRaw: slices.Contains(m.Reads, "encoding"), out: column.NewTable(env.Schema)}
}

func (c *converter) Next() (op.Batch, error) {
	for c.err == nil {
		if c.messages.Rows == nil {
			if c.messages, c.err = c.in.Next(); c.messages.Rows == nil {
				break
			}
			c.next = 0
		}
		c.err = c.fill()
		out := c.messages
		if rest := out.Times()[c.next:]; len(rest) > 0 {
			earliest := slices.Min(rest)
			out.Watermark, out.RecordingWatermark = min(out.Watermark, earliest), min(out.RecordingWatermark, earliest)
		} else {
			c.releaseMessages()
		}
		if c.out.Root().Len() > 0 {
			out.Rows = c.out.Finish()
			return out, nil
		}
	}
	return op.Batch{}, c.err
}

// fill adds images until the batch is full.
func (c *converter) fill() error {
	rows := c.messages.Rows
	for size := 0; c.next < int(rows.NumRows()) && size < min(max(1, c.env.BatchBytes), maxBatchBytes); c.next++ {
		if err := c.ctx.Err(); err != nil {
			return err
		}
		c.convertAhead()
		r := <-c.ahead[0]
		if c.ahead = c.ahead[1:]; r.err == nil {
			c.add(r)
			size += len(r.Data)
			continue
		}
		failure := r.err.InFile(c.messages.File).AtRow(rows.Column(0).(*array.Uint64).Value(c.next))
		if failure.Kind != fault.CorruptFile {
			return failure
		}
		if err := c.env.Warn(failure); err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) convertAhead() {
	end := min(int(c.messages.Rows.NumRows()), c.next+min(2*runtime.GOMAXPROCS(0), maxAtOnce))
	for i := c.next + len(c.ahead); i < end; i++ {
		converted, image := make(chan result, 1), c.imageAt(i)
		if c.ahead = append(c.ahead, converted); c.isAbsent(i) {
			converted <- result{absent: true}
			continue
		}
		go func() {
			var r result
			if c.As == AsFile {
				r.Data, r.extension, r.err = image.File()
			} else {
				r.Pixels, r.err = image.Pixels()
			}
			converted <- r
		}()
	}
}

func (c *converter) isAbsent(i int) bool {
	return !slices.ContainsFunc(c.Reads, func(name string) bool {
		field := cell.Column(c.messages.Rows, name)
		return field != nil && field.IsValid(i)
	})
}

func (c *converter) imageAt(i int) camera.Image {
	field := func(name string) arrow.Array { return cell.Column(c.messages.Rows, name) }
	data := cell.Bytes(field("data"), i)
	if !c.isRaw {
		return camera.Compressed{Format: cell.Text(field("format"), i), Data: data}
	}
	order := field("is_bigendian") // ROS has it as a number.
	return camera.Raw{
		Encoding: cell.Text(field("encoding"), i), Data: data, BigEndian: cell.Bool(order, i) || cell.Number(order, i) != 0,
		Height: cell.Size(field("height"), i), Width: cell.Size(field("width"), i), Step: cell.Size(field("step"), i),
	}
}

func (c *converter) add(r result) {
	root := c.out.Root()
	pass := func(to, from int) { root.Child(to).AppendRange(c.messages.Rows.Column(from), c.next, c.next+1) }
	pass(0, 0)
	pass(1, 1)
	firstKept := c.env.Schema.NumFields() - len(c.kept)
	switch {
	case r.absent:
		for i := 2; i < firstKept; i++ {
			root.Child(i).AppendNull()
		}
	case c.As == AsFile:
		root.Child(2).AppendBytes(r.Data)
		root.Child(3).AppendBytes([]byte(r.extension))
	default:
		root.Child(2).AppendBytes(r.Data)
		for i, size := range [...]int{r.Height, r.Width, r.Channels} {
			column.Append(root.Child(3+i), int32(size))
		}
		root.Child(6).AppendBytes([]byte(r.Type.Name))
	}
	for i, from := range c.kept {
		pass(firstKept+i, from)
	}
	root.Advance(1)
}

func (c *converter) releaseMessages() {
	for _, converting := range c.ahead {
		<-converting
	}
	c.ahead = nil
	if c.messages.Rows != nil {
		c.messages.Rows.Release()
		c.messages.Rows = nil
	}
}

func (c *converter) Close() {
	c.releaseMessages()
	c.out.Root().Release()
}
