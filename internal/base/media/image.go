package media

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	_ "image/gif" // a format that is read
	_ "image/png" // likewise
	"math/rand/v2"

	_ "golang.org/x/image/webp" // likewise
)

// An image is encoded in strips of so many rows, and only its last strip is encoded again for each copy.
const stripRows = 16

func imageShape(data []byte) (Shape, error) {
	c, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || min(c.Width, c.Height) < 1 {
		return Shape{}, ErrFormat
	}
	return Shape{Width: c.Width, Height: c.Height}, nil
}

// imageTemplate keeps a lossless image lossless, and a photograph small.
func imageTemplate(format string, shape Shape, data []byte) (Template, error) {
	m, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return Template{}, err
	}
	if whole := image.Rect(0, 0, shape.Width, shape.Height); m.Bounds() != whole { // a GIF's first frame may be a part
		m = rgba(m, whole)
	}
	_, lossy := m.(*image.YCbCr)
	// In a narrow JPEG, two stamps could come out as the same pixels.
	if (format == JPEG || lossy) && m.Bounds().Dx() >= stripRows {
		return jpegTemplate(m), nil
	}
	return pngTemplate(m), nil
}

// strip returns the place of the strip that starts at row y of an image.
func strip(bounds image.Rectangle, y int) image.Rectangle {
	return image.Rect(bounds.Min.X, y, bounds.Max.X, min(y+stripRows, bounds.Max.Y))
}

func lastStrip(bounds image.Rectangle) image.Rectangle {
	return strip(bounds, bounds.Min.Y+(bounds.Dy()-1)/stripRows*stripRows)
}

func rgba(m image.Image, r image.Rectangle) *image.RGBA {
	part := image.NewRGBA(r)
	draw.Draw(part, r, m, r.Min, draw.Src)
	return part
}

// paint fills a small square at the start of a strip with colours that only this stamp gives. It is
// coarse enough to outlast a lossy encoding.
func paint(last draw.Image, stamp uint64) {
	random := rand.NewPCG(stamp, 0)
	r := last.Bounds()
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < min(r.Min.X+stripRows, r.Max.X); x++ {
			bits := random.Uint64()
			last.Set(x, y, color.RGBA{uint8(bits), uint8(bits >> 8), uint8(bits >> 16), 255})
		}
	}
}
