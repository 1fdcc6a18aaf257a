package plot

import (
	"image/color"
	"math"

	"github.com/unspool/unspool/internal/util/printable"
)

// A picture's measures are in CSS pixels.
const (
	pictureWidth, pictureHeight = 800, 450
	padding                     = 16
	titleSize, textSize         = 16, 13
	rowHeight                   = 20
	swatchWidth                 = 24
)

var (
	ink       = color.RGBA{0x22, 0x22, 0x22, 0xff}
	frameGrey = color.RGBA{0x88, 0x88, 0x88, 0xff}
	gridGrey  = color.RGBA{0xe4, 0xe4, 0xe4, 0xff}

	// palette is Okabe and Ito's, for colour-blind readers, without the yellow that fades on white.
	palette = [...]color.RGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
		{0x56, 0xb4, 0xe9, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x00, 0x00, 0xff},
	}
	// dashes tell apart the lines of one colour.
	dashes = [...]dash{{}, {7, 4}, {1, 4}, {16, 5}}
)

const maxLines = len(palette) * len(dashes)

// A dash is the length that is drawn and the length that is left out. Zero is solid.
type dash struct{ on, off float64 }

type pen struct {
	colour color.RGBA
	width  float64
	dash   dash
}

func linePen(i int) pen { return pen{palette[i%len(palette)], 1.25, dashes[i/len(palette)]} }

// dotSize is a dot's width, as a multiple of its pen's.
const dotSize = 3

// A label is a line of text. Its anchor is the fraction of it that lies before at, on the baseline.
type label struct {
	text         string
	at           point
	size, anchor float64
	upwards      bool
}

// A canvas is a file format.
type canvas interface {
	stroke(strokes [][]point, p pen)
	write(l label)
}

// A layout places a figure's parts on a canvas.
type layout struct {
	*Figure
	font   *typeface
	legend []label // beneath the plot, where it hides nothing
	height float64
}

func (f *Figure) layOut() (*layout, error) {
	font, err := newTypeface()
	if err != nil {
		return nil, err
	}
	l := &layout{Figure: f, font: font, height: pictureHeight}
	if len(f.lines) == 1 {
		return l, nil
	}
	const room, spacing = pictureWidth - 2*padding, swatchWidth + 6
	var widths []float64
	for _, line := range f.lines {
		text := l.fit(line.label, textSize, room-spacing)
		width := spacing + font.width(text, textSize) + padding
		if widths == nil || widths[len(widths)-1]+width > room {
			widths = append(widths, 0)
			l.height += rowHeight
		}
		l.legend = append(l.legend, label{text: text, at: point{widths[len(widths)-1] + spacing, l.height - padding + 4}, size: textSize})
		widths[len(widths)-1] += width
	}
	for i := range l.legend {
		at := &l.legend[i].at
		at.x += (pictureWidth - widths[int(at.y-pictureHeight)/rowHeight] + padding) / 2
	}
	return l, nil
}

// fit makes text printable, and cuts its middle until it fits.
func (l *layout) fit(text string, size, room float64) string {
	const maxRunes = 300
	text = printable.String(text)
	runes := []rune(text)
	for keep := min(len(runes), maxRunes) / 2; keep > 0 && (len(text) > 4*maxRunes || l.font.width(text, size) > room); keep-- {
		text = string(runes[:keep]) + "…" + string(runes[len(runes)-keep:])
	}
	return text
}

func (l *layout) draw(c canvas) {
	width := func(text string) float64 { return l.font.width(text, textSize) }
	area := box{point{80, 42}, point{pictureWidth - 2*padding, pictureHeight - 56}}
	const tickSpacing = 36
	_, y := l.axes(area.width() / area.height())
	area.min.x = math.Ceil(padding + rowHeight + 10 + widest(y.ticks(area.height()/tickSpacing), width))
	x, y := l.axes(area.width() / area.height())
	xTicks := x.spacedTicks(area.width(), tickSpacing*2, width)
	if l.oneScale {
		xTicks = x.spacedTicks(area.width(), tickSpacing, width)
	}

	for _, t := range xTicks {
		at := math.Round(area.min.x + t.fraction*area.width())
		c.stroke([][]point{{{at, area.min.y}, {at, area.max.y}}}, pen{colour: gridGrey, width: 1})
		centre := min(at, pictureWidth-2-width(t.label)/2)
		c.write(label{text: t.label, at: point{centre, area.max.y + 18}, size: textSize, anchor: 0.5})
	}
	for _, t := range y.ticks(area.height() / tickSpacing) {
		at := math.Round(area.max.y - t.fraction*area.height())
		c.stroke([][]point{{{area.min.x, at}, {area.max.x, at}}}, pen{colour: gridGrey, width: 1})
		c.write(label{text: t.label, at: point{area.min.x - 7, at + 4.5}, size: textSize, anchor: 1})
	}
	corner := point{area.min.x, area.max.y}
	c.stroke([][]point{{area.min, corner}}, pen{colour: frameGrey, width: 1})
	c.stroke([][]point{{corner, area.max}}, pen{colour: frameGrey, width: 1})

	for i, line := range l.lines {
		placed := make([][]point, len(line.strokes))
		for j, stroke := range line.strokes {
			for _, p := range stroke {
				placed[j] = append(placed[j], point{area.min.x + x.fraction(p.x)*area.width(), area.max.y - y.fraction(p.y)*area.height()})
			}
		}
		c.stroke(placed, linePen(i))
	}
	l.drawText(c, area)
}

func (l *layout) drawText(c canvas, area box) {
	titleRoom := area.width() - l.font.width(l.note, textSize) - padding
	c.write(label{text: l.fit(l.title, titleSize, titleRoom), at: point{area.min.x, 28}, size: titleSize})
	if l.note != "" {
		c.write(label{text: l.note, at: point{area.max.x, 28}, size: textSize, anchor: 1})
	}
	middle := point{area.min.x + area.width()/2, area.min.y + area.height()/2}
	c.write(label{text: l.fit(l.xLabel, textSize, area.width()), at: point{middle.x, area.max.y + 40}, size: textSize, anchor: 0.5})
	c.write(label{text: l.fit(l.yLabel, textSize, area.height()+60), at: point{padding + 10, middle.y}, size: textSize, anchor: 0.5, upwards: true})
	for i, entry := range l.legend {
		p, end := linePen(i), point{entry.at.x - 6, entry.at.y - 4}
		p.width = 2.5
		c.stroke([][]point{{{end.x - swatchWidth, end.y}, end}}, p)
		c.write(entry)
	}
}
