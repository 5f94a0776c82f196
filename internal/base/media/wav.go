package media

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	wavHeaderBytes = 44

	pcmCoding, floatCoding, extensibleCoding = 1, 3, 0xfffe
)

var little = binary.LittleEndian

// A wav says where a file's samples are, and in what form.
type wav struct {
	rate, sampleBytes, frameBytes int
	float                         bool
	start, frames                 int
}

func lengthOf(frames int64, rate int) time.Duration {
	return time.Duration(min(float64(frames)/float64(rate)*1e6, 1e15)+0.5) * time.Microsecond
}

// parseWAV takes the samples to run to the end of the file where their size is wrong, as it is in a file that was piped.
func parseWAV(data []byte) (w wav, _ error) {
	for at := 12; at+8 <= len(data); {
		name, body := string(data[at:at+4]), data[at+8:]
		if size := int64(little.Uint32(data[at+4:])); size < int64(len(body)) && (size > 0 || name != "data") {
			body = body[:size]
		}
		switch {
		case name == "fmt " && len(body) >= 16:
			coding, channels := little.Uint16(body), int(little.Uint16(body[2:]))
			if coding == extensibleCoding && len(body) >= 26 {
				coding = little.Uint16(body[24:])
			}
			w = wav{rate: int(little.Uint32(body[4:]) % (1 << 31)), sampleBytes: (int(little.Uint16(body[14:])) + 7) / 8, float: coding == floatCoding}
			if coding == pcmCoding && w.sampleBytes <= 4 || w.float && (w.sampleBytes == 4 || w.sampleBytes == 8) {
				w.frameBytes = channels * w.sampleBytes
			}
		case name == "data" && w.frameBytes > 0 && w.rate > 0 && len(body) >= w.frameBytes:
			w.start, w.frames = at+8, len(body)/w.frameBytes
			return w, nil
		}
		at += 8 + len(body) + len(body)%2
	}
	return w, ErrFormat
}

// monoWAV returns a silent file of 16-bit samples.
func monoWAV(rate, frames int) ([]byte, wav) {
	out := make([]byte, 0, wavHeaderBytes+2*frames)
	out = little.AppendUint32(append(out, "RIFF"...), uint32(cap(out)-8))
	out = append(out, "WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00"...)
	out = little.AppendUint32(little.AppendUint32(out, uint32(rate)), uint32(2*rate))
	out = little.AppendUint32(append(out, "\x02\x00\x10\x00data"...), uint32(2*frames))
	return out[:cap(out)], wav{rate: rate, sampleBytes: 2, frameBytes: 2, start: wavHeaderBytes, frames: frames}
}

// stamp moves some samples of each second by the least step of 16-bit audio, which nobody hears. Each
// second has some, since a server may cut long audio into pieces and cache those.
func (w wav) stamp(data []byte, stamp uint64) []byte {
	const stamped, step = 64, 1.0 / (1 << 15)
	for second := 0; second < w.frames; second += max(w.rate, stamped) {
		for i := range min(stamped, w.frames-second) {
			switch sample := data[w.start+(second+i)*w.frameBytes:]; {
			case stamp>>i&1 == 0:
			case !w.float:
				sample[max(w.sampleBytes-2, 0)] ^= 1
			case w.sampleBytes == 4:
				little.PutUint32(sample, math.Float32bits(math.Float32frombits(little.Uint32(sample))+step))
			default:
				little.PutUint64(sample, math.Float64bits(math.Float64frombits(little.Uint64(sample))+step))
			}
		}
	}
	return data
}

func (w wav) template(data []byte) Template {
	return Template{Type: WAV, Bytes: len(data), Make: func(_, stamp uint64) []byte { return w.stamp(slices.Clone(data), stamp) }}
}

// Generated audio is a row of syllables without words, at the rate that speech models take.
const (
	soundRate                      = 16000
	soundSyllables, syllableFrames = 16, soundRate / 4
)

func soundTemplate(frames int) Template {
	var syllables [soundSyllables][]byte
	for i := range syllables {
		syllables[i] = syllable(100+7*float64(i), 3+float64(i%5))
	}
	return Template{Type: WAV, Bytes: soundSyllables * 2 * syllableFrames, Make: func(look, stamp uint64) []byte {
		out, w := monoWAV(soundRate, frames)
		random := rand.NewPCG(look, 0)
		for rest := out[w.start:]; len(rest) > 0; {
			rest = rest[copy(rest, syllables[random.Uint64()%soundSyllables]):]
		}
		return w.stamp(out, stamp)
	}}
}

// syllable is a pitch and one of its overtones, which swell and fade.
func syllable(pitch, overtone float64) (samples []byte) {
	for i := range syllableFrames {
		angle := 2 * math.Pi * pitch * float64(i) / soundRate
		loudness := 6000 * math.Sin(math.Pi*float64(i)/syllableFrames)
		samples = little.AppendUint16(samples, uint16(int16(loudness*(math.Sin(angle)+math.Sin(overtone*angle)/2))))
	}
	return samples
}
