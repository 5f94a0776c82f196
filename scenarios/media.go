package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/media"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/spec"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// This file plans the images and audio that a phase adds to its rows.

type galleryKey struct {
	path   string
	images bool
}

// galleries holds a scenario's files of images and audio, so that each is read once however many phases send it.
type galleries map[galleryKey]*media.Gallery

func (all galleries) open(w *spec.Workload) error {
	open := func(key galleryKey) (g *media.Gallery, err error) {
		if g = all[key]; g == nil && key.path != "" {
			g, err = media.OpenGallery(key.path, key.images)
			all[key] = g
		}
		return g, err
	}
	var imagesErr, audioErr error
	w.OwnImages, imagesErr = open(galleryKey{w.ImageFiles, true})
	w.OwnAudio, audioErr = open(galleryKey{w.AudioFiles, false})
	return cmp.Or(imagesErr, audioErr)
}

// hashGalleries puts the hash of the files in the place of their paths.
func hashGalleries(w *spec.Workload) {
	w.MediaRoot = ""
	if w.OwnImages != nil {
		w.ImageFiles = w.OwnImages.Digest
	}
	if w.OwnAudio != nil {
		w.AudioFiles = w.OwnAudio.Digest
	}
}

// added returns the images and audio that a kind of request gets in the ith row.
func (d *design) added(k spec.Kind, i int64) (all []workfile.Media) {
	add := func(generated media.Item, files *media.Gallery, nth int64) {
		if files != nil {
			generated = files.Items[nth%int64(len(files.Items))]
		}
		all = append(all, workfile.Media{Item: generated, Added: true, Look: uint64(d.key.Named("media").At(i).At(int64(len(all))))})
	}
	for n := range k.Images {
		add(media.Picture(spec.Sides(k.ImageSize)), d.Workload.OwnImages, i*int64(k.Images)+int64(n))
	}
	if k.Audio > 0 || d.Workload.OwnAudio != nil && !slices.ContainsFunc(d.Workload.Mix, func(k spec.Kind) bool { return k.Audio > 0 }) {
		add(media.Sound(k.Audio.D()), d.Workload.OwnAudio, i)
	}
	return all
}

func (d *design) hasMedia() bool {
	w := d.Workload
	return d.input != nil && d.input.WithMedia > 0 || w.AudioFiles != "" || w.Speech ||
		slices.ContainsFunc(w.MediaKinds(), func(k spec.Kind) bool { return k.Images > 0 || k.Audio > 0 || k.API == record.Transcriptions })
}

// withMedia gives each whole prompt the phase's images and audio, which a turn that adds to it carries on.
// It refuses a row that is then over the limits.
func (d *design) withMedia(src rowSource) rowSource {
	if !d.hasMedia() {
		return src
	}
	kinds := d.Workload.MediaKinds()
	return func(from int64, visit func(row) bool) error {
		i := from
		var refusal error
		err := src(from, func(r row) bool {
			kind := kinds[max(0, slices.IndexFunc(kinds, func(k spec.Kind) bool { return k.Name == r.kind }))]
			if added := d.added(kind, i); added != nil {
				r.Turns = slices.Clone(r.Turns)
				for t := range r.Turns {
					if r.fresh(t) {
						r.Turns[t].Media = slices.Concat(r.Turns[t].Media, added)
					}
				}
			}
			if r, refusal = d.forSpeech(r, i); refusal == nil {
				refusal = d.checkMedia(r)
			}
			i++
			return refusal == nil && visit(r)
		})
		return errors.Join(err, refusal)
	}
}

func (d *design) checkMedia(r row) error {
	items, bytes := make([]int, len(r.Turns)), make([]int, len(r.Turns))
	for i, t := range r.Turns {
		if before := r.After(i); !r.fresh(i) {
			items[i], bytes[i] = items[before], bytes[before]
		}
		for _, m := range t.AllMedia() {
			items[i], bytes[i] = items[i]+1, bytes[i]+m.Bytes
		}
		if items[i] > media.MaxItems || bytes[i] > media.MaxBytes {
			return fmt.Errorf("%sa request with %d images or pieces of audio, of %d MiB in all, is over the limit of %d and %d MiB",
				d.placeOf(r), items[i], bytes[i]>>20, media.MaxItems, media.MaxBytes>>20)
		}
	}
	return nil
}

// placeOf starts a message about a row with its file and line, if it has any.
func (d *design) placeOf(r row) string {
	if d.input == nil {
		return ""
	}
	return d.input.Place(r.Line) + ": "
}

// mostMediaTokens bounds what a turn's images and audio cost, before any server has been asked.
func mostMediaTokens(t workfile.Turn) (tokens int64) {
	for _, m := range t.AllMedia() {
		tokens += int64(m.MostTokens())
	}
	return tokens
}

func mediaBytes(t workfile.Turn) (n int) {
	for _, m := range t.AllMedia() {
		n += 200 + len(m.Data)
	}
	return n
}

// mediaSummary describes what a phase that is no mix adds to each request.
func (d *design) mediaSummary() (parts []string) {
	switch w := d.Workload; {
	case w.ImageFiles != "" && w.Images > 0:
		parts = append(parts, words.Plural(w.Images, "image")+" from "+filepath.Base(w.ImageFiles))
	case w.Images > 0:
		parts = append(parts, words.Plural(w.Images, "image")+" of "+w.ImageSize)
	}
	switch w := d.Workload; {
	case w.AudioFiles != "":
		parts = append(parts, "audio from "+filepath.Base(w.AudioFiles))
	case w.Audio > 0:
		parts = append(parts, w.Audio.String()+" of audio")
	}
	return parts
}

// accountForMedia says what of the user's images and audio is not sent as it is.
func (p *Plan) accountForMedia(d *design) {
	p.accountForSpeech(d)
	var sources []string
	if d.input != nil && d.input.WithMedia > 0 {
		sources = append(sources, filepath.Base(d.input.Path))
	}
	for _, g := range []*media.Gallery{d.Workload.OwnImages, d.Workload.OwnAudio} {
		if g == nil {
			continue
		}
		sources = append(sources, g.Name)
		if g.Others > 0 {
			p.findOnce("file-rows-skipped", fmt.Sprintf("%s: %s left out: no %s", g.Name, words.Plural(g.Others, "file"), g.Formats))
		}
	}
	if sources != nil && d.Agreement == nil {
		p.findOnce("file-altered", strings.Join(sources, ", ")+": so that no cache knows them, images are encoded again as JPEG or PNG, "+
			"with one corner changed and no metadata, and audio is sent as WAV, with a few samples changed")
	}
}
