package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// This file learns how many tokens a server makes of images and audio. They come on top of a prompt's
// text, which is sized without them.

// mediaProbes is how many different sets of media a phase has counted. Each costs the server a request.
const mediaProbes = 4

// mediaCounts holds what the probes of one server showed.
type mediaCounts struct {
	// text is the length of the probes' text alone, or 0 until that is known.
	text int
	// bySet has the tokens of all of a turn's media, or 0 where the server did not say.
	bySet map[string]int
}

func setOf(items []workfile.Media) string {
	var set strings.Builder
	for _, m := range items {
		fmt.Fprintln(&set, m.Width, m.Height, m.Duration, m.Detail)
	}
	return set.String()
}

// learnMedia readies a phase's images and audio, if it has any.
func (w *Workload) learnMedia(ctx context.Context, b *Binder) error {
	if w.hasMedia, w.templates = w.design.hasMedia(), b.templates; !w.hasMedia {
		return nil
	}
	if err := w.decodeFirstMedia(ctx); err != nil {
		return err
	}
	return w.countMedia(ctx, &b.media)
}

// countMedia probes the first sets of media that the phase sends. A server that refuses the very first stops the run.
func (w *Workload) countMedia(ctx context.Context, counts *mediaCounts) error {
	w.mediaTokens = map[string]int{}
	for _, r := range w.pass.head {
		items := r.Turns[0].AllMedia()
		if _, counted := w.mediaTokens[setOf(items)]; counted || items == nil || transcribes(r.Turns[0]) || w.binding.CountRequest == nil {
			continue
		}
		tokens, err := w.probeMedia(ctx, counts, r)
		if err != nil && len(w.mediaTokens) == 0 {
			return fmt.Errorf("%sthe server did not take a request with images or audio: %w", w.design.placeOf(r), err)
		}
		w.mediaTokens[setOf(items)], w.mostPerItem = tokens, max(w.mostPerItem, tokens/len(items))
		if len(w.mediaTokens) == mediaProbes {
			break
		}
	}
	return nil
}

func (w *Workload) probeMedia(ctx context.Context, counts *mediaCounts, r row) (tokens int, err error) {
	items := r.Turns[0].AllMedia()
	tokens, known := counts.bySet[setOf(items)]
	if known {
		return tokens, nil
	}
	probe := w.withoutPrompt(r.Turns[0])
	probe.OutputTokens = 0
	probe.Extra, probe.Tags, probe.Messages = nil, nil, []record.Message{{Role: "user", Content: "Describe this."}}
	if counts.text == 0 {
		w.Probes++
		if counts.text, err = w.binding.CountRequest(ctx, probe); err != nil {
			return 0, err
		}
	}
	r.Turns = []workfile.Turn{{Media: items}}
	w.Probes++
	w.attach(&probe, sessionPlan{row: r, seed: w.supply("count").cold(int64(w.Probes))}, 0, record.Sizing)
	all, err := w.binding.CountRequest(ctx, probe)
	if err == nil && counts.text > 0 {
		tokens = max(0, all-counts.text)
		counts.bySet[setOf(items)] = tokens
	}
	return tokens, err
}

// addMediaTokens makes a request's lengths those of its whole prompt. One that cannot be known is not stated.
func (w *Workload) addMediaTokens(req *record.Request, t workfile.Turn, primed bool) {
	items := t.AllMedia()
	if items == nil {
		return
	}
	tokens := w.mediaTokens[setOf(items)]
	if tokens == 0 {
		req.InputTokens = 0
	} else if req.InputTokens > 0 {
		req.InputTokens += tokens
	}
	if primed && req.ReusableTokens > 0 {
		req.ReusableTokens += tokens
	}
}

// likelyMediaTokens takes media that were not counted to be like the largest that were.
func (w *Workload) likelyMediaTokens(turns ...workfile.Turn) (tokens int) {
	for _, t := range turns {
		if items := t.AllMedia(); items != nil {
			tokens += cmp.Or(w.mediaTokens[setOf(items)], len(items)*w.mostPerItem)
		}
	}
	return tokens
}
