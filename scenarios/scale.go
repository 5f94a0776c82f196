package scenarios

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/workfile"
)

const (
	// scaledBlock is the size of a scaled prompt's blocks: the least that engines commonly cache.
	scaledBlock = 16
	// scaledRun is the number of characters that a scaled text keeps at a stretch.
	scaledRun = 48
)

func (d *design) scaled() bool { return d.Workload.Scale > 0 && d.Workload.Scale < 1 }

// blockSize is the number of tokens that a block id stands for in the phase's rows.
func (d *design) blockSize() int {
	if d.scaled() {
		return min(d.input.BlockSize, scaledBlock)
	}
	return d.input.BlockSize
}

// withScale shrinks every prompt and answer by the phase's scale. Prompts share the same part of themselves as before.
func (d *design) withScale(src rowSource) rowSource {
	if !d.scaled() {
		return src
	}
	return src.changed(func(r row) row {
		r.Turns = slices.Clone(r.Turns)
		for i := range r.Turns {
			d.shrink(&r.Turns[i])
		}
		r.Pack()
		return r
	})
}

func (d *design) shrink(t *workfile.Turn) {
	scale := d.Workload.Scale
	if ids := t.BlockIDs(); ids != nil {
		t.SetBlocks(scaleBlocks(ids, t.InputTokens, d.input.BlockSize, d.blockSize(), scale))
	}
	for _, tokens := range []*int{&t.InputTokens, &t.OutputTokens, &t.Recorded, &t.Estimated} {
		if *tokens > 0 {
			*tokens = max(1, int(math.Round(float64(*tokens)*scale)))
		}
	}
	t.Carried = 0  // The template around each answer would not shrink.
	t.Tokens = nil // Text with their blocks stands in.
	t.Messages = slices.Clone(t.Messages)
	for i := range t.Messages {
		m := &t.Messages[i]
		m.Content, m.Extra = thin(m.Content, scale), thinJSON(m.Extra, scale, false)
	}
	if workfile.Tools(t.Extra) != nil {
		t.Extra = thinJSON(t.Extra, scale, false)
	}
}

// thinJSON thins the prose in the fields of a message or a request: reasoning, and the descriptions and arguments
// of tools. With all it thins every text. Names and structure stay, so that a server still takes them.
func thinJSON(text []byte, scale float64, all bool) []byte {
	var value any
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if len(text) <= scaledRun || d.Decode(&value) != nil {
		return text
	}
	var out bytes.Buffer
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	_ = e.Encode(thinValue("", value, scale, all)) // It was just decoded.
	return bytes.TrimSpace(out.Bytes())
}

func thinValue(key string, value any, scale float64, all bool) any {
	switch v := value.(type) {
	case string:
		if all || key == "description" || key == "reasoning_content" || key == "reasoning" {
			return thin(v, scale)
		} else if key == "arguments" {
			return string(thinJSON([]byte(v), scale, true))
		}
	case []any:
		for i := range v {
			v[i] = thinValue("", v[i], scale, all)
		}
	case map[string]any:
		for name := range v {
			v[name] = thinValue(name, v[name], scale, all)
		}
	}
	return value
}

// scaleBlocks returns the ids of a scaled prompt's full blocks. Each stands for the original prompt up to
// the same share of it, so two prompts part where they did, to within a block.
func scaleBlocks(ids []uint64, tokens, from, to int, scale float64) (scaled []uint64) {
	var chain draw.Key
	for chained := 0; ; {
		end := int(math.Round(float64((len(scaled)+1)*to) / scale))
		needed := int(ceilDiv(int64(end), int64(from)))
		if end > tokens || needed > len(ids) {
			return scaled
		}
		for ; chained < needed; chained++ {
			chain = chain.At(int64(ids[chained]))
		}
		scaled = append(scaled, uint64(chain.At(int64(len(scaled)))))
	}
}

// thin keeps runs of a text at even steps. Whether a character stays depends on its place alone, so texts
// that start alike still do.
func thin(text string, scale float64) string {
	step := int(math.Round(scaledRun / scale))
	var kept strings.Builder
	place := 0
	for _, c := range text {
		if place < scaledRun {
			kept.WriteRune(c)
		}
		place++
		if place == step {
			place = 0
		}
	}
	return kept.String()
}
