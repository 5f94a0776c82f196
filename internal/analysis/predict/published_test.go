package predict

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// timed sends one request, and times its first frame at the client.
func timed(t *testing.T, client *http.Client, url string, origin time.Time) *record.Record {
	t.Helper()
	body := `{"model":"sim","prompt":"one two three","max_tokens":1,"stream":true}`
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/completions", strings.NewReader(body))
	must(t, err)
	sent := time.Now()
	reply, err := client.Do(req)
	must(t, err)
	defer reply.Body.Close()
	_, err = bufio.NewReader(reply.Body).ReadString('\n')
	must(t, err)
	first := time.Since(sent).Microseconds()
	_, err = io.Copy(io.Discard, reply.Body)
	must(t, err)
	return &record.Record{Phase: "p", Measured: true, Purpose: record.Measure, Status: record.OK, SentUS: sent.Sub(origin).Microseconds(),
		ChunksUS: []int64{first}, FinishUS: &first, EndUS: first, InputTokens: new(3), OutputTokens: new(1)}
}

// publishedRun is the simulator, on a fake clock, with the stages of a published TensorRT-LLM measurement.
func publishedRun(t *testing.T) (splits []report.Split) {
	t.Helper()
	simtest.Run(t, func(t *simtest.T) {
		const us = time.Microsecond
		origin := time.Now()
		client := t.Client()
		server := t.Sim(sim.Config{FirstToken: 34940 * us,
			Delays: sim.Delays{Admission: 2690 * us, Queued: 5650 * us, Delivery: 2040 * us, Outside: 5240 * us}})
		for i := range 20 {
			rec := timed(t.T, client, server.URL, origin)
			rec.ID = fmt.Sprint(i)
			s := server.Entries()[i].Stages
			splits = append(splits, report.Split{Record: rec, Stages: &report.StageTimes{
				AdmissionUS: &s.AdmissionUS, QueueUS: &s.QueueUS, PrefillUS: &s.PrefillUS, DeliveryUS: &s.DeliveryUS}})
		}
	})
	return splits
}

func TestAConstantCannotExplainThePublishedGap(t *testing.T) {
	r := simulate(t, traceOf(t, publishedRun(t)...), 0, 16.53, nil)
	near(t, "measured TTFT", &r.TTFT.Measured.Mean, 50.56)
	// The gap is the same for every request, so a fitted constant would look perfect.
	near(t, "p5 of the gap", &r.TTFT.Gap.P5, 34.03)
	near(t, "p95 of the gap", &r.TTFT.Gap.P95, 34.03)
	near(t, "time outside the simulator", r.Constant.Outside, 9.97)
	near(t, "gap inside it", r.Constant.Inside, 24.06)
	if r.Constant.Answer != Cannot {
		t.Errorf("the answer is %+v", r.Constant)
	}
	gaps := map[string]float64{"admission": 2.69, "queue": 5.65, "prefill": 18.41, "delivery": 2.04, "unattributed": 5.24}
	if len(r.Stages) != len(gaps) {
		t.Fatalf("the stages are %+v", r.Stages)
	}
	for _, s := range r.Stages {
		near(t, s.Name, s.Gap, gaps[s.Name])
		if s.Modelled != (s.Name == "queue" || s.Name == "prefill") {
			t.Errorf("%s is modelled: %v", s.Name, s.Modelled)
		}
	}
}
