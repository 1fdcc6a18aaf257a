package camera

import "slices"

func swapRedAndBlue(p Pixels) Pixels {
	p.Data = slices.Clone(p.Data)
	size := p.Type.size
	for first := range size {
		for red := first; red < len(p.Data); red += p.Channels * size {
			p.Data[red], p.Data[red+2*size] = p.Data[red+2*size], p.Data[red]
		}
	}
	return p
}

// setYUV converts by ITU-R BT.601 with brightness from 16 to 235, as cameras send it.
func setYUV(rgb []byte, y, u, v byte) {
	const one = 1 << 16
	luma, blue, red := max(0, int(y)-16)*(255*one/219)+one/2, int(u)-128, int(v)-128
	clamp := func(value int) byte { return byte(min(max(value>>16, 0), 255)) }
	rgb[0] = clamp(luma + red*(1596*one/1000))
	rgb[1] = clamp(luma - red*(813*one/1000) - blue*(392*one/1000))
	rgb[2] = clamp(luma + blue*(2017*one/1000))
}

// packedYUV converts 4:2:2, given where the first Y and the U lie in a pair's four bytes.
func packedYUV(y, u int) func(Pixels) Pixels {
	return func(p Pixels) Pixels {
		out := newPixels(p.Height, p.Width, 3, uint8Sample)
		for i := range p.Height * p.Width {
			pair := p.Data[i/2*4:]
			setYUV(out.Data[3*i:], p.Data[2*i+y], pair[u], pair[u+2])
		}
		return out
	}
}

// planarYUV converts 4:2:0 whose second plane has pairs of colour, with U at that place.
func planarYUV(u int) func(Pixels) Pixels {
	return func(p Pixels) Pixels {
		out := newPixels(p.Height/3*2, p.Width, 3, uint8Sample)
		for y := range out.Height {
			chroma := p.Data[(out.Height+y/2)*p.Width:]
			for x := range p.Width {
				i := y*p.Width + x
				setYUV(out.Data[3*i:], p.Data[i], chroma[x&^1+u], chroma[x&^1+1-u])
			}
		}
		return out
	}
}

// demosaic interpolates a Bayer mosaic bilinearly, given the place of red in its first 2 × 2
// cell. The border repeats the pixels inside it, and an image that is all border is black.
func demosaic(red int) func(Pixels) Pixels {
	return func(p Pixels) Pixels {
		out := newPixels(p.Height, p.Width, 3, p.Type)
		if p.Height < 3 || p.Width < 3 {
			return out
		}
		for row := range p.Height {
			y := min(max(row, 1), p.Height-2)
			for column := range p.Width {
				x := min(max(column, 1), p.Width-2)
				for c, value := range p.interpolate(y*p.Width+x, y&1 == red>>1, x&1 == red&1) {
					out.set((row*p.Width+column)*3+c, value)
				}
			}
		}
		return out
	}
}

func (p *Pixels) interpolate(i int, redRow, redColumn bool) [3]int {
	up, down := i-p.Width, i+p.Width
	across, along := p.at(i-1)+p.at(i+1), p.at(up)+p.at(down)
	rgb := [3]int{(across + 1) / 2, p.at(i), (along + 1) / 2}
	if redRow == redColumn {
		rgb = [3]int{p.at(i), (across + along + 2) / 4, (p.at(up-1) + p.at(up+1) + p.at(down-1) + p.at(down+1) + 2) / 4}
	}
	if !redRow {
		rgb[0], rgb[2] = rgb[2], rgb[0]
	}
	return rgb
}

// at returns the i-th sample of 8 or 16 bits.
func (p *Pixels) at(i int) int {
	if p.Type.size == 1 {
		return int(p.Data[i])
	}
	return int(p.Data[2*i]) | int(p.Data[2*i+1])<<8
}

func (p *Pixels) set(i, value int) {
	if p.Type.size == 1 {
		p.Data[i] = byte(value)
	} else {
		p.Data[2*i], p.Data[2*i+1] = byte(value), byte(value>>8)
	}
}
