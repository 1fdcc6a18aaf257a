package camera

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"strings"

	"github.com/unspool/unspool/core/fault"
)

// decodePicture decodes a JPEG or a PNG file.
func decodePicture(data []byte) (Pixels, *fault.Error) {
	// JPEG spends at least a bit on 64 pixels. Deflate packs at most 1032 bytes, of 8 pixels, into one.
	decodeConfig, decode, pixelsPerByte := jpeg.DecodeConfig, jpeg.Decode, int64(8*64)
	if isPNG(data) {
		decodeConfig, decode, pixelsPerByte = png.DecodeConfig, png.Decode, 8*1032
	}
	config, err := decodeConfig(bytes.NewReader(data))
	if err != nil {
		return Pixels{}, undecodable(err)
	}
	height, width := int64(config.Height), int64(config.Width)
	if height*width > int64(len(data))*pixelsPerByte {
		return Pixels{}, tooShort(len(data), height, width)
	}
	if err := checkLimit(height, width, 8); err != nil {
		return Pixels{}, err
	}
	picture, err := decode(bytes.NewReader(data))
	if err != nil {
		return Pixels{}, undecodable(err)
	}
	return pixelsOf(picture), nil
}

func undecodable(err error) *fault.Error {
	if _, ok := errors.AsType[jpeg.UnsupportedError](err); ok {
		return fault.New(fault.UnsupportedEncoding, "the image cannot be decoded: %v; take it as it is with --image file", err)
	}
	return fault.New(fault.CorruptFile, "the image cannot be decoded: %v", err)
}

func pixelsOf(picture image.Image) Pixels {
	bounds := picture.Bounds()
	take := func(pix []byte, stride, stored, channels int, t Sample) Pixels {
		p := newPixels(bounds.Dy(), bounds.Dx(), channels, t)
		out := p.Data
		for y := range p.Height {
			row := pix[y*stride:][:p.Width*stored*t.size]
			if stored == channels {
				out = out[copy(out, row):]
				continue
			}
			for ; len(row) > 0; row = row[stored*t.size:] {
				out = out[copy(out, row[:channels*t.size]):]
			}
		}
		if t.size > 1 {
			swapBytes(p.Data, t.size)
		}
		return p
	}
	// The decoders give the premultiplied types only to pictures without alpha.
	switch p := picture.(type) {
	case *image.YCbCr:
		return pixelsOfYCbCr(p)
	case *image.Gray:
		return take(p.Pix, p.Stride, 1, 1, uint8Sample)
	case *image.Gray16:
		return take(p.Pix, p.Stride, 1, 1, uint16Sample)
	case *image.RGBA:
		return take(p.Pix, p.Stride, 4, 3, uint8Sample)
	case *image.RGBA64:
		return take(p.Pix, p.Stride, 4, 3, uint16Sample)
	case *image.NRGBA:
		return take(p.Pix, p.Stride, 4, 4, uint8Sample)
	case *image.NRGBA64:
		return take(p.Pix, p.Stride, 4, 4, uint16Sample)
	}
	var converted draw.Image = image.NewRGBA(bounds)
	if p, ok := picture.(*image.Paletted); ok && !p.Opaque() {
		converted = image.NewNRGBA(bounds)
	}
	draw.Draw(converted, bounds, picture, bounds.Min, draw.Src)
	return pixelsOf(converted)
}

func fitsPNG(channels int, t Sample) bool {
	return (t == uint8Sample || t == uint16Sample) && (channels == 1 || channels == 3 || channels == 4)
}

// fileOf encodes the result of a decoding without loss.
func fileOf(p Pixels, err *fault.Error) ([]byte, string, *fault.Error) {
	if err != nil {
		return nil, "", err
	}
	if !fitsPNG(p.Channels, p.Type) {
		return p.npy(), "npy", nil
	}
	var file bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	if err := encoder.Encode(&file, p.picture()); err != nil {
		return nil, "", fault.From(err, fault.OutputError)
	}
	return file.Bytes(), "png", nil
}

// picture is for pixels that fit PNG.
func (p *Pixels) picture() image.Image {
	size, pix := p.Type.size, p.Data
	if p.Channels == 3 {
		pix = bytes.Repeat([]byte{0xff}, p.Height*p.Width*4*size)
		for i := range p.Height * p.Width {
			copy(pix[i*4*size:], p.Data[i*3*size:][:3*size])
		}
	} else if size > 1 {
		pix = bytes.Clone(pix)
	}
	if size > 1 {
		swapBytes(pix, size)
	}
	stride, bounds := len(pix)/p.Height, image.Rect(0, 0, p.Width, p.Height)
	switch {
	case p.Channels == 1 && size == 1:
		return &image.Gray{Pix: pix, Stride: stride, Rect: bounds}
	case p.Channels == 1:
		return &image.Gray16{Pix: pix, Stride: stride, Rect: bounds}
	case p.Channels == 3 && size == 1:
		return &image.RGBA{Pix: pix, Stride: stride, Rect: bounds}
	case p.Channels == 3:
		return &image.RGBA64{Pix: pix, Stride: stride, Rect: bounds}
	case size == 1:
		return withAlpha{&image.NRGBA{Pix: pix, Stride: stride, Rect: bounds}}
	}
	return withAlpha{&image.NRGBA64{Pix: pix, Stride: stride, Rect: bounds}}
}

// withAlpha keeps the encoder from dropping the fourth channel of a frame that happens to be opaque.
type withAlpha struct{ image.Image }

func (withAlpha) Opaque() bool { return false }

// npy returns a NumPy file of version 1.0.
func (p *Pixels) npy() []byte {
	const magic, alignment = "\x93NUMPY\x01\x00", 64
	shape := fmt.Sprintf("%d, %d", p.Height, p.Width)
	if p.Channels > 1 {
		shape += fmt.Sprintf(", %d", p.Channels)
	}
	header := fmt.Sprintf("{'descr': '<%c%d', 'fortran_order': False, 'shape': (%s), }", p.Type.Name[0], p.Type.size, shape)
	header += strings.Repeat(" ", alignment-1-(len(magic)+2+len(header))%alignment) + "\n"
	return append(append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(header))), header...), p.Data...)
}
