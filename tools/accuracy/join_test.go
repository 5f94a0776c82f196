package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

const milli = int64(time.Millisecond)

// perfectRun is 100 requests at 10 a second, each timed exactly.
func perfectRun() (claims []claim, truths []truth) {
	for i := range int64(100) {
		id, at := fmt.Sprint("r", i), 1_700_000_000_000*milli+i*100*milli
		c, t := claim{id, true, "ok", new(100.0), nil}, truth{ID: id, Arrived: at}
		for since := firstTokenDelay; len(t.Writes) < outputTokens; since += tokenGap {
			c.ChunksUS, t.Writes = append(c.ChunksUS, since.Microseconds()), append(t.Writes, at+int64(since))
		}
		claims, truths = append(claims, c), append(truths, t)
	}
	return claims, truths
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-6) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func summary(t *testing.T, claims []claim, truths []truth) result {
	t.Helper()
	pairs, err := join(claims, truths, testCase{rate: 10})
	if err != nil {
		t.Fatal(err)
	}
	r, err := summarize(testCase{rate: 10}, pairs, truths)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestErrorsAreTakenRequestByRequest(t *testing.T) {
	claims, truths := perfectRun()
	// The two sides hold the same values, so their percentiles would agree.
	truths[3].Writes[0] += 7 * milli
	claims[4].TTFT = new(107.0)
	claims[5].TTFT = new(91.0)
	truths[6].Writes[0] -= 9 * milli
	claims = append(claims, claim{ID: "tail", Status: "cancelled"})
	truths = append(truths, truth{ID: "trial", Arrived: 5})
	slices.Reverse(claims)
	r := summary(t, claims, truths)
	near(t, "p50", r.errorP50, 0)
	near(t, "p99", r.errorP99, 9)
	near(t, "max", r.errorMax, 9)
	near(t, "rate", r.rate, 10)
	near(t, "lateness", r.late, 0)
	near(t, "the server's lateness", r.serverLate, 0)
	if math.Abs(r.concurrency-20.8) > 0.01 {
		t.Errorf("concurrency = %v, want 20.8", r.concurrency)
	}
}

func TestEveryChunkIsHeldAgainstItsWrite(t *testing.T) {
	claims, truths := perfectRun()
	for i := range claims { // of 10,000 chunks, 200 are a little out and 20 far
		claims[i].ChunksUS[40] += 30
		claims[i].ChunksUS[41] -= 30
		if i < 20 {
			claims[i].ChunksUS[99] += 2000
		}
	}
	r := summary(t, claims, truths)
	near(t, "p50", r.chunkP50, 0)
	near(t, "p99", r.chunkP99, 0.03)
	near(t, "p99.9", r.chunkP999, 2)
	near(t, "TTFT", r.errorMax, 0)
}

func TestFallingBehindShows(t *testing.T) {
	claims, truths := perfectRun()
	for i := range truths {
		truths[i].Arrived += int64(i) * 25 * milli
		truths[i].Writes[outputTokens-1] += int64(i) * 26 * milli
	}
	r := summary(t, claims, truths)
	near(t, "rate", r.rate, 8)
	near(t, "lateness", r.late, 98*25)
	near(t, "the server's lateness", r.serverLate, 98)
}

func TestJoinFailsLoudly(t *testing.T) {
	for want, spoil := range map[string]func([]claim, []truth){
		`"r7" has status "timeout"`:      func(c []claim, _ []truth) { c[7].Status = "timeout" },
		`"r7" has no ttft_ms`:            func(c []claim, _ []truth) { c[7].TTFT = nil },
		`"r7" was recorded 2 times`:      func(c []claim, _ []truth) { c[8].ID = "r7" },
		`"r7" reached the server 0`:      func(_ []claim, s []truth) { s[7].ID = "" },
		`"r7" reached the server 2`:      func(_ []claim, s []truth) { s[8].ID = "r7" },
		`"r7" has no receive stamp`:      func(_ []claim, s []truth) { s[7].Arrived = 0 },
		`"r7" was sent 99 tokens`:        func(_ []claim, s []truth) { s[7].Writes = s[7].Writes[1:] },
		`"r7" has the times of 0 chunks`: func(c []claim, _ []truth) { c[7].ChunksUS = nil },
		`"r7" reached the server but is`: func(c []claim, _ []truth) { c[7] = claim{} },
		"99 requests were measured of":   func(c []claim, _ []truth) { c[7].Measured = false },
		"no request was measured":        func(c []claim, _ []truth) { clear(c) },
	} {
		claims, truths := perfectRun()
		spoil(claims, truths)
		if _, err := join(claims, truths, testCase{rate: 10}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestJudgeReadsARunFolder(t *testing.T) {
	claims, truths := perfectRun()
	var lines strings.Builder
	for _, c := range claims {
		fmt.Fprintf(&lines, `{"id":%q,"measured":true,"status":"ok","ttft_ms":100.25,"chunks_us":%s}`+"\n", c.ID, strings.ReplaceAll(fmt.Sprint(c.ChunksUS), " ", ","))
	}
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("requests.jsonl", lines.String())
	write("report.json", `{"status":"invalid","phases":[{"ttft_ms":{"p50":99.5,"p99":102}}]}`)
	r, err := judge(testCase{rate: 10}, dir, truths)
	if err != nil || r.status != "invalid" || r.errorP50 != 0.25 || r.offP50 != 0.5 || r.offP99 != 2 {
		t.Errorf("got %+v, %v; want an invalid run, 0.25 ms out", r, err)
	}
	write("requests.jsonl", lines.String()+`{"id":`)
	if _, err := judge(testCase{rate: 10}, dir, truths); err == nil || !strings.Contains(err.Error(), "record 101") {
		t.Errorf("got %v, want an error that names record 101", err)
	}
}

func TestStatistics(t *testing.T) {
	near(t, "p50", percentile([]float64{4, 1, 3, 2}, 50), 2)
	near(t, "p51", percentile([]float64{4, 1, 3, 2}, 51), 3)
	near(t, "p1", percentile([]float64{4, 1, 3, 2}, 1), 1)
	near(t, "median", median([]float64{4, 1, 3, 2}), 2.5)
	truths := []truth{{Arrived: 1, Writes: []int64{5, 10, 15}}, {Arrived: 12, Writes: []int64{99}}, {Arrived: 30}}
	near(t, "concurrency", meanConcurrency(truths, 10, 20), 1.3)
	near(t, "CPU", microsPerToken(time.Millisecond, truths, 10, 20), 500)
}

func TestRowHoldsMediansAndEveryStatus(t *testing.T) {
	good := result{1230, 0.01, 0.05, 0.2, 123, 255.84, 0.3, 18, 60, 9, 1.5, "complete", 0.02, 0.03, 0.004, 0.02, 0.1}
	bad := result{1230, 5, 50, 200, 100, 200, 30, 40, 90, 10, 2, "invalid", 4, 40, 1, 2, 3}
	cases, err := pickCases("rate-256-tls")
	if err != nil {
		t.Fatal(err)
	}
	const want = "| rate-256-tls | 1230 | 0.010 / 0.050 / 0.200 | 0.004 / 0.020 / 0.100 | 18.0 | 60 | 123.0 / 123.0 (+0.00%) | 255.8 / 255.8 (+0.00%) " +
		"| 0.30 | 9.0 / 1.5 | complete, invalid, complete |\n"
	if got := row(cases[0], &tool{results: []result{good, bad, good}}); got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if _, err := pickCases("rate-16,rate-17"); err == nil {
		t.Error("an unknown case was accepted")
	}
}

func TestAPeerIsJudgedByItsPercentiles(t *testing.T) {
	_, truths := perfectRun()
	truths = append(truths, truth{Arrived: 1, Writes: []int64{900 * milli}}) // a probe of its own
	dir, vllm := t.TempDir(), &peer{name: "vllm-bench", kind: peerKinds["vllm-bench"]}
	for text, want := range map[string]string{
		`{"failed":0,"ttfts":[0.1002,0.1002,0.103]}`: "| rate-10 | vllm-bench | 1 | 0.200 / 3.000 | 0.00 | 0.0 | 0 | 100% |\n",
		`{"failed":1,"ttfts":[0.1,0]}`:               "| rate-10 | vllm-bench | | | | | | **failed** |\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, "result.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c := testCase{name: "rate-10", rate: 10}
		r, err := judgePeer(c, vllm, dir, truths)
		if got := peerRow(c, &tool{vllm, []result{r}, err}); got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

func TestCPUIsTakenWhileTokensFlow(t *testing.T) {
	f := usage{samples: []cpuSample{{0, 0}, {100, 30 * time.Second}, {200, 32 * time.Second}, {300, 40 * time.Second}}}
	if first, last := f.within(50, 299); first != f.samples[1] || last != f.samples[2] {
		t.Errorf("got the samples %v and %v", first, last)
	}
}

func TestEachPeersPercentilesAreFound(t *testing.T) {
	const ttft = `{"avg":9,"p50":1.5,"p99":2}`
	for name, c := range map[string]struct{ file, text string }{
		"nyann-bench": {stdoutFile, `{"itl_ms":{"p50":7,"p99":8},"ttft_ms":` + ttft + `}`},
		"aiperf":      {"result/profile_export_aiperf.json", `{"time_to_first_token":` + ttft + `}`},
		"guidellm":    {"result.json", `{"benchmarks":[{"metrics":{"time_to_first_token_ms":{"errored":{},"successful":{"percentiles":` + ttft + `}}}}]}`},
	} {
		for text, found := range map[string]bool{c.text: true, strings.Replace(c.text, `,"p99":2`, "", 1): false} {
			dir := t.TempDir()
			if err := os.CopyFS(dir, fstest.MapFS{c.file: {Data: []byte(text)}}); err != nil {
				t.Fatal(err)
			}
			if p50, p99, err := peerKinds[name].read(dir); (err == nil) != found || found && (p50 != 1.5 || p99 != 2) {
				t.Errorf("%s: %s gives %v, %v and %v", name, text, p50, p99, err)
			}
		}
	}
}
