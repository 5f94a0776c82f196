package scenarios

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/spec"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// This file makes the requests that have one piece of audio transcribed.

func transcribes(t workfile.Turn) bool { return record.API(t.API) == record.Transcriptions }

// forSpeech leaves of each turn that is to be transcribed only its audio. One from a source without any gets generated
// audio. A transcript is capped only if the phase asks for that, since a cap that cut it would flatter the server.
func (d *design) forSpeech(r row, i int64) (row, error) {
	if d.Workload.Speech && (r.Turns[0].API == "" || !d.mixed()) {
		r.Turns = []workfile.Turn{r.Turns[0]} // A transcript is no answer to build on.
		r.Turns[0].API = string(record.Transcriptions)
	} else if slices.ContainsFunc(r.Turns, transcribes) {
		r.Turns = slices.Clone(r.Turns)
	}
	for n, t := range r.Turns {
		if !transcribes(t) {
			continue
		}
		audio := t.AllMedia()
		if audio == nil && (d.input == nil || d.input.WithMedia == 0) {
			audio = d.added(spec.Kind{Audio: spec.DefaultAudio}, i)
		}
		if len(audio) != 1 || audio[0].IsImage() {
			return r, fmt.Errorf("%sa transcription takes one piece of audio and no image, and this request has %s", d.placeOf(r), mediaNames(audio))
		}
		if !d.lengthAsked {
			t.OutputTokens = 0
		}
		if audio[0].Added {
			t.Expected = "" // It was the answer to the row's text.
		}
		r.Turns[n] = workfile.Turn{
			API: t.API, Model: t.Model, Messages: []workfile.Message{{Role: "user"}}, Media: audio, OutputTokens: t.OutputTokens, CapOnly: true,
			Delay: t.Delay, Link: t.Link, Whole: n > 0, Expected: t.Expected,
		}
	}
	return r, nil
}

func mediaNames(items []workfile.Media) string {
	if items == nil {
		return "none"
	}
	return words.List(words.Each(items[:min(len(items), 4)], func(m workfile.Media) string { return m.Type }), "and")
}

// accountForSpeech says where a transcription is not what its author may think.
func (p *Plan) accountForSpeech(d *design) {
	if !slices.ContainsFunc(d.pass.head, func(r row) bool { return slices.ContainsFunc(r.Turns, transcribes) }) {
		return
	}
	if d.input != nil && d.Workload.Speech {
		p.findOnce("file-altered", filepath.Base(d.input.Path)+": the transcriptions route takes each row's audio, and none of its text, lengths or other fields")
	}
	if d.Workload.OwnAudio == nil && (d.input == nil || d.input.WithMedia == 0) {
		p.findOnce("generated-audio", "generated audio has no words, so its transcript may be far shorter or longer than that of speech; "+
			"for figures that hold for yours, give --audio-files DIR")
	}
}
