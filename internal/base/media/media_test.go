package media

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func gradient(m draw.Image, alpha uint8) image.Image {
	for y := range m.Bounds().Dy() {
		for x := range m.Bounds().Dx() {
			m.Set(x, y, color.NRGBA{uint8(2 * x), uint8(y), uint8(x + y/2), alpha})
		}
	}
	return m
}

func encoded(format string, m image.Image) []byte {
	var b bytes.Buffer
	switch format {
	case PNG:
		_ = png.Encode(&b, m)
	case GIF:
		_ = gif.Encode(&b, m, nil)
	default:
		_ = jpeg.Encode(&b, m, nil)
	}
	return b.Bytes()
}

func decoded(t *testing.T, data []byte) *image.RGBA {
	t.Helper()
	m, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return rgba(m, m.Bounds())
}

func TestAStampChangesOneCornerOfAnImageAndKeepsTheRest(t *testing.T) {
	box := func(w, h int) image.Rectangle { return image.Rect(0, 0, w, h) }
	for name, c := range map[string]struct {
		data      []byte
		sent      string
		tolerance int
	}{
		"a photograph":         {encoded(JPEG, gradient(image.NewRGBA(box(70, 163)), 255)), JPEG, 12},
		"a last strip of one":  {encoded(JPEG, gradient(image.NewGray(box(32, 17)), 255)), JPEG, 12},
		"a narrow photograph":  {encoded(JPEG, gradient(image.NewRGBA(box(3, 20)), 255)), PNG, 0},
		"a screenshot":         {encoded(PNG, gradient(image.NewRGBA(box(41, 48)), 255)), PNG, 0},
		"with transparency":    {encoded(PNG, gradient(image.NewNRGBA(box(20, 35)), 128)), PNG, 0},
		"one invisible pixel":  {encoded(PNG, image.NewNRGBA(box(1, 1))), PNG, 0},
		"a palette of colours": {encoded(GIF, gradient(image.NewPaletted(box(20, 20), palette.WebSafe), 255)), PNG, 0},
	} {
		t.Run(name, func(t *testing.T) {
			template, original := must(must(Inspect(c.data)).Template()), decoded(t, c.data)
			first := template.Make(0, 1)
			if template.Type != c.sent || TypeOf(first) != c.sent || !bytes.Equal(first, template.Make(0, 1)) {
				t.Fatalf("sent as %s, or not the same twice", template.Type)
			}
			seen := map[string]bool{string(original.Pix): true}
			for stamp := range uint64(8) {
				seen[string(decoded(t, template.Make(0, stamp)).Pix)] = true
			}
			got := decoded(t, first)
			if len(seen) != 9 || got.Rect != original.Rect {
				t.Fatalf("%d different images of %v", len(seen), got.Rect)
			}
			for i, value := range got.Pix {
				at := image.Pt(i/4%got.Rect.Dx(), i/4/got.Rect.Dx())
				off := int(value) - int(original.Pix[i])
				if stamped := at.In(lastStrip(got.Rect)) && at.X < stripRows; !stamped && max(off, -off) > c.tolerance {
					t.Fatalf("the pixel at %v is off by %d", at, off)
				}
			}
		})
	}
}

func TestAGeneratedImageHasItsSizeAndDiffersThroughout(t *testing.T) {
	template := must(Picture(100, 200).Template())
	a, b := decoded(t, template.Make(1, 7)), decoded(t, template.Make(2, 7))
	if half := len(a.Pix) / 2; a.Rect != image.Rect(0, 0, 100, 200) || bytes.Equal(a.Pix[:half], b.Pix[:half]) {
		t.Errorf("an image of %v, or two looks are one", a.Rect)
	}
}

func wavOf(coding, channels, bits, rate int, samples []byte) []byte {
	out := []byte("RIFF\xff\xff\xff\xffWAVELIST\x03\x00\x00\x00abc\x00fmt \x10\x00\x00\x00")
	out = must(binary.Append(out, little, []uint16{uint16(coding), uint16(channels), uint16(rate), 0, 0, 0, 0, uint16(bits)}))
	return slices.Concat(out, []byte("data\xff\xff\xff\xff"), samples)
}

