package spec

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/media"
	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

const (
	// DefaultAudio is the length of what is transcribed where a scenario gives none.
	DefaultAudio = Duration(10 * time.Second)

	defaultImageSize = "512x512"
	mediaRootKey     = "workload.media_root"
)

var imageSize = regexp.MustCompile(`^\s*(\d{1,6})\s*(?:[xX×*]\s*(\d{1,6})\s*)?$`)

// Sides returns the width and the height of an image size, or zeros.
func Sides(size string) (width, height int) {
	if m := imageSize.FindStringSubmatch(size); m != nil {
		width, _ = strconv.Atoi(m[1])
		height, _ = strconv.Atoi(cmp.Or(m[2], m[1]))
	}
	return width, height
}

// MediaKinds returns the kinds of request by their images and audio. Without a mix there is one, with no name.
func (w Workload) MediaKinds() []Kind {
	if len(w.Mix) > 0 {
		return w.Mix
	}
	return []Kind{{Images: w.Images, ImageSize: w.ImageSize, Audio: w.Audio}}
}

func (w Workload) hasImages() bool {
	return slices.ContainsFunc(w.MediaKinds(), func(k Kind) bool { return k.Images > 0 })
}

// textKeys describe prompts of text, and their answers.
var textKeys = keys("workload.input_tokens", "workload.output_tokens", "sweep.input_tokens", "workload.turns", "cache.shared_prefix",
	"workload.system", "workload.system_file", "workload.tools", "workload.json_schema")

// suitMedia notes what the scenario's API takes. A scenario that was written for chat may be run on transcriptions,
// and then loses its lengths. ownAPI says that the file chose the API.
func (d *draft) suitMedia(api record.API, ownAPI bool) error {
	p, err := protocol.ForAPI(api)
	if err == nil && len(d.phase().Workload.Mix) == 0 {
		d.speaks = p
	}
	if api != record.Transcriptions {
		return nil
	}
	for _, key := range textKeys {
		asked := d.has(key) && (ownAPI || !d.at(key).layer.inFile())
		switch {
		case !d.has(key), asked && key == "workload.output_tokens":
		case asked || !strings.HasPrefix(key, "workload."):
			return d.at(key).Errorf("leave it out; --audio sets the length of a request", "%s has no effect on the transcriptions route, which takes only audio", key)
		default:
			d.remove(key)
		}
	}
	if d.phase().Cache.State == record.Evicted {
		return d.at("cache.state").Errorf("use cold or warm", "a working set is text, which the transcriptions route does not take")
	}
	d.speech = true
	return nil
}

// finishSpeech spells out the audio, and leaves a transcript without a cap unless one was asked for.
func (d *draft) finishSpeech(p *Phase) {
	w := &p.Workload
	w.Speech, w.NaturalStop, w.InputTokens = true, true, nil
	if !d.has("workload.output_tokens") {
		w.OutputTokens = nil
	}
	if w.File() == "" && w.AudioFiles == "" {
		w.Audio = cmp.Or(w.Audio, DefaultAudio)
	}
}

// finishMedia spells out the number and the size of images, and moves those and the audio into the kinds of a mix.
func (d *draft) finishMedia(p *Phase) error {
	w := &p.Workload
	if d.speaks != nil {
		w.NoImages, w.NoAudio = !d.speaks.TakesImages, !d.speaks.TakesAudio
	}
	if d.speech {
		d.finishSpeech(p)
	}
	if !d.has("workload.images") && !w.hasImages() && w.ImageSize+w.ImageFiles != "" {
		w.Images = 1
	}
	for i := range w.Mix {
		k, sizeKey := &w.Mix[i], "workload.image_size"
		k.Images, k.Audio = cmp.Or(k.Images, w.Images), cmp.Or(k.Audio, w.Audio)
		if k.ImageSize != "" {
			k.Images, sizeKey = max(k.Images, 1), itemOf("workload.mix", i)+".image_size"
		}
		k.ImageSize = cmp.Or(k.ImageSize, w.ImageSize)
		if err := d.finishImageSize(&k.ImageSize, k.Images > 0 && w.ImageFiles == "", sizeKey); err != nil {
			return err
		}
	}
	if len(w.Mix) > 0 {
		w.Images, w.Audio = 0, 0
	}
	if !w.hasImages() {
		w.ImageFiles = ""
	}
	return cmp.Or(d.finishImageSize(&w.ImageSize, w.Images > 0 && w.ImageFiles == "", "workload.image_size"), d.finishMediaPaths(w))
}

func (d *draft) finishMediaPaths(w *Workload) error {
	if d.has(mediaRootKey) && d.at(mediaRootKey).layer.inFile() {
		return d.at(mediaRootKey).Errorf("give --media-root DIR", "a scenario file cannot let its rows read further folders")
	}
	check := func(key string, path *string) error {
		*path = d.resolvePath(key, *path)
		if _, err := os.Stat(*path); err != nil && *path != "" {
			return d.at(key).Errorf("a path in a scenario file is relative to that file, and one on the command line to the current folder",
				"cannot read %.300s: %v", *path, textfile.WithoutPath(err))
		}
		return nil
	}
	return cmp.Or(check("workload.image_files", &w.ImageFiles), check("workload.audio_files", &w.AudioFiles), check(mediaRootKey, &w.MediaRoot))
}

func (d *draft) finishImageSize(size *string, generated bool, key string) error {
	if !generated {
		*size = ""
		return nil
	}
	width, height := Sides(cmp.Or(*size, defaultImageSize))
	if min(width, height) < media.LeastSide {
		return d.at(key).Errorf("write WIDTHxHEIGHT, such as 1024x768", "%s is not a size of at least %d pixels a side", words.Quote(*size), media.LeastSide)
	}
	if err := media.Picture(width, height).Check(); err != nil {
		return d.at(key).Errorf("give a smaller size", "%v", err)
	}
	*size = strconv.Itoa(width) + "x" + strconv.Itoa(height)
	return nil
}
