package gate

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/loadgen/record"
)

func embedded(values ...float32) *record.Answer {
	packed, _ := binary.Append(nil, binary.LittleEndian, values)
	return &record.Answer{Results: &record.Results{Vectors: []string{base64.StdEncoding.EncodeToString(packed)}}}
}

func ranked(scores ...float64) *record.Answer {
	a := new(record.Results)
	for i, score := range scores {
		a.Scores = append(a.Scores, record.Score{Index: i, Value: score})
	}
	return &record.Answer{Results: a}
}

// giving returns a run with these results for its fixed texts, in order.
func giving(t *testing.T, run analysis.Run, results ...*record.Answer) analysis.Run {
	var err error
	run.Answers, err = agreement.Collect(func(yield func(*record.Record, error) bool) {
		for i, a := range results {
			a.Prompt = fmt.Sprint(i)
			yield(&record.Record{Status: record.OK, Inputs: 1, Answer: a}, nil)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestVectorsAndRankings(t *testing.T) {
	type all = []*record.Answer
	one, other := logged(1, nil), logged(2, nil)
	vectors, ranking := all{embedded(1, 0), embedded(3, 4)}, all{ranked(3, 2, 1)}
	for name, c := range map[string]struct {
		baseline, candidate all
		policy              string
		status              int
		fact                string
	}{
		"scaled and rounded":    {vectors, all{embedded(2, 0.01), embedded(6, 8)}, "", 0, "embeds as the baseline"},
		"one vector turned":     {vectors, all{embedded(1, 0), embedded(4, 3)}, "", 1, "embeds otherwise"},
		"turned, and allowed":   {vectors, all{embedded(1, 0), embedded(4, 3)}, "agreement: {min_cosine: 95%}", 0, "embeds as the baseline"},
		"another dimension":     {vectors, all{embedded(1, 0, 0), embedded(3, 4, 0)}, "", 1, "embeds otherwise"},
		"one request failed":    {vectors, all{embedded(1, 0)}, "", 3, "failed 1 request"},
		"every request failed":  {vectors, nil, "", 3, "none of the same texts"},
		"scores on a new scale": {ranking, all{ranked(0.9, 0.2, 0.1)}, "", 0, "ranks as the baseline"},
		"a pair swapped":        {ranking, all{ranked(3, 1, 2)}, "", 1, "ranks otherwise"},
		"swapped, and allowed":  {ranking, all{ranked(3, 1, 2)}, "agreement: {min_same_order: 60%}", 0, "ranks as the baseline"},
		"a limit on neither":    {ranking, ranking, "agreement: {min_cosine: 95%}", 3, "needs a baseline that embeds"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, judged(t, c.policy, Options{}, giving(t, one, c.baseline...), giving(t, other, c.candidate...)), c.status, c.fact)
		})
	}
}
