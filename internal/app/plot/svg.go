package plot

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
)

// WriteSVG draws the figure in lines and text.
func (f *Figure) WriteSVG(w io.Writer) error {
	l, err := f.layOut()
	if err != nil {
		return err
	}
	c := new(svgCanvas)
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]g" viewBox="0 0 %[1]d %[2]g" `+
		`font-family="Go, Helvetica, Arial, sans-serif" fill="#%02[3]x%02x%02x" stroke-linecap="round" stroke-linejoin="round">`+"\n",
		pictureWidth, l.height, ink.R, ink.G, ink.B)
	c.printf(`<rect width="100%%" height="100%%" fill="#fff"/>` + "\n")
	l.draw(c)
	c.printf("</svg>\n")
	_, err = c.WriteTo(w)
	return err
}

type svgCanvas struct{ bytes.Buffer }

func (c *svgCanvas) printf(format string, args ...any) { fmt.Fprintf(&c.Buffer, format, args...) }

func (c *svgCanvas) stroke(strokes [][]point, p pen) {
	var lines, dots []byte
	for _, stroke := range strokes {
		if len(stroke) == 1 {
			dots = fmt.Appendf(dots, "M%.1f %.1fh0", stroke[0].x, stroke[0].y)
			continue
		}
		command := 'M'
		for _, at := range stroke {
			lines, command = fmt.Appendf(lines, "%c%.2f %.2f", command, at.x, at.y), 'L'
		}
	}
	c.path(lines, p)
	c.path(dots, pen{colour: p.colour, width: p.width * dotSize})
}

func (c *svgCanvas) path(data []byte, p pen) {
	if data == nil {
		return
	}
	c.printf(`<path fill="none" stroke="#%02x%02x%02x" stroke-width="%g"`, p.colour.R, p.colour.G, p.colour.B, p.width)
	if p.dash.on > 0 {
		c.printf(` stroke-dasharray="%g %g"`, p.dash.on, p.dash.off)
	}
	c.printf(` d="%s"/>`+"\n", data)
}

func (c *svgCanvas) write(l label) {
	c.printf(`<text x="%.1f" y="%.1f" font-size="%g" text-anchor="%s"`, l.at.x, l.at.y, l.size, [...]string{"start", "middle", "end"}[int(2*l.anchor)])
	if l.upwards {
		c.printf(` transform="rotate(-90 %.1f %.1f)"`, l.at.x, l.at.y)
	}
	c.printf(">")
	_ = xml.EscapeText(c, []byte(l.text)) // A buffer cannot fail.
	c.printf("</text>\n")
}
