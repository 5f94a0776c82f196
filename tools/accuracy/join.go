package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
)

// claim is what Assay says of a request, in requests.jsonl. For embeddings E2E stands in for TTFT.
type claim struct {
	ID       string   `json:"id"`
	Measured bool     `json:"measured"`
	Status   string   `json:"status"`
	TTFT     *float64 `json:"ttft_ms"`
	ChunksUS []int64  `json:"chunks_us"`
}

func readClaims(path string) (claims []claim, _ error) {
	data, err := os.ReadFile(path)
	for line := range bytes.Lines(data) {
		var c struct {
			claim
			Inputs int
			E2E    *float64 `json:"e2e_ms"`
		}
		if err := json.Unmarshal(line, &c); err != nil {
			return nil, fmt.Errorf("requests.jsonl, record %d: %w", len(claims)+1, err)
		}
		if c.Inputs > 0 {
			c.TTFT = c.E2E
		}
		claims = append(claims, c.claim)
	}
	return claims, err
}

// pair is a measured request as both sides saw it.
type pair struct {
	truth
	claimedMs float64
	chunksUS  []int64
}

// chunkErrors appends each chunk's time less that of its write, in milliseconds and without sign.
func (p pair) chunkErrors(to []float64) []float64 {
	for i, us := range p.chunksUS {
		to = append(to, math.Abs(float64(us)/1e3-float64(p.Writes[i]-p.Arrived)/1e6))
	}
	return to
}

func (p pair) trueMs() float64  { return float64(p.Writes[0]-p.Arrived) / 1e6 }
func (p pair) errorMs() float64 { return p.claimedMs - p.trueMs() }

func sortByArrival(pairs []pair) {
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.Arrived, b.Arrived) })
}

// join pairs every measured request with its truth, in order of arrival, or
// fails: the requests that went missing could be the ones timed worst. There must
// be as many as the case asks for.
func join(claims []claim, truths []truth, asked testCase) ([]pair, error) {
	served, recorded := map[string][]truth{}, map[string]int{}
	for _, t := range truths {
		served[t.ID] = append(served[t.ID], t)
	}
	for _, c := range claims {
		recorded[c.ID]++
	}
	var (
		pairs    []pair
		problems []string
	)
	for _, c := range claims {
		if !c.Measured {
			continue
		}
		if why := mismatch(c, recorded[c.ID], served[c.ID], asked); why != "" {
			problems = append(problems, fmt.Sprintf("request %q %s", c.ID, why))
			continue
		}
		pairs = append(pairs, pair{served[c.ID][0], *c.TTFT, c.ChunksUS})
	}
	sortByArrival(pairs)
	problems = append(problems, unrecorded(pairs, truths, recorded)...)
	if len(problems) > 0 {
		return nil, fmt.Errorf("the join is incomplete, with %d requests joined and %d not:\n\t%s",
			len(pairs), len(problems), strings.Join(problems[:min(5, len(problems))], "\n\t"))
	}
	if len(pairs) == 0 {
		return nil, errors.New("the join is incomplete: no request was measured")
	}
	if want := asked.requests(); want != 0 && len(pairs) != want {
		return nil, fmt.Errorf("the join is incomplete: %d requests were measured of %d asked for", len(pairs), want)
	}
	return pairs, nil
}

func mismatch(c claim, recorded int, served []truth, asked testCase) string {
	tokens := asked.output()
	switch {
	case c.Status != "ok":
		return fmt.Sprintf("has status %q", c.Status)
	case c.TTFT == nil:
		return "has no ttft_ms"
	case recorded != 1:
		return fmt.Sprintf("was recorded %d times", recorded)
	case len(served) != 1:
		return fmt.Sprintf("reached the server %d times", len(served))
	case served[0].Arrived == 0:
		return "has no receive stamp from the server's kernel"
	case len(served[0].Writes) != tokens:
		return fmt.Sprintf("was sent %d tokens, not %d", len(served[0].Writes), tokens)
	case asked.vectors == "" && len(c.ChunksUS) != tokens:
		return fmt.Sprintf("has the times of %d chunks, not %d", len(c.ChunksUS), tokens)
	}
	return ""
}

// unrecorded finds requests that came among the measured ones and are in no
// record. Those before them may be Assay's trial and sizing requests.
func unrecorded(pairs []pair, truths []truth, recorded map[string]int) (problems []string) {
	for _, t := range truths {
		if len(pairs) > 0 && recorded[t.ID] == 0 && t.Arrived >= pairs[0].Arrived && t.Arrived <= pairs[len(pairs)-1].Arrived {
			problems = append(problems, fmt.Sprintf("request %q reached the server but is not in requests.jsonl", t.ID))
		}
	}
	return problems
}
