package main

import (
	"cmp"
	"compress/gzip"
	"embed"
	"encoding/json"
	"math/rand/v2"
	"slices"

	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/loadgen/record"
)

// A noise gives, for a seed, the rounds of some servers that are all the same. Each call of what it
// returns gives the next round of every one of them.
type noise func(seed uint64, servers int) (next func() [][]*record.Record)

// synthetic is log-normal noise, in rounds of the given size. Servers in a duel take turns as in
// A B B A, so each waits out two rounds before every other one of its own.
func synthetic(n gatetest.Noise, requests int, duel bool) noise {
	return func(seed uint64, count int) func() [][]*record.Record {
		var servers []*gatetest.Server
		for i := range count {
			s := gatetest.New(seed<<5|uint64(i), n)
			s.Requests = requests
			if duel {
				s.Idle = func(round int) int { return 2 * ((round + i) % 2) }
			}
			servers = append(servers, s)
		}
		return func() (rounds [][]*record.Record) {
			for _, s := range servers {
				rounds = append(rounds, s.Answers())
			}
			return rounds
		}
	}
}

//go:embed testdata/*.jsonl.gz
var recordings embed.FS

// A recorded request is a line of a recording.
type recorded struct {
	Run       string  `json:"run"`
	Round     int     `json:"round"`
	Seq       int64   `json:"seq"`
	Measured  bool    `json:"measured"`
	PlannedUS int64   `json:"planned_us"`
	SentUS    int64   `json:"sent_us"`
	ChunksUS  []int64 `json:"chunks_us"`
	FinishUS  int64   `json:"finish_us"`
}

// A recording holds the measured requests of each of its runs, by round and in the order of the plan.
type recording map[string][][]recorded

// mustRead panics, since the files are part of the program.
func mustRead(name string) recording {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	file, err := recordings.Open("testdata/" + name + ".jsonl.gz")
	must(err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	must(err)
	var all []recorded
	for lines := json.NewDecoder(text); lines.More(); {
		var r recorded
		must(lines.Decode(&r))
		if r.Measured {
			all = append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b recorded) int { return cmp.Or(cmp.Compare(a.Round, b.Round), cmp.Compare(a.Seq, b.Seq)) })
	runs := recording{}
	for _, r := range all {
		if r.Round == len(runs[r.Run]) {
			runs[r.Run] = append(runs[r.Run], nil)
		}
		runs[r.Run][r.Round] = append(runs[r.Run][r.Round], r)
	}
	return runs
}

// answers turns a round into records. Only under a schedule does a request's wait to be sent count.
func answers(round []recorded, scheduled bool) (records []*record.Record) {
	for _, r := range round {
		answer := gatetest.Answer(slices.Clone(r.ChunksUS), r.FinishUS)
		if scheduled {
			answer.PlannedUS, answer.SentUS = r.PlannedUS, r.SentUS
		}
		records = append(records, answer)
	}
	return records
}

// resampled draws rounds from a recorded duel, with replacement, and swaps the sides of each at random.
// Whichever side goes first in a round gets requests that went first.
func (r recording) resampled(scheduled bool) noise {
	return func(seed uint64, _ int) func() [][]*record.Record {
		random := rand.New(rand.NewPCG(seed, 1))
		sides, round := [2][][]recorded{r["baseline"], r["candidate"]}, -1
		return func() [][]*record.Record {
			round++
			at := random.IntN(len(sides[0]))
			swap := (at + round) % 2
			return [][]*record.Record{answers(sides[1-swap][at], scheduled), answers(sides[swap][at], scheduled)}
		}
	}
}

// replayed gives runs of a recording as they were. The seed picks one of the pairs, the candidate first.
func (r recording) replayed(pairs [][2]string) noise {
	return func(seed uint64, _ int) func() [][]*record.Record {
		pair, round := pairs[int(uint32(seed))%len(pairs)], -1
		return func() [][]*record.Record {
			round++
			return [][]*record.Record{answers(r[pair[0]][round], false), answers(r[pair[1]][round], false)}
		}
	}
}
