// Package media reads and makes images and audio, and gives any of them new pixels or samples at little cost.
package media

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"
)

// The limits, which docs/apis.md states.
const (
	MaxBytes    = 64 << 20 // of one item, and of all those of one request
	MaxItems    = 64       // in one request
	MaxPixels   = 64 << 20
	MaxSide     = 16384
	MaxDuration = 30 * time.Minute
	// LeastSide is that of a generated image.
	LeastSide = stripRows
)

// The formats.
const (
	PNG  = "image/png"
	JPEG = "image/jpeg"
	GIF  = "image/gif"
	WebP = "image/webp"
	WAV  = "audio/wav"
	FLAC = "audio/flac"
	MP3  = "audio/mpeg"
)

var (
	// ErrFormat means that some bytes are no image or audio that can be read.
	ErrFormat = errors.New("not a sound PNG, JPEG, GIF, WebP, PCM WAV, FLAC or MP3")
	// ErrLimit means that an item is too large.
	ErrLimit = errors.New("over the limit")
)

// A Shape is the size of an image, or the length of audio: what a model's work on it depends on.
type Shape struct {
	Width, Height int
	Duration      time.Duration
}

// IsImage tells an image from audio.
func (s Shape) IsImage() bool { return s.Width > 0 }

// MostTokens allows for the models that make the most tokens of an item: one for every 14 by 14 pixels or
// 20 ms, after scaling a small image up or padding short audio.
func (s Shape) MostTokens() int {
	if s.IsImage() {
		return max(4096, s.Width*s.Height/(14*14))
	}
	return 1500 + int(s.Duration/(20*time.Millisecond))
}

// Check refuses a shape that is over the limits.
func (s Shape) Check() error {
	switch {
	case max(s.Width, s.Height) > MaxSide || s.Width*s.Height > MaxPixels:
		return fmt.Errorf("an image of %d×%d pixels is %w of %d pixels a side and %d in all", s.Width, s.Height, ErrLimit, MaxSide, MaxPixels)
	case s.Duration > MaxDuration:
		return fmt.Errorf("audio of %v is %w of %v", s.Duration.Round(time.Second), ErrLimit, MaxDuration)
	}
	return nil
}

// An Item is an image or audio that has been looked at. One with neither Data nor a Path is generated.
type Item struct {
	Shape
	Type string
	// Bytes is about the size at which it is sent.
	Bytes int
	Sum   [sha256.Size]byte
	Data  []byte
	// Path is a file under the folder Root, which is read again when it is needed.
	Root, Path string
}

// Generated reports whether the item stands for one that is yet to be made.
func (it Item) Generated() bool { return it.Data == nil && it.Path == "" }

// Picture returns an image that is to be generated.
func Picture(width, height int) Item {
	return Item{Shape: Shape{Width: width, Height: height}, Type: JPEG, Bytes: width * height / 4}
}

// Sound returns audio that is to be generated.
func Sound(d time.Duration) Item {
	frames := max(1, int(d*soundRate/time.Second))
	return Item{Shape: Shape{Duration: lengthOf(int64(frames), soundRate)}, Type: WAV, Bytes: wavHeaderBytes + 2*frames}
}

// TypeOf goes by the first bytes, and returns "" for a format that is not known.
func TypeOf(data []byte) string {
	has := func(at int, mark string) bool { return len(data) >= at && bytes.HasPrefix(data[at:], []byte(mark)) }
	switch {
	case has(0, pngMark):
		return PNG
	case has(0, "\xff\xd8\xff"):
		return JPEG
	case has(0, "GIF87a"), has(0, "GIF89a"):
		return GIF
	case has(0, "RIFF") && has(8, "WEBP"):
		return WebP
	case has(0, "RIFF") && has(8, "WAVE"):
		return WAV
	case has(0, "fLaC"):
		return FLAC
	case has(0, "ID3"), len(data) > 1 && data[0] == 0xff && data[1]&0xe6 == 0xe2:
		return MP3
	}
	return ""
}

// Inspect reads an item's headers, and decodes none of its pixels or samples. It keeps data.
func Inspect(data []byte) (it Item, err error) {
	it = Item{Type: TypeOf(data), Bytes: len(data), Data: data}
	err = guarded(func() (err error) {
		if strings.HasPrefix(it.Type, "image/") {
			it.Shape, err = imageShape(data)
		} else {
			it.Duration, it.Bytes, err = audioSize(it.Type, data)
		}
		return err
	})
	if err != nil || it.Shape == (Shape{}) {
		return Item{}, ErrFormat
	}
	if err := cmp.Or(it.Check(), checkBytes(int64(it.Bytes))); err != nil {
		return Item{}, err
	}
	it.Sum = sha256.Sum256(data)
	return it, nil
}

func checkBytes(n int64) error {
	if n > MaxBytes {
		return fmt.Errorf("%d MiB to send is %w of %d MiB", (n+1<<20-1)>>20, ErrLimit, MaxBytes>>20)
	}
	return nil
}

// guarded turns the panic with which a decoder may meet damage into an error.
func guarded(decode func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return decode()
}

// A Template makes copies of one item, each with other pixels or samples.
type Template struct {
	Type string
	// Bytes is the memory that it holds.
	Bytes int
	// Make gives equal bytes for equal arguments, and may be called concurrently. The look decides the whole of a
	// generated item, and the stamp changes a little of any item.
	Make func(look, stamp uint64) []byte
}

// Template decodes the item, which takes far longer than making a copy then does.
func (it Item) Template() (t Template, _ error) {
	switch {
	case it.Generated() && it.IsImage():
		return pictureTemplate(it.Width, it.Height), nil
	case it.Generated():
		return soundTemplate((it.Bytes - wavHeaderBytes) / 2), nil
	}
	data, err := it.Read()
	if err != nil {
		return t, err
	}
	err = guarded(func() (err error) {
		if it.IsImage() {
			t, err = imageTemplate(it.Type, it.Shape, data)
		} else {
			t, err = audioTemplate(it.Type, data, it.Bytes)
		}
		return err
	})
	if err != nil {
		return t, fmt.Errorf("its %s data is damaged or cut short: %w", it.Type, err)
	}
	return t, nil
}
