package media

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash"
	"hash/adler32"
	"hash/crc32"
	"image"
	"image/draw"
	"io"
	"slices"
)

// A PNG's rows are one deflate stream, to which a last strip can be added after a flush.

const (
	pngMark = "\x89PNG\r\n\x1a\n"

	trueColour, trueColourAlpha = 2, 6
	leftFilter                  = 1 // it needs no row but its own
)

type pngEncoder struct{ channels int }

// pixels copies a part of an image into four bytes a pixel, which are not multiplied by alpha.
func (e pngEncoder) pixels(m image.Image, r image.Rectangle) (draw.Image, []byte) {
	if e.channels == 3 {
		part := rgba(m, r)
		return part, part.Pix
	}
	part := image.NewNRGBA(r)
	draw.Draw(part, r, m, r.Min, draw.Src)
	return part, part.Pix
}

func (e pngEncoder) writeRows(to io.Writer, pixels []byte, width int) {
	line := make([]byte, 0, 1+width*e.channels)
	for row := range slices.Chunk(pixels, 4*width) {
		line = append(line[:0], leftFilter)
		left := make([]byte, 4)
		for pixel := range slices.Chunk(row, 4) {
			for c := range e.channels {
				line = append(line, pixel[c]-left[c])
			}
			left = pixel
		}
		_, _ = to.Write(line) // into memory
	}
}

func pngTemplate(m image.Image) Template {
	e, colourType := pngEncoder{channels: 4}, byte(trueColourAlpha)
	if o, ok := m.(interface{ Opaque() bool }); ok && o.Opaque() {
		e.channels, colourType = 3, trueColour
	}
	bounds := m.Bounds()
	last, lastPixels := e.pixels(m, lastStrip(bounds))

	packed, sum := bytes.NewBufferString("\x78\x01"), adler32.New()
	packer, _ := flate.NewWriter(packed, flate.BestSpeed) // the level is a valid one
	for y := bounds.Min.Y; y < last.Bounds().Min.Y; y += stripRows {
		_, pixels := e.pixels(m, strip(bounds, y))
		e.writeRows(io.MultiWriter(packer, sum), pixels, bounds.Dx())
	}
	_ = packer.Flush()
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(bounds.Dx())), uint32(bounds.Dy()))
	head := appendChunk([]byte(pngMark), "IHDR", append(header, 8, colourType, 0, 0, 0))
	head = appendChunk(head, "IDAT", packed.Bytes())

	return Template{Type: PNG, Bytes: len(head) + len(lastPixels), Make: func(_, stamp uint64) []byte {
		stamped, pixels := e.pixels(last, last.Bounds())
		paint(stamped, stamp)
		var tail bytes.Buffer
		packer, _ := flate.NewWriter(&tail, flate.BestSpeed)
		whole, _ := sum.(hash.Cloner).Clone() // Adler-32 always can
		e.writeRows(io.MultiWriter(packer, whole), pixels, bounds.Dx())
		_ = packer.Close()
		return slices.Concat(head, appendChunk(nil, "IDAT", whole.Sum(tail.Bytes())), appendChunk(nil, "IEND", nil))
	}}
}

func appendChunk(out []byte, name string, data []byte) []byte {
	out = binary.BigEndian.AppendUint32(out, uint32(len(data)))
	start := len(out)
	out = append(append(out, name...), data...)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out[start:]))
}
