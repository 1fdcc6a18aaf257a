// Package camera turns the image messages of ROS and Foxglove into picture files and pixels.
package camera

import (
	"bytes"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/video"
)

// maxBytes bounds the pixels of one image.
const maxBytes = 512 << 20

// Pixels are rows from the top, without padding. Colour is RGB or RGBA, and samples are little-endian.
type Pixels struct {
	Height, Width, Channels int
	Type                    Sample
	Data                    []byte
}

// A Sample is the type of one channel of one pixel.
type Sample struct {
	// Name is as in NumPy and Arrow.
	Name string
	size int
}

var (
	uint8Sample   = Sample{"uint8", 1}
	uint16Sample  = Sample{"uint16", 2}
	float32Sample = Sample{"float32", 4}
)

func newPixels(height, width, channels int, t Sample) Pixels {
	return Pixels{height, width, channels, t, make([]byte, height*width*channels*t.size)}
}

// An Image is one message. What its methods return may share the message's memory.
type Image interface {
	// File returns a picture file, and its extension without the dot.
	File() (data []byte, extension string, err *fault.Error)
	Pixels() (Pixels, *fault.Error)
}

// Compressed is a message that holds a picture file, a compressedDepth image or a frame of video.
type Compressed struct {
	// Format is free text, and often wrong, so it counts only where the data does not tell.
	Format string
	Data   []byte
}

// File implements [Image]. A frame of video has its [video.Codec] as the extension.
func (c Compressed) File() ([]byte, string, *fault.Error) {
	if extension := c.extension(); extension != "" {
		return c.Data, extension, nil
	}
	if !c.isDepth() {
		return nil, "", c.unknown()
	}
	if body := c.Data[depthHeaderBytes:]; isPNG(body) && !c.isInverseDepth() {
		return body, "png", nil
	}
	return fileOf(c.depth())
}

// Pixels implements [Image].
func (c Compressed) Pixels() (Pixels, *fault.Error) {
	switch extension := c.extension(); {
	case extension == "jpg" || extension == "png":
		return decodePicture(c.Data)
	case extension != "":
		return Pixels{}, fault.New(fault.UnsupportedEncoding, "the image is %s, and only JPEG and PNG are decoded; take it as it is with --image file, or video with unspool frames -o FILE.mp4", extension)
	case c.isDepth():
		return c.depth()
	}
	return Pixels{}, c.unknown()
}

func isPNG(data []byte) bool { return hasAt(data, 0, "\x89PNG\r\n\x1a\n") }

func hasAt(data []byte, offset int, magic string) bool {
	return len(data) >= offset && bytes.HasPrefix(data[offset:], []byte(magic))
}

// extension returns "" unless the data is a file as it stands.
func (c Compressed) extension() string {
	switch data := c.Data; {
	case hasAt(data, 0, "\xff\xd8\xff"):
		return "jpg"
	case isPNG(data):
		return "png"
	case hasAt(data, 0, "RIFF") && hasAt(data, 8, "WEBP"):
		return "webp"
	case hasAt(data, 0, "II*\x00"), hasAt(data, 0, "MM\x00*"):
		return "tiff"
	case hasAt(data, 4, "ftypavif"):
		return "avif"
	}
	return string(video.CodecOf(c.Format))
}

func (c Compressed) says(word string) bool { return strings.Contains(strings.ToLower(c.Format), word) }

func (c Compressed) unknown() *fault.Error {
	if len(c.Data) == 0 || c.says("jpeg") || c.says("jpg") || c.says("png") || c.says("compresseddepth") {
		return fault.New(fault.CorruptFile, "the image's %d bytes do not start as its format %.60q does", len(c.Data), c.Format)
	}
	return fault.New(fault.UnsupportedEncoding, "the image's format %.60q is not JPEG, PNG, WebP, TIFF, AVIF, compressedDepth, H.264 or H.265; read the topic's data field for its bytes", c.Format)
}

// checkLimit divides, since the product of two claims could overflow.
func checkLimit(height, width, pixelBytes int64) *fault.Error {
	if height <= 0 || width <= 0 {
		return fault.New(fault.CorruptFile, "the image has a size of %d × %d pixels", width, height)
	}
	if width > maxBytes/pixelBytes/height {
		return fault.New(fault.LimitExceeded, "the image's %d × %d pixels would take more than 512 MiB; read the topic's data field for its bytes", width, height)
	}
	return nil
}

func tooShort(size int, height, width int64) *fault.Error {
	return fault.New(fault.CorruptFile, "the image's data has %d bytes, too few for %d × %d pixels", size, width, height)
}
