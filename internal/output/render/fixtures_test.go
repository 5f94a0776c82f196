package render

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

func sampleSummary(n int64, median float64) report.Summary {
	s := report.Summary{Count: n, Mean: new(median * 1.06), P50: &median, P90: new(median * 1.3), P95: new(median * 1.5), P99: new(median * 2.1), Max: new(median * 2.4)}
	if n < 100 {
		s.TooFew = []string{"p95"}
	}
	if n < 500 {
		s.TooFew = append(s.TooFew, "p99")
	}
	return s
}

func sampleLatencies(n int64, ttft, itl float64) report.Latencies {
	return report.Latencies{TTFT: sampleSummary(n, ttft), TTFTFromPlan: sampleSummary(n, ttft+2), ITL: sampleSummary(63*n, itl), TPOT: sampleSummary(n, itl*1.06),
		E2E: sampleSummary(n, ttft+63*itl), E2EFromPlan: sampleSummary(n, ttft+63*itl+2)}
}

func samplePhase(name string, users int, ttft, itl float64) report.Phase {
	rate := float64(users) * 1000 / (ttft + 63*itl)
	return report.Phase{Name: name, Latencies: sampleLatencies(200, ttft, itl),
		Plan:        report.PhaseLog{Phase: record.Phase{Name: name, Cache: record.Cold, Load: record.Load{Arrival: record.Closed, Concurrency: users}}},
		Requests:    report.Counts{Planned: 200, Sent: 200, OK: 200},
		Tokens:      report.Tokens{Input: new(int64(200 * 1024)), Cached: new(int64(0)), Output: new(int64(200 * 64))},
		Concurrency: report.Concurrency{Planned: &users, Peak: users, Mean: new(float64(users) * 0.997)},
		Throughput:  report.Throughput{Requests: &rate, InputTokens: new(rate * 1024), OutputTokens: new(rate * 64)},
		Cache:       report.Cache{Intent: record.Cold, Verdict: report.Confirmed, Reason: "no request found more than the chat template in the cache", HitRate: new(0.0)},
	}
}

func sampleReport(scenario string, phases ...report.Phase) *report.Report {
	return &report.Report{Schema: "assay.report/v1", Status: report.Complete, Phases: phases,
		Spent: report.Spent{Requests: 441, InputTokens: 451_584, OutputTokens: 26_112},
		Run: report.Run{ID: "20260301-120000-k3f9", Started: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), Scenario: scenario, Digest: "5f2b8c1d",
			Settings: json.RawMessage(`{ "seed": 1 }`),
			Client:   report.Client{Version: "v1.0.0", Go: "go1.26", OS: "linux", Arch: "amd64", CPUs: 8, Clock: record.KernelClock},
			Target:   report.Target{URL: "http://localhost:8000/v1", Model: "smol", API: record.Chat, Protocol: "HTTP/1.1", Temperature: new(0.0), TimeoutUS: 600e6},
			Engine:   report.Engine{Name: "vllm", Version: "0.32.0"}}}
}

func coldWarmReport() *report.Report {
	warm := samplePhase("warm", 8, 21.4, 9.1)
	warm.Plan.ColdTwin, warm.Tokens.Cached = "cold", new(int64(200*1008))
	warm.Cache = report.Cache{Intent: record.Warm, Verdict: report.Confirmed, Reason: "100% of the reusable tokens hit", HitRate: new(0.984), Speedup: new(8.55), SpeedupOver: "cold"}
	return sampleReport("cold-warm", samplePhase("cold", 8, 183, 11.2), warm)
}

