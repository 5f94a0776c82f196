package media

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"slices"
)

// A JPEG with a restart marker after each row of blocks can be joined from strips that were encoded apart.

const (
	jpegQuality = 90

	startOfFrame, firstRestart, endOfImage, startOfScan, restartInterval = 0xc0, 0xd0, 0xd9, 0xda, 0xdd
)

// encodeStrip returns the segments of a strip's JPEG, up to and with the scan's header, and the coded blocks.
func encodeStrip(part *image.RGBA) (segments [][]byte, blocks []byte) {
	var out bytes.Buffer
	_ = jpeg.Encode(&out, part, &jpeg.Options{Quality: jpegQuality}) // it fails only on a side over MaxSide
	rest := out.Bytes()[2 : out.Len()-2]
	for {
		size := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		segments, rest = append(segments, rest[:size]), rest[size:]
		if segments[len(segments)-1][1] == startOfScan {
			return segments, slices.Clone(rest)
		}
	}
}

// joinStrips makes a JPEG of some coded strips and a last one, which is stamped.
func joinStrips(strips [][]byte, last *image.RGBA, stamp uint64) []byte {
	last = rgba(last, last.Rect)
	paint(last, stamp)
	segments, lastBlocks := encodeStrip(last)
	size := 1024 + len(lastBlocks)
	for _, blocks := range strips {
		size += len(blocks) + 2
	}
	out := append(make([]byte, 0, size), 0xff, 0xd8)
	for _, segment := range segments {
		switch segment[1] {
		case startOfFrame:
			binary.BigEndian.PutUint16(segment[5:], uint16(len(strips)*stripRows+last.Rect.Dy()))
		case startOfScan:
			out = binary.BigEndian.AppendUint16(append(out, 0xff, restartInterval, 0, 4), uint16((last.Rect.Dx()+stripRows-1)/stripRows))
		}
		out = append(out, segment...)
	}
	for i, blocks := range strips {
		out = append(append(out, blocks...), 0xff, firstRestart+byte(i%8))
	}
	return append(append(out, lastBlocks...), 0xff, endOfImage)
}

func jpegTemplate(m image.Image) Template {
	bounds := m.Bounds()
	last := rgba(m, lastStrip(bounds))
	t := Template{Type: JPEG, Bytes: len(last.Pix)}
	var strips [][]byte
	for y := bounds.Min.Y; y < last.Rect.Min.Y; y += stripRows {
		_, blocks := encodeStrip(rgba(m, strip(bounds, y)))
		strips, t.Bytes = append(strips, blocks), t.Bytes+len(blocks)
	}
	t.Make = func(_, stamp uint64) []byte { return joinStrips(strips, last, stamp) }
	return t
}

// pictureStrips is how many different strips a generated image is drawn from.
const pictureStrips = 16

func pictureTemplate(width, height int) Template {
	last := drawStrip(lastStrip(image.Rect(0, 0, width, height)), pictureStrips)
	t := Template{Type: JPEG, Bytes: len(last.Pix)}
	var pool [pictureStrips][]byte
	for i := range pool {
		_, pool[i] = encodeStrip(drawStrip(image.Rect(0, 0, width, stripRows), uint64(i)))
		t.Bytes += len(pool[i])
	}
	t.Make = func(look, stamp uint64) []byte {
		random := rand.NewPCG(look, 0)
		strips := make([][]byte, last.Rect.Min.Y/stripRows)
		for i := range strips {
			strips[i] = pool[random.Uint64()%pictureStrips]
		}
		return joinStrips(strips, last, stamp)
	}
	return t
}

// drawStrip draws bands of colour, with enough grain to take about the two bits a pixel that a photograph does.
func drawStrip(r image.Rectangle, seed uint64) *image.RGBA {
	const bandWidth, grain = 40, 16
	part := image.NewRGBA(r)
	random := rand.NewPCG(seed, 1)
	colours := make([]uint64, r.Dx()/bandWidth+1)
	for i := range colours {
		colours[i] = random.Uint64()
	}
	for i := range r.Dx() * r.Dy() {
		colour, light := colours[i%r.Dx()/bandWidth], uint8(random.Uint64()%grain)
		channel := func(shift int) uint8 { return uint8(colour>>shift)%(256-grain) + light }
		copy(part.Pix[4*i:], []uint8{channel(0), channel(8), channel(16), 255})
	}
	return part
}
