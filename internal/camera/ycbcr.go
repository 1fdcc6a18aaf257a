package camera

import "image"

// pixelsOfYCbCr converts a JPEG's planes as color.YCbCrToRGB does. Going through image/draw
// and RGBA would take a third of a frame's time.
func pixelsOfYCbCr(picture *image.YCbCr) Pixels {
	bounds := picture.Rect
	p := newPixels(bounds.Dy(), bounds.Dx(), 3, uint8Sample)
	// terms has, for each pixel of a row, what its colour adds to red, green and blue.
	terms, termsAt := make([][3]int32, p.Width), -1
	shift := chromaShift(picture.SubsampleRatio)
	for y := range p.Height {
		if at := picture.COffset(bounds.Min.X, bounds.Min.Y+y); at != termsAt {
			termsAt = at
			cbs, crs := picture.Cb[at:], picture.Cr[at:]
			for x := range terms {
				cb, cr := int32(cbs[x>>shift])-128, int32(crs[x>>shift])-128
				terms[x] = [3]int32{91881 * cr, -22554*cb - 46802*cr, 116130 * cb}
			}
		}
		row := p.Data[3*y*p.Width:]
		for x, brightness := range picture.Y[y*picture.YStride:][:len(terms)] {
			luma, term, rgb := int32(brightness)*0x10101, &terms[x], row[3*x:3*x+3]
			rgb[0], rgb[1], rgb[2] = wholeLevel(luma+term[0]), wholeLevel(luma+term[1]), wholeLevel(luma+term[2])
		}
	}
	return p
}

// chromaShift returns the logarithm of how many pixels of a row share a colour.
func chromaShift(ratio image.YCbCrSubsampleRatio) uint8 {
	switch ratio {
	case image.YCbCrSubsampleRatio422, image.YCbCrSubsampleRatio420:
		return 1
	case image.YCbCrSubsampleRatio411, image.YCbCrSubsampleRatio410:
		return 2
	default:
		return 0
	}
}

// wholeLevel clamps a level that has 16 bits of fraction.
func wholeLevel(level int32) byte { return byte(min(max(level>>16, 0), 255)) }