// troubledReport has a varying load in which most of what can go wrong did.
func troubledReport() *report.Report {
	p := samplePhase("ramp", 0, 412, 18)
	p.Plan.Load = record.Load{Arrival: record.Poisson, Rate: 20, Concurrency: 64, Varying: true}
	p.Plan.Objectives, p.Plan.Server = &record.Objectives{TTFTUS: 500e3, E2EUS: 2e6, Share: 0.99}, &report.ServerLoad{Running: 16, Waiting: 14.2}
	p.Requests = report.Counts{Planned: 260, Sent: 240, OK: 200, Failed: 35, Cancelled: 5, Unsent: 20}
	p.Failures = []report.Failure{{Cause: record.RateLimited, Count: 35, Message: "Rate limit reached for smol: 20 requests a second. Please try again in 1.2 s."}, {Cause: record.Cancelled, Count: 5}}
	p.Rate, p.Concurrency = report.Rate{Planned: new(20.4), Achieved: new(18.7)}, report.Concurrency{Peak: 64, Mean: new(30.6)}
	p.Throughput = report.Throughput{Requests: new(15.6), OutputTokens: new(998.4)}
	p.Goodput, p.Throttled = &report.Goodput{Good: 142, Judged: 260, Share: new(142.0 / 260), PerSecond: new(11.1)}, true
	p.Tokens.Input, p.Tokens.Cached, p.ITL.Estimated, p.TPOT = nil, nil, true, report.Summary{}
	p.SendLag, p.ChunkGap = sampleSummary(240, 0.31), sampleSummary(4200, 54)
	p.Cache = report.Cache{Intent: record.Replay, Verdict: report.Unverified, Reason: "the server gave no count of cached tokens"}
	for i := range 2 {
		part, counts := sampleLatencies(100, float64(200+400*i), 18), report.Counts{Planned: int64(100 + 60*i), OK: 100}
		p.Rounds = append(p.Rounds, report.Round{Round: i, Requests: counts, Concurrency: new(float64(12 + 40*i)), Throughput: p.Throughput, Latencies: part})
		p.Groups = append(p.Groups, report.Group{Name: fmt.Sprint("turn ", i+1), Requests: counts, Tokens: report.Tokens{Output: new(int64(6400))}, Latencies: part})
	}
	start := samplePhase("restart", 1, 95, 9)
	start.Cache.Intent = record.EngineCold
	start.Starts = []report.StartResult{
		{Start: report.Start{Method: "restart", ReadyUS: new(int64(41_300_000)), WeightsCached: new(1.0)}, FirstTTFTUS: new(int64(812_000))},
		{Start: report.Start{Block: 1, Method: "restart", ReadyUS: new(int64(40_100_000))}}}
	down := report.Phase{Name: "down", Plan: start.Plan, Requests: report.Counts{Planned: 10, Sent: 10, Failed: 10}, Concurrency: report.Concurrency{Peak: 1},
		Failures: []report.Failure{{Cause: record.NoConnect, Count: 10, Message: "connection refused"}}}
	r := sampleReport("chat", start, p, down)
	r.Status, r.Stopped, r.Run.Engine = report.Partial, "interrupted", report.Engine{Name: "assay-sim", Simulated: true}
	r.Run.Labels, r.Spent.Cost, r.Spent.Uncounted = map[string]string{"gpu": "h100", "build": "1f3c"}, new(0.0834), 200
	r.Findings = []report.Finding{{Code: "simulated", Message: "The engine is simulated."},
		{Code: "throttled", Phase: "ramp", Message: "A rate limit held back 35 of the requests. Throughput shows that limit, not what the server can do."},
		{Code: "resent", Phase: "restart", Message: "Requests were written again."}, {Code: "resent", Phase: "ramp", Message: "Requests were written again."}}
	return r
}

func seriesReport() *report.Report {
	r := sampleReport("capacity")
	for _, users := range []int{1, 16, 256, 64} {
		p := samplePhase(fmt.Sprint("load/concurrency=", users), users, float64(40+users*users/4), float64(9+users/8))
		p.Plan.Series, p.Plan.Objectives = &record.Series{Name: "load", Setting: "concurrency", Value: float64(users), Search: true}, &record.Objectives{TTFTUS: 2e6, Share: 0.95}
		p.Goodput = &report.Goodput{Share: new(1.0), Met: true}
		if users == 256 {
			p.Goodput, p.Plan.Overloaded, p.Requests.Planned = &report.Goodput{Share: new(0.125)}, true, 1000
			p.Failures = []report.Failure{{Cause: record.Unavailable, Count: 12, Message: "queue is full"}}
		}
		r.Phases = append(r.Phases, p)
	}
	r.Capacities = []report.Capacity{{Name: "load", Setting: "concurrency", Met: new(64.0), Missed: new(256.0)}}
	for i, ttft := range []float64{21, 48, 180} {
		p := samplePhase(fmt.Sprint("tiers/", i), 1, ttft, 9)
		p.Plan.Series = &record.Series{Name: "tiers", Setting: "working_set", Value: float64(int(50_000) << (3 * i))}
		p.Cache = report.Cache{Intent: record.Evicted, Verdict: []report.Verdict{report.Refuted, report.Confirmed}[min(i, 1)], HitRate: new([]float64{0.98, 0.98, 0}[i]), Speedup: new(183 / ttft), SpeedupOver: "control"}
		r.Phases = append(r.Phases, p)
	}
	return r
}

func samplePlan() *scenarios.Plan {
	n := func(v int64) *int64 { return &v }
	return &scenarios.Plan{Name: "chat", Description: "A steady load, then a restart.", Digest: "5f2b8c1d9e7a4b60c3d15f2b8c1d9e7a4b60c3d15f2b8c1d9e7a4b60c3d15f2b",
		Price: &scenarios.Price{Input: 2, CachedInput: 1, Output: 10}, Limits: scenarios.Limits{RequestsPerMinute: 600},
		Warnings: []string{"restart: 3 requests are too few to support a gate."},
		Phases: []*scenarios.Phase{
			{Phase: record.Phase{Name: "steady", Cache: record.Cold, Load: record.Load{Arrival: record.Poisson, Rate: 5, Rounds: 10}}, Summary: "5/s poisson, 1,000 tokens in, 100 out, cold",
				Estimate: scenarios.Estimate{Requests: n(1000), InputTokens: n(1e6), OutputTokens: n(1e5), Span: new(200 * time.Second), MaxRequests: n(1100), MaxInputTokens: n(11e5), MaxOutputTokens: n(11e4)}},
			{Phase: record.Phase{Name: "restart", Cache: record.EngineCold, Load: record.Load{Arrival: record.Closed, Concurrency: 1}}, Summary: "1 user, engine-cold",
				Engine:   &scenarios.EngineStart{Restart: "systemctl restart vllm"},
				Estimate: scenarios.Estimate{Requests: n(3), InputTokens: n(3000), OutputTokens: n(300), MaxRequests: n(100), MaxInputTokens: n(1e5), MaxOutputTokens: n(1e4)}},
		}}
}
