package gatetest

import (
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// Answer returns the record of a request that succeeded, with a token in each chunk.
func Answer(chunksUS []int64, finishUS int64) *record.Record {
	return &record.Record{
		Measured: true, Status: record.OK, FinishReason: "length", ChunksUS: chunksUS, FinishUS: &finishUS, EndUS: finishUS, AnswerUS: &chunksUS[0],
		PromptChars: 5 * inputTokens, InputTokens: new(inputTokens), OutputTokens: new(len(chunksUS)), OutputChars: 5 * len(chunksUS),
	}
}

// answerTokens is the length of the answers that a Server gives.
const answerTokens = 8

// Answers returns the server's next round as records. A request's tokens come evenly, so its E2E
// follows from its TTFT and its ITL.
func (s *Server) Answers() (round []*record.Record) {
	ttft, itl := s.draw(TTFT), s.draw(ITL)
	s.answered++
	for i := range ttft {
		chunks := make([]int64, answerTokens)
		for k := range chunks {
			chunks[k] = ttft[i] + int64(k)*itl[i]
		}
		round = append(round, Answer(chunks, chunks[answerTokens-1]))
	}
	return round
}

// A Log gathers rounds of records into a run of one phase, whose requests all succeeded.
type Log struct {
	ID string
	// Scheduled has the run follow a schedule, where it would be a closed loop.
	Scheduled bool
	// Turns is set for a side of a duel, whose rounds are each a block.
	Turns *report.Interleaving

	records []*record.Record
	rounds  []report.Round
}

// Rounds returns the number that were added.
func (l *Log) Rounds() int { return len(l.rounds) }

// Add numbers a round's records, and keeps them.
func (l *Log) Add(round []*record.Record) {
	var ttft, itl, e2e []int64
	for _, r := range round {
		r.Phase, r.Seq, r.Round = "main", int64(len(l.records)), len(l.rounds)
		if l.Turns != nil {
			r.Block = r.Round
		}
		l.records = append(l.records, r)
		lag := r.SentUS - r.PlannedUS
		ttft = append(ttft, lag+r.ChunksUS[0])
		e2e = append(e2e, lag+*r.FinishUS)
		for k := 1; k < len(r.ChunksUS); k++ {
			itl = append(itl, r.ChunksUS[k]-r.ChunksUS[k-1])
		}
	}
	summed := Round(len(l.rounds), ttft, itl, e2e)
	if l.Scheduled {
		summed.Throughput = throughput(int64(len(round)), 1e6)
	}
	l.rounds = append(l.rounds, summed)
}

// Run returns the run so far.
func (l *Log) Run() analysis.Run {
	rep := Report(l.ID, l.rounds)
	rep.Run.Interleaving = l.Turns
	if l.Scheduled {
		rep.Phases[0].Plan.Load = record.Load{Arrival: record.Poisson, Rate: 1}
	}
	records := slices.Clip(l.records)
	return analysis.Run{Report: rep, Records: func(yield func(*record.Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}}
}
