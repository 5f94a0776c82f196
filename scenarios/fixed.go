package scenarios

import (
	"bytes"
	"slices"
	"strings"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/prose"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// topics are texts to embed or rank, each a query and passages that answer it less and less well. They are
// model-written. A stored run is compared only by those that it shares with the other.
var topics = [][5]string{
	{"How long should an egg be boiled?", "Boil an egg for six minutes for a soft yolk, and ten for a hard one.",
		"Eggs peel more easily if they are cooled in water after boiling.", "A hen lays about one egg a day.", "Pasta needs ten minutes in boiling water."},
	{"Why does the tide rise and fall?", "Tides are caused by the pull of the Moon and the Sun on the oceans.",
		"Most coasts have two high tides a day.", "The Moon goes round the Earth in 27 days.", "Prices rise and fall with demand."},
	{"How do I undo my last git commit?", "Run git reset --soft HEAD~1 to undo the last commit and keep its changes.",
		"git revert adds a commit that reverses an earlier one.", "A commit records the state of a repository.", "Press Ctrl+Z to undo typing."},
	{"Which city is the capital of Spain?", "Madrid is the capital and the largest city of Spain.",
		"Madrid es la capital de España desde 1561.", "Barcelona is a port city in Spain.", "北京是中国的首都。"},
}

const (
	fixedInputs = 8
	// fixedBytes is more than any of the topics' texts has, with its query.
	fixedBytes   = 128
	longestFixed = 2000
)

// Fixed returns a few requests to embed or rank whose texts are the same on every server, so that their
// results can be compared. It returns none for a phase that only generates.
func (w *Workload) Fixed() (all []record.Request) {
	for _, like := range w.design.kindsOfInputs() {
		for _, t := range w.fixedTurns(like) {
			req := w.request(t, promptSeed{bare: true})
			if t.Extra != nil { // Vectors are the same in either encoding.
				t.Extra = bytes.TrimPrefix(without(t.Extra, "encoding_format"), []byte("{}"))
			}
			req.Keep, req.Tags = answerToKeep(t), nil
			req.Keep.Prompt = strings.TrimSpace(req.Keep.Prompt + " " + req.Model)
			all = append(all, req)
		}
	}
	return all
}

// kindsOfInputs returns the first turn for each route and model, as it was before it met a server.
func (d *design) kindsOfInputs() (kinds []workfile.Turn) {
	for _, r := range d.pass.head {
		for _, t := range r.Turns {
			if ofInputs(t) != nil && !slices.ContainsFunc(kinds, func(k workfile.Turn) bool { return k.API == t.API && k.Model == t.Model }) {
				kinds = append(kinds, t)
			}
		}
	}
	return kinds
}

// fixedTurns gives each topic a turn like another. In one more, the texts follow a filler of over half that
// one's length, so that a server which cuts them short gives other results.
func (w *Workload) fixedTurns(like workfile.Turn) (turns []workfile.Turn) {
	n, longest := eachInput(like)
	words := min(max(like.InputTokens, wordsOf(longest))*3/5-fixedBytes/8, longestFixed)
	for i := range len(topics) + 1 {
		own, next, filler := topics[i%len(topics)], topics[(i+1)%len(topics)], ""
		if i == len(topics) {
			filler = w.text.Render(prose.Segment{End: max(words, 1)}) + " "
		}
		t := workfile.Turn{API: like.API, Model: like.Model, Extra: like.Extra}
		texts := slices.Concat(own[1:], next[1:])
		if ofInputs(like).Ranks {
			t.Messages = []workfile.Message{{Role: record.QueryRole, Content: own[0]}}
		} else {
			texts = texts[:min(n, fixedInputs)]
		}
		for _, text := range texts {
			t.Messages = append(t.Messages, workfile.Message{Role: record.InputRole, Content: filler + text})
		}
		turns = append(turns, t)
	}
	return turns
}

// fixedBound is the most that those requests can cost.
func (d *design) fixedBound() (c cost) {
	for _, like := range d.kindsOfInputs() {
		short := cost{1, fixedInputs * fixedBytes, 0}.times(int64(len(topics) + 1))
		c = c.plus(short).plus(cost{0, fixedInputs * sizeOfInputs(like).context, 0})
	}
	return c
}
