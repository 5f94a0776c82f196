package report

import (
	"slices"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

// conversations makes sessions of three turns, which take a second each and follow each other after a second's pause.
func conversations(n int, edit func(r *record.Record)) (all []*record.Record) {
	for i := range int64(3 * n) {
		r := request(i, 2*i*second, 100_000*(1+i%3), second)
		r.Session, r.Turn, r.Turns, r.Round = i/3, int(i%3), 3, int(i/6)
		r.InputTokens, r.CachedTokens = new(900*(r.Turn+1)), new(800*r.Turn)
		r.ReusableTokens, r.CarriedTokens = 900*r.Turn, 90*min(r.Turn, 1)
		edit(r)
		all = append(all, r)
	}
	return all
}

func TestSessionsAreTimedOrCountedAsUnfinished(t *testing.T) {
	records := conversations(6, func(r *record.Record) {
		switch r.Seq {
		case 1: // a child in the background, which outlasts its parent
			r.EndUS = 7 * second
		case 7:
			fail(r, record.HTTPError)
		case 11:
			cancel(r, record.ByPlan)
		case 14:
			cancel(r, record.ByDrain)
		case 17:
			unmeasured(r, record.Tail)
		}
	})
	records = slices.Delete(records, 8, 9)
	for range 2 {
		rep := figures(t, testRun(), []PhaseLog{closedLoop("p", 1)}, records)
		p := rep.Phases[0]
		same(t, "counts", []int64{p.Sessions.Started, p.Sessions.Finished, p.Sessions.Failed, p.Sessions.CutOff}, "[6,3,1,2]")
		same(t, "time", []any{p.Session.Count, p.Session.Max, p.Rounds[0].Session.Mean, p.Rounds[1].Session.Mean, p.Rounds[2].Session.Mean}, "[3,9000,7000,5000,null]")
		same(t, "finding", slices.Contains(codes(rep), "sessions-unfinished"), "true")
		slices.Reverse(records)
	}
}

func TestDepthsAndThePossibleHitRate(t *testing.T) {
	p := onePhase(t, closedLoop("p", 1), conversations(2, func(*record.Record) {})...)
	var got [][]any
	for _, d := range p.Sessions.Depths {
		got = append(got, []any{d.FromTokens, d.ToTokens, d.Requests, d.TTFT.Mean, int(*d.HitRate * 100), d.PossibleHitRate})
	}
	same(t, "depths", got, "[[500,1000,2,100,0,0],[1000,2000,2,200,44,0.55],[2000,4000,2,300,59,0.7]]")
	same(t, "possible", *p.Sessions.PossibleHitRate == 2880.0/5400, "true")

	p = onePhase(t, closedLoop("p", 1), conversations(2, func(r *record.Record) { r.CachedTokens = nil })...)
	same(t, "without counts of the cache", []any{p.Cache.HitRate, p.Sessions.Depths[2].HitRate, p.Sessions.Depths[2].PossibleHitRate}, "[null,null,0.7]")

	p = onePhase(t, closedLoop("p", 1), conversations(2, func(r *record.Record) {
		r.InputTokens, r.CachedTokens, r.AskedInput = nil, nil, 900*int(one(r.Turn == 0))
	})...)
	same(t, "without usage", p.Sessions.PossibleHitRate, "null")
}

func TestOnlyRecordsThatKnowTheirSessionGiveItsFigures(t *testing.T) {
	for name, records := range map[string][]*record.Record{
		"single requests": steady(4, nil),
		"older records":   conversations(2, func(r *record.Record) { r.Turns = 0 }),
	} {
		p := onePhase(t, closedLoop("p", 1), records...)
		same(t, name, []any{p.Sessions, p.Session.HDR}, `[null,""]`)
	}
}

func TestARunWhoseFirstTurnsAllFailedReachedItsEnd(t *testing.T) {
	records := conversations(2, func(r *record.Record) { fail(r, record.HTTPError) })
	plan := closedLoop("p", 1)
	plan.Requests = new(int64(6))
	rep := figures(t, testRun(), []PhaseLog{plan}, []*record.Record{records[0], records[3]})
	same(t, "outcome", []any{rep.Status, rep.Phases[0].Requests.Unsent, rep.Phases[0].Sessions.Failed}, `["complete",4,2]`)
}

func TestEmbeddingsBesideConversationsAreNeitherSessionsNorMisses(t *testing.T) {
	for _, first := range []*int{new(0), nil} { // Some servers leave out a count of 0.
		records := conversations(2, func(r *record.Record) {
			if r.Turn == 0 {
				r.CachedTokens = first
			}
		})
		for i := range int64(9) {
			r := request(6+i, i*second, 1000, 2000)
			r.Session, r.Inputs, r.InputTokens, r.CachedTokens, r.Tags = 2+i, 4, new(5000), nil, []string{"route embeddings"}
			records = append(records, r)
		}
		p := onePhase(t, closedLoop("p", 1), records...)
		same(t, "sessions", []any{p.Sessions.Started, p.Session.Mean, len(p.Sessions.Depths)}, "[2,5000,3]")
		same(t, "rates", []bool{*p.Cache.HitRate == 2400.0/5400, *p.Sessions.PossibleHitRate == 2880.0/5400}, "[true,true]")
	}
}
