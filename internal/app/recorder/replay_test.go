package recorder

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// replay sends a recording as assay run --trace does, and returns the measured requests in the file's order.
func replay(ctx context.Context, t testing.TB, url string, trace []byte, sets ...scenarios.Override) (sent []record.Record) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "trace.jsonl")
	must(os.WriteFile(path, trace, 0o600))
	plan, err := scenarios.Load(ctx, "", append(sets, scenarios.Override{Key: "workload.trace", Value: path})...)
	must(err)
	runner, err := measure.New(plan, measure.Options{
		Endpoint: endpoint.Settings{URL: url}, Dir: filepath.Join(dir, "run"), Progress: progress.New(io.Discard),
		OnRecord: func(r *record.Record) {
			if r.Purpose == record.Measure {
				sent = append(sent, *r)
			}
		},
	})
	must(err)
	defer runner.Close()
	must(runner.Open(ctx))
	must(runner.Run(ctx))
	slices.SortFunc(sent, func(a, b record.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return sent
}

// wantAlike wants each prompt within 2% of its recording, and the hit rate within 5 points.
func wantAlike(t testing.TB, rows []row, sent []record.Record) {
	t.Helper()
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.Session, b.Session) })
	if len(sent) != len(rows) {
		t.Fatalf("%d requests were recorded, and %d replayed", len(rows), len(sent))
	}
	var recorded, replayed struct{ input, cached float64 }
	var worst float64
	for i, r := range sent {
		if r.Status != record.OK || r.InputTokens == nil {
			t.Fatalf("request %d: %+v", i, r)
		}
		worst = max(worst, math.Abs(float64(*r.InputTokens)/float64(rows[i].Input)-1))
		recorded.input, recorded.cached = recorded.input+float64(rows[i].Input), recorded.cached+float64(*cmp.Or(rows[i].Cached, new(0)))
		replayed.input, replayed.cached = replayed.input+float64(*r.InputTokens), replayed.cached+float64(*cmp.Or(r.CachedTokens, new(0)))
	}
	was, is := 100*recorded.cached/recorded.input, 100*replayed.cached/replayed.input
	t.Logf("%d prompts differ by up to %.1f%%; the hit rate was %.1f%%, and is %.1f%%", len(rows), 100*worst, was, is)
	if worst > 0.02 || math.Abs(was-is) > 5 || was < 50 {
		t.Error("the replay is unlike the recording")
	}
}

// The answers are most of these prompts, so they hit the cache only if the replay has the server's own.
func TestAReplayHasTheRecordedLengthsPausesAndHitRate(t *testing.T) {
	for _, keepText := range []bool{false, true} {
		simtest.Subtest(t, fmt.Sprint("text ", keepText), func(t *simtest.T) {
			r := start(t, t.Sim(sim.Defaults()).URL, keepText, new(fakeDisk))
			var users sync.WaitGroup
			for user := range uint64(2) {
				users.Go(func() {
					time.Sleep(time.Duration(user) * 20 * time.Second)
					texts := []string{prose(0, 400)}
					for turn := range uint64(3) {
						texts = append(texts, prose(1+10*user+turn, 30))
						_, body := r.post(chatPath, chat(fmt.Sprintf(`"ignore_eos":true,"max_tokens":%d,`, 150+turn), texts...))
						var reply struct {
							Choices [1]struct{ Message struct{ Content string } }
						}
						t.Must(json.Unmarshal([]byte(body), &reply))
						texts = append(texts, reply.Choices[0].Message.Content)
						time.Sleep(time.Minute)
					}
				})
			}
			users.Wait()
			rows := r.rows()
			slower := sim.Defaults()
			slower.FirstToken = 5 * time.Second
			server := t.Sim(slower)
			sent := replay(t.Context(), t, server.URL, r.disk.data)
			wantAlike(t, rows, sent)
			for i, r := range sent {
				if *r.OutputTokens != 150+i%3 {
					t.Errorf("answer %d has %d tokens", i, *r.OutputTokens)
				}
			}
			log := server.Entries()
			if last, before := log[len(log)-1], log[len(log)-3]; last.Arrived.Sub(before.Ended).Round(time.Millisecond) != time.Minute {
				t.Errorf("the last pause is %v", last.Arrived.Sub(before.Ended))
			}
			if strings.Contains(string(log[len(log)-1].Body), prose(13, 30)) != keepText {
				t.Errorf("the last request is %s", log[len(log)-1].Body)
			}
			if want := "6 requests in 2 sessions"; !strings.Contains(r.summary.String(), want) || !strings.HasSuffix(r.summary.String(), "/v1 --trace 'my trace.jsonl'\n") {
				t.Error(r.summary)
			}
		})
	}
}
