package scenarios

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/scenarios/internal/prose"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// The bounds on counting a dataset's text. Where a count costs a generation, only the start of a
// prompt is sent, since the server would refuse one that is too long.
const (
	cheapCounts      = 2048
	costlyCounts     = 8
	costlyCountBytes = 4096
	clipCorrections  = 3
)

// countLongRows counts the text of the first rows that have more bytes than the context has tokens. No others
// can be too long.
func (w *Workload) countLongRows(ctx context.Context, f *fitter) error {
	limit := costlyCounts
	if w.binding.CountIsCheap {
		limit = cheapCounts
	}
	var seen int64
	var sum float64
	for r, err := range w.design.source.all(0) {
		seen++
		if err != nil || seen > w.design.pass.rows || len(f.densities) == limit {
			return err
		}
		if _, counted := f.densities[r.place]; counted || textBytes(r.Turns[0]) == 0 || r.size().context <= int64(f.context) {
			continue
		}
		if len(f.densities) == 0 {
			if f.overhead, err = w.count(ctx, []workfile.Message{{Role: "user"}}); err != nil {
				return err
			}
		}
		err = w.countDensity(ctx, f, r, w.binding.CountIsCheap)
		if err != nil && w.binding.CountIsCheap {
			err = w.countDensity(ctx, f, r, false) // A tokenize route, too, may refuse what is beyond the context.
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.file.Place(r.Line), err)
		}
		sum += f.densities[r.place]
		f.meanDensity = sum / float64(len(f.densities))
	}
	return nil
}

// countDensity finds one row's tokens per byte, from its whole text or from the start of it.
func (w *Workload) countDensity(ctx context.Context, f *fitter, r row, whole bool) error {
	delete(f.densities, r.place)
	probe := r.Turns[0]
	exact := whole && len(r.Turns) == 1 && ofInputs(probe) == nil
	turns := r.Turns
	if ofInputs(probe) != nil {
		_, longest := eachInput(probe)
		turns = []workfile.Turn{longest}
	}
	if !exact {
		var all strings.Builder
		for _, t := range turns {
			for _, m := range t.Messages {
				all.WriteString(m.Content + "\n")
			}
		}
		text := all.String()
		if !whole {
			text = leading(text, min(costlyCountBytes, max(f.context/2, utf8.UTFMax)))
		}
		probe = workfile.Turn{Messages: []workfile.Message{{Role: "user", Content: text}}}
	}
	// The part that clipping keeps may be denser than the whole, so it is counted too.
	for range 1 + clipCorrections {
		n, err := w.count(ctx, probe.Messages)
		if err != nil {
			return err
		}
		if f.densities[r.place] > 0 && n+probe.OutputTokens <= f.context {
			break
		}
		f.densities[r.place] = float64(max(1, n-f.overhead)) / float64(textBytes(probe))
		clipped, _ := f.fit(r) // A refusal is the survey's to report.
		if !exact || clipped.clipped == 0 {
			break
		}
		probe = clipped.Turns[0]
	}
	return nil
}

// count asks the server for the length of some messages under a nonce that no planned prompt has.
func (w *Workload) count(ctx context.Context, messages []workfile.Message) (int, error) {
	w.Probes++
	n, err := w.binding.Count(ctx, withPrefix(prose.Nonce(w.supply("count").nonce(int64(w.Probes))), messages))
	if err != nil {
		return 0, fmt.Errorf("counting a prompt's tokens: %w", err)
	}
	return n, nil
}

// countPrimed learns how much of the first text prompts a cache could serve, where that costs little.
func (w *Workload) countPrimed(ctx context.Context) error {
	d := w.design
	primed := d.pool > 0 || d.primesEveryPrompt() || d.Engine != nil
	if !primed || !d.hasText() || w.binding.Count == nil || !w.binding.CountIsCheap {
		return nil
	}
	w.textTokens = map[int64]int{}
	for _, r := range w.pass.head {
		if _, counted := w.textTokens[r.place]; counted || r.Turns[0].Messages == nil || ofInputs(r.Turns[0]) != nil {
			continue
		}
		n, err := w.count(ctx, r.Turns[0].Messages)
		if err != nil {
			return err
		}
		w.textTokens[r.place] = n
	}
	return nil
}