func TestEachSecondOfAudioGetsNewSamples(t *testing.T) {
	for name, c := range map[string]struct {
		item       Item
		length     time.Duration
		secondSize int
	}{
		"generated":     {Sound(2500 * time.Millisecond), 2500 * time.Millisecond, 32000},
		"8 bits":        {must(Inspect(wavOf(pcmCoding, 1, 8, 8000, make([]byte, 16000)))), 2 * time.Second, 8000},
		"24-bit stereo": {must(Inspect(wavOf(pcmCoding, 2, 24, 8000, make([]byte, 96000)))), 2 * time.Second, 48000},
		"floats":        {must(Inspect(wavOf(floatCoding, 1, 32, 8000, make([]byte, 64000)))), 2 * time.Second, 32000},
		"FLAC":          {must(Inspect(must(os.ReadFile("testdata/tone.flac")))), 1250 * time.Millisecond, 16000},
		"MP3":           {must(Inspect(must(os.ReadFile("testdata/tone.mp3")))), 1368 * time.Millisecond, 32000}, // with the encoder's padding
	} {
		t.Run(name, func(t *testing.T) {
			template := must(c.item.Template())
			a, b := template.Make(1, 0x1234), template.Make(1, 0x4321)
			if sent := must(Inspect(a)); sent.Type != WAV || sent.Duration != c.length || c.item.Duration != c.length || len(a) != c.item.Bytes {
				t.Fatalf("%v of %s in %d bytes, planned as %v in %d", sent.Duration, sent.Type, len(a), c.item.Duration, c.item.Bytes)
			}
			for at := must(parseWAV(a)).start; at < len(a); at += c.secondSize {
				if end := min(at+c.secondSize, len(a)); bytes.Equal(a[at:end], b[at:end]) {
					t.Errorf("the second at byte %d is the same", at)
				}
			}
		})
	}
}

func TestCompressedAudioIsDecodedToItsSamples(t *testing.T) {
	for _, name := range []string{"tone.flac", "tone.mp3"} { // both hold a tone at a quarter of full scale
		data := must(must(Inspect(must(os.ReadFile("testdata/"+name)))).Template()).Make(0, 0)
		var peak int16
		for sample := range slices.Chunk(data[wavHeaderBytes:], 2) {
			peak = max(peak, int16(little.Uint16(sample)))
		}
		if peak < 7500 || peak > 9000 {
			t.Errorf("%s peaks at %d", name, peak)
		}
	}
}

func TestWhatIsTooLargeIsRefusedByItsHeader(t *testing.T) {
	header := appendChunk([]byte(pngMark), "IHDR", []byte("\x00\x00\x27\x10\x00\x00\x27\x10\x08\x02\x00\x00\x00"))
	for name, data := range map[string][]byte{"pixels": header, "length": wavOf(pcmCoding, 1, 8, 1, make([]byte, 1801))} {
		if _, err := Inspect(data); !errors.Is(err, ErrLimit) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOnlyFilesInTheFoldersAreRead(t *testing.T) {
	top := t.TempDir()
	in, out := filepath.Join(top, "in"), filepath.Join(top, "out")
	picture := encoded(PNG, image.NewGray(image.Rect(0, 0, 2, 2)))
	if err := errors.Join(
		os.MkdirAll(filepath.Join(in, "sub"), 0o700), os.Mkdir(out, 0o700),
		os.WriteFile(filepath.Join(in, "sub", "a.png"), picture, 0o600), os.WriteFile(filepath.Join(out, "b.png"), picture, 0o600),
		os.WriteFile(filepath.Join(in, "text.png"), []byte("text"), 0o600),
		os.Symlink(filepath.Join(in, "sub", "a.png"), filepath.Join(in, "near.png")),
		os.Symlink("../out/b.png", filepath.Join(in, "far.png")), os.Symlink(out, filepath.Join(in, "door")),
	); err != nil {
		t.Fatal(err)
	}
	one, both := must(NewFolders(in)), must(NewFolders(in, out))
	for name, want := range map[string][2]error{
		"sub/a.png": {}, `sub\a.png`: {}, "near.png": {}, filepath.Join(in, "sub", "a.png"): {},
		"../out/b.png": {ErrOutside}, "far.png": {ErrOutside}, "door/b.png": {ErrOutside}, filepath.Join(out, "b.png"): {ErrOutside},
		"b.png": {ErrUnreadable}, "sub": {ErrUnreadable, ErrUnreadable}, "text.png": {ErrFormat, ErrFormat}, "../none.png": {ErrOutside, ErrOutside},
	} {
		for i, folders := range []*Folders{one, both} {
			if _, err := folders.Open(name); !errors.Is(err, want[i]) {
				t.Errorf("%s in %d folders: %v, want %v", name, i+1, err, want[i])
			}
		}
	}
	item := must(one.Open("sub/a.png"))
	if err := os.WriteFile(filepath.Join(in, "sub", "a.png"), append(picture, 0), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := item.Template(); !errors.Is(err, errChanged) {
		t.Errorf("a file that changed: %v", err)
	}
}

func FuzzWhatIsInspectedKeepsItsShape(f *testing.F) {
	f.Add(wavOf(pcmCoding, 2, 16, 8000, make([]byte, 40)))
	f.Add(wavOf(floatCoding, 1, 64, 3, make([]byte, 80)))
	f.Add(encoded(PNG, image.NewGray(image.Rect(0, 0, 2, 2))))
	f.Fuzz(func(t *testing.T, data []byte) {
		item, err := Inspect(data)
		if err != nil || item.Width*item.Height > 1<<16 || item.Bytes > 1<<20 {
			return
		}
		if template, err := item.Template(); err == nil {
			if sent, err := Inspect(template.Make(0, 1<<64-1)); err != nil || sent.Shape != item.Shape {
				t.Fatalf("%+v became %+v: %v", item.Shape, sent.Shape, err)
			}
		}
	})
}
