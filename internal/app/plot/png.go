package plot

import (
	"image"
	"image/draw"
	"image/png"
	"io"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

// WritePNG draws the figure in pixels.
func (f *Figure) WritePNG(w io.Writer) error {
	l, err := f.layOut()
	if err != nil {
		return err
	}
	c := &pngCanvas{image: image.NewRGBA(image.Rect(0, 0, pictureWidth*pixelRatio, int(l.height)*pixelRatio)), font: l.font}
	draw.Draw(c.image, c.image.Rect, image.White, image.Point{}, draw.Src)
	l.draw(c)
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, c.image)
}

type pngCanvas struct {
	image  *image.RGBA
	font   *typeface
	shapes vector.Rasterizer
	origin point // of shapes, in pixels
}

func (c *pngCanvas) stroke(strokes [][]point, p pen) {
	if len(strokes) == 0 {
		return
	}
	b, reach := boundsOf(line{strokes: strokes}), p.width*dotSize
	area := image.Rect(int((b.min.x-reach)*pixelRatio), int((b.min.y-reach)*pixelRatio), int((b.max.x+reach)*pixelRatio)+1, int((b.max.y+reach)*pixelRatio)+1).Intersect(c.image.Rect)
	c.shapes.Reset(area.Dx(), area.Dy())
	c.origin = point{float64(area.Min.X), float64(area.Min.Y)}
	for _, stroke := range strokes {
		if len(stroke) == 1 {
			c.segment(stroke[0], stroke[0], p.width*dotSize)
		}
		if p.dash.on == 0 {
			c.solid(stroke, p.width)
			continue
		}
		travelled := 0.0
		for i := 1; i < len(stroke); i++ {
			travelled += c.dashed(stroke[i-1], stroke[i], p, travelled)
		}
	}
	c.shapes.Draw(c.image, area, image.NewUniform(p.colour), image.Point{})
}

// solid draws the points that share a column of pixels as one bar, which makes noise cheap.
func (c *pngCanvas) solid(stroke []point, width float64) {
	var last point  // of the run before
	var lastBar box // its bounds
	for start, end := 0, 0; start < len(stroke); start = end {
		first := stroke[start]
		bar := box{first, first}
		for ; end < len(stroke) && int(stroke[end].x*pixelRatio) == int(first.x*pixelRatio); end++ {
			bar.include(stroke[end])
		}
		if end > start+1 {
			c.segment(bar.min, point{bar.min.x, bar.max.y}, width)
		}
		touches := math.Abs(bar.min.x-lastBar.min.x) < width && max(bar.min.y, lastBar.min.y) < min(bar.max.y, lastBar.max.y)
		if start > 0 && !touches {
			c.segment(last, first, width)
		}
		last, lastBar = stroke[end-1], bar
	}
}

// dashed draws a segment that starts so far along its stroke, and returns its length.
func (c *pngCanvas) dashed(from, to point, p pen, travelled float64) float64 {
	length := math.Hypot(to.x-from.x, to.y-from.y)
	if length == 0 {
		return 0
	}
	along := func(distance float64) point {
		part := min(max(distance/length, 0), 1)
		return point{from.x + (to.x-from.x)*part, from.y + (to.y-from.y)*part}
	}
	period := p.dash.on + p.dash.off
	for start := -math.Mod(travelled, period); start < length; start += period {
		if end := start + p.dash.on; end > 0 {
			c.segment(along(start), along(end), p.width)
		}
	}
	return length
}

// segment adds a bar with pointed ends. All wind the same way, so overlaps do not cancel.
func (c *pngCanvas) segment(from, to point, width float64) {
	dx, dy := width/2, 0.0
	if length := math.Hypot(to.x-from.x, to.y-from.y); length > 0 {
		dx, dy = (to.x-from.x)/length*width/2, (to.y-from.y)/length*width/2
	}
	pixel := func(x, y float64) (float32, float32) {
		return float32(x*pixelRatio - c.origin.x), float32(y*pixelRatio - c.origin.y)
	}
	c.shapes.MoveTo(pixel(from.x-dx, from.y-dy))
	c.shapes.LineTo(pixel(from.x-dy, from.y+dx))
	c.shapes.LineTo(pixel(to.x-dy, to.y+dx))
	c.shapes.LineTo(pixel(to.x+dx, to.y+dy))
	c.shapes.LineTo(pixel(to.x+dy, to.y-dx))
	c.shapes.LineTo(pixel(from.x+dy, from.y-dx))
	c.shapes.ClosePath()
}

func (c *pngCanvas) write(l label) {
	width, size := int(c.font.width(l.text, l.size)*pixelRatio), int(l.size*pixelRatio)
	before := int(float64(width) * l.anchor)
	// The mask's origin is the label's anchor.
	mask := image.NewAlpha(image.Rect(-before, -size, width-before+1, size/2))
	(&font.Drawer{Dst: mask, Src: image.Opaque, Face: c.font.faces[l.size], Dot: fixed.P(-before, 0)}).DrawString(l.text)
	if l.upwards {
		mask = turnLeft(mask)
	}
	at := image.Pt(int(l.at.x*pixelRatio), int(l.at.y*pixelRatio))
	draw.DrawMask(c.image, mask.Rect.Add(at), image.NewUniform(ink), image.Point{}, mask, mask.Rect.Min, draw.Over)
}

func turnLeft(mask *image.Alpha) *image.Alpha {
	r := mask.Rect
	turned := image.NewAlpha(image.Rect(r.Min.Y, 1-r.Max.X, r.Max.Y, 1-r.Min.X))
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			turned.SetAlpha(y, -x, mask.AlphaAt(x, y))
		}
	}
	return turned
}
