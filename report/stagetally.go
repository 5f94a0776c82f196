package report

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
	"github.com/assay/assay/report/internal/hist"
	"github.com/assay/assay/report/internal/line"
)

const (
	worstListed = 10
	slowestFrom = 950_000 // parts per million
)

// A stageTally gathers a phase's stages in two passes: the first settles the source and the worst
// requests, and the second counts by them.
type stageTally struct {
	sources []sourceTally
	worst   []SlowRequest

	form         stageForm
	slowFromUS   int64
	join         Join
	all, slowest stageHistograms
	unjoined     hist.H
}

type stageHistograms struct {
	ttft   hist.H
	stages [StageCount]hist.H
}

// addStages fills in the stages of rep's phases.
func (t *runTally) addStages(rep *Report, z *summarizer) (err error) {
	if rep.StageSources, err = StageSources(t.dir); err != nil || len(rep.StageSources) == 0 {
		return err
	}
	tallies := map[string]*stageTally{}
	for i := range rep.Phases {
		tallies[rep.Phases[i].Name] = &stageTally{sources: make([]sourceTally, len(rep.StageSources)), worst: []SlowRequest{}}
	}
	pass := func(add func(*stageTally, *record.Record, []StageEvidence)) error {
		return scanJoined(t.dir, func(r *record.Record, evidence []StageEvidence) error {
			if tally := tallies[r.Phase]; tally != nil {
				add(tally, r, evidence)
			}
			return nil
		})
	}
	if err := pass(func(s *stageTally, r *record.Record, e []StageEvidence) { s.survey(r, e, rep.StageSources) }); err != nil {
		return err
	}
	for name, tally := range tallies {
		var found bool
		if tally.form, found = chooseForm(rep.StageSources, tally.sources); !found {
			delete(tallies, name)
		}
		tally.slowFromUS = t.byName[name].latencies.ttft.At(slowestFrom)
	}
	if err := pass((*stageTally).add); err != nil {
		return err
	}
	for i := range rep.Phases {
		if p := &rep.Phases[i]; tallies[p.Name] != nil {
			p.Stages = tallies[p.Name].result(p.Requests, z)
		}
	}
	return nil
}

func (t *stageTally) survey(r *record.Record, evidence []StageEvidence, sources []StageSource) {
	ttft, ok := line.TTFT(r)
	if !ok || !r.Measured {
		return
	}
	for i, source := range sources {
		t.sources[i].add(stageForm{source: source.Name}.split(r, evidence))
	}
	slow := SlowRequest{ID: r.ID, Seq: r.Seq, SentUS: r.SentUS, TTFTUS: ttft}
	place, _ := slices.BinarySearchFunc(t.worst, slow, func(a, b SlowRequest) int {
		return cmp.Or(cmp.Compare(b.TTFTUS, a.TTFTUS), cmp.Compare(a.Seq, b.Seq))
	})
	if place < worstListed {
		t.worst = slices.Insert(t.worst[:min(len(t.worst), worstListed-1)], place, slow)
	}
}

func (t *stageTally) add(r *record.Record, evidence []StageEvidence) {
	s := t.form.split(r, evidence)
	for i := range t.worst {
		if w := &t.worst[i]; r.Measured && r.Seq == w.Seq {
			w.Stages = s.times
		} else {
			w.Others.add(r, s.times, w.SentUS-r.SentUS)
		}
	}
	ttft, ok := line.TTFT(r)
	if !ok || !r.Measured {
		return
	}
	j := &t.join
	j.Requests++
	j.Duplicate += one(s.duplicate)
	*[...]*int64{&j.Missing, &j.Conflicting, &j.Inconsistent, &j.Incomplete, &j.Joined}[s.outcome]++
	if s.outcome != joined {
		t.unjoined.Add(ttft, 1)
		return
	}
	t.all.add(ttft, s.times, t.form.stages)
	if hist.Top(ttft) >= t.slowFromUS {
		t.slowest.add(ttft, s.times, t.form.stages)
	}
}

// add counts r by what it was doing, age microseconds after it was sent. Its prefill is placed by
// counting back from its first token, so the client's clock is the only one read.
func (o *Others) add(r *record.Record, times *StageTimes, age int64) {
	switch {
	case r.Unwritten || age < 0 || age >= r.EndUS || r.FinishUS != nil && age >= *r.FinishUS:
	case len(r.ChunksUS) > 0 && age >= r.ChunksUS[0]:
		o.Decode++
	case times == nil || times.PrefillUS == nil:
		o.Unknown++
	case age >= r.ChunksUS[0]-*cmp.Or(times.DeliveryUS, new(int64))-*times.PrefillUS:
		o.Prefill++
	default:
		o.Waiting++
	}
}

// add leaves a stage that only some requests have in the unattributed time, so that every stage is
// of the same requests.
func (h *stageHistograms) add(ttft int64, times *StageTimes, stages stageSet) {
	h.ttft.Add(ttft, 1)
	for s := range Unattributed {
		if stages.has(s) {
			h.stages[s].Add(*times.Of(s), 1)
			ttft -= *times.Of(s)
		}
	}
	h.stages[Unattributed].Add(ttft, 1)
}

func (h *stageHistograms) result(z *summarizer) (all StageSummaries) {
	for s := range StageCount {
		*all.Of(s) = z.summary(&h.stages[s], false)
	}
	return all
}

func (t *stageTally) result(counts Counts, z *summarizer) *Stages {
	s := &Stages{
		Coverage: *exact.Ratio(t.join.Joined, max(t.join.Requests, 1)), Source: t.form.source, StageSummaries: t.all.result(z),
		Join: t.join, Slowest: Slowest{z.summary(&t.slowest.ttft, false), t.slowest.result(z)}, Worst: t.worst,
	}
	s.Join.Failed = counts.Failed + counts.Cancelled
	s.Join.JoinedTTFT, s.Join.UnjoinedTTFT = z.summary(&t.all.ttft, false), z.summary(&t.unjoined, false)
	return s
}

// firstTokens sums the TTFT of what the server's own histograms count: the lead-in and the tail too.
type firstTokens struct {
	count int64
	sum   exact.Sum
}

func (f *firstTokens) add(r *record.Record) {
	if inLoad(r) && len(r.ChunksUS) > 0 {
		f.count++
		f.sum.Add(r.ChunksUS[0], 1)
	}
}

func (f *firstTokens) aggregate(server *ServerSums) *Aggregate {
	if server == nil || server.TTFT.Count <= 0 || f.count == 0 {
		return nil
	}
	mean := func(s Sum) *float64 {
		if s.Count <= 0 || s.US < 0 {
			return nil
		}
		return exact.Quotient(big.NewInt(s.US), exact.Product(s.Count, 1000))
	}
	client := new(big.Rat).SetFrac(f.sum.Int(), exact.Product(f.count, 1000))
	a := &Aggregate{
		ClientRequests: f.count, ServerRequests: server.TTFT.Count, ClientTTFT: exact.Float(client),
		ServerTTFT: mean(server.TTFT), Queue: mean(server.Queue), Prefill: mean(server.Prefill),
	}
	if apart := max(f.count-a.ServerRequests, a.ServerRequests-f.count); apart <= f.count/50 && a.ServerTTFT != nil {
		theirs := new(big.Rat).SetFrac(big.NewInt(server.TTFT.US), exact.Product(server.TTFT.Count, 1000))
		a.Difference = exact.Float(client.Sub(client, theirs))
	}
	return a
}
