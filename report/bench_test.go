package report

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

var (
	benchRecords = flag.Int("records", 100_000, "the length of BenchmarkCheck's run")
	benchRounds  = flag.Int("rounds", 10, "the rounds of BenchmarkCheck's run")
)

// hundredChunks makes a request whose tokens come about 20 ms apart.
func hundredChunks(random *rand.Rand, seq int) *record.Record {
	chunks := make([]int64, 100)
	at := 50_000 + random.Int64N(100_000)
	for i := range chunks {
		chunks[i] = at
		at += 10_000 + random.Int64N(20_000)
	}
	return request(int64(seq), int64(seq)*2000, chunks...)
}

func BenchmarkAppend(b *testing.B) {
	w, _ := start(b, testRun(), nil, nil)
	r := hundredChunks(rand.New(rand.NewPCG(1, 2)), 0)
	b.ReportAllocs()
	for b.Loop() {
		must(b, w.Append(r))
	}
}

func BenchmarkCheck(b *testing.B) {
	w, dir := start(b, testRun(), []PhaseLog{closedLoop("p", 1024)}, nil)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range *benchRecords {
		r := hundredChunks(random, i)
		r.Round = i * *benchRounds / *benchRecords
		must(b, w.Append(r))
	}
	_, err := w.Finish("")
	must(b, err)
	for b.Loop() {
		_, err := Check(dir)
		must(b, err)
	}
}
