package media

import (
	"bufio"
	"bytes"
	"io"
	"time"

	"github.com/hajimehoshi/go-mp3"
	"github.com/mewkiz/flac"
)

// Compressed audio has no samples to change, so it is decoded, and sent as WAV of one channel.

// mp3FrameBytes is the size of the two 16-bit samples that the decoder always gives.
const mp3FrameBytes = 4

// audioSize returns the length of some audio, and its size as WAV.
func audioSize(format string, data []byte) (time.Duration, int, error) {
	var frames int64
	var rate int
	switch format {
	case WAV:
		w, err := parseWAV(data)
		if err != nil {
			return 0, 0, err
		}
		return lengthOf(int64(w.frames), w.rate), len(data), nil
	case FLAC:
		stream, err := flac.New(bytes.NewReader(data))
		if err != nil {
			return 0, 0, err
		}
		frames, rate = int64(stream.Info.NSamples), int(stream.Info.SampleRate)
	case MP3:
		stream, err := mp3.NewDecoder(bytes.NewReader(data))
		if err != nil {
			return 0, 0, err
		}
		frames, rate = stream.Length()/mp3FrameBytes, stream.SampleRate()
	}
	if frames <= 0 || rate <= 0 {
		return 0, 0, ErrFormat
	}
	return lengthOf(frames, rate), int(min(wavHeaderBytes+2*frames, 1<<30)), nil
}

func audioTemplate(format string, data []byte, wavBytes int) (Template, error) {
	switch frames := (wavBytes - wavHeaderBytes) / 2; format {
	case FLAC:
		return decodeFLAC(data, frames)
	case MP3:
		return decodeMP3(data, frames)
	}
	w, err := parseWAV(data)
	return w.template(data), err
}

func decodeFLAC(data []byte, frames int) (Template, error) {
	stream, err := flac.New(bytes.NewReader(data))
	if err != nil {
		return Template{}, err
	}
	out, w := monoWAV(int(stream.Info.SampleRate), frames)
	for rest := out[w.start:]; len(rest) > 0; {
		block, err := stream.ParseNext()
		if err != nil {
			return Template{}, err
		}
		for i := range min(int(block.BlockSize), len(rest)/2) {
			var sum int64
			for _, channel := range block.Subframes {
				sum += int64(channel.Samples[i])
			}
			little.PutUint16(rest, uint16(sum<<16>>stream.Info.BitsPerSample/int64(len(block.Subframes))))
			rest = rest[2:]
		}
	}
	return w.template(out), nil
}

func decodeMP3(data []byte, frames int) (Template, error) {
	stream, err := mp3.NewDecoder(bytes.NewReader(data))
	if err != nil {
		return Template{}, err
	}
	out, w := monoWAV(stream.SampleRate(), frames)
	decoded, frame := bufio.NewReader(stream), make([]byte, mp3FrameBytes)
	for i := range frames {
		if _, err := io.ReadFull(decoded, frame); err != nil {
			return Template{}, err
		}
		left, right := int16(little.Uint16(frame)), int16(little.Uint16(frame[2:]))
		little.PutUint16(out[w.start+2*i:], uint16((int(left)+int(right))/2))
	}
	return w.template(out), nil
}
