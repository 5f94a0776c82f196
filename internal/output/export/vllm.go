package export

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// VLLM writes the result of vllm bench serve for each phase, one a line, as its --append-result does.
// The figures follow vLLM's definitions, so they differ from the report's; docs/metrics.md says how.
func VLLM(w io.Writer, run analysis.Run) error {
	phases := map[string]*vllmPhase{}
	for _, p := range run.Report.Phases {
		phases[p.Name] = &vllmPhase{
			phase: p, firstSuccess: math.MaxInt64, blocks: map[int]*span{},
			ttft: samples{}, tpot: samples{}, itl: samples{}, e2e: samples{}, chunksIn: map[int64]int64{}, opened: map[int64]int64{},
		}
	}
	// vLLM's seconds count from the first request that succeeded, which only a whole pass can name.
	for _, step := range []func(*vllmPhase, *record.Record){(*vllmPhase).addLatencies, (*vllmPhase).addToSeconds} {
		for rec, err := range run.Records {
			if err != nil {
				return err
			} else if t := phases[rec.Phase]; t != nil && rec.Measured {
				step(t, rec)
			}
		}
	}
	for _, p := range run.Report.Phases {
		line, err := phases[p.Name].result(run.Report)
		if err == nil {
			err = render.WriteJSON(w, line, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type span struct{ from, to int64 }

type vllmPhase struct {
	phase                report.Phase
	blocks               map[int]*span
	firstSuccess         int64
	ttft, tpot, itl, e2e samples
	// By the second: the chunks that came, and the change in the number of requests that touch it.
	chunksIn, opened map[int64]int64
}

func (t *vllmPhase) addLatencies(r *record.Record) {
	if t.blocks[r.Block] == nil {
		t.blocks[r.Block] = &span{from: r.SentUS}
	}
	b := t.blocks[r.Block]
	b.from, b.to = min(b.from, r.SentUS), max(b.to, r.SentUS+r.EndUS)
	if !finished(r) {
		return
	}
	t.firstSuccess = min(t.firstSuccess, r.SentUS)
	t.e2e.add(float64(*r.FinishUS))
	if len(r.ChunksUS) == 0 {
		return
	}
	t.ttft.add(float64(r.ChunksUS[0]))
	paced, _ := r.Paced()
	for i := 1; i < len(paced); i++ {
		t.itl.add(float64(paced[i] - paced[i-1]))
	}
	if len(paced) > 0 && r.OutputTokens != nil && *r.OutputTokens-r.HiddenTokens > 1 {
		t.tpot.add(float64(*r.FinishUS-paced[0]) / float64(*r.OutputTokens-r.HiddenTokens-1))
	}
}

func (t *vllmPhase) addToSeconds(r *record.Record) {
	if !finished(r) {
		return
	}
	second := func(us int64) int64 { return (r.SentUS - t.firstSuccess + us) / 1e6 }
	for _, at := range r.ChunksUS {
		t.chunksIn[second(at)]++
	}
	t.opened[second(0)]++
	t.opened[second(*r.FinishUS)+1]--
}

func (t *vllmPhase) peaks() (chunks, requests int64) {
	for _, n := range t.chunksIn {
		chunks = max(chunks, n)
	}
	var open int64
	for _, second := range slices.Sorted(maps.Keys(t.opened)) {
		open += t.opened[second]
		requests = max(requests, open)
	}
	return chunks, requests
}

type vllmResult struct {
	Date         string  `json:"date"`
	EndpointType string  `json:"endpoint_type"`
	Backend      string  `json:"backend"`
	Label        string  `json:"label"`
	ModelID      string  `json:"model_id"`
	TokenizerID  string  `json:"tokenizer_id"`
	NumPrompts   int64   `json:"num_prompts"`
	RequestRate  any     `json:"request_rate"` // a number, or "inf"
	Burstiness   any     `json:"burstiness"`   // likewise, or null
	MaxUsers     *int    `json:"max_concurrency"`
	Duration     float64 `json:"duration"`

	Completed        int64    `json:"completed"`
	Failed           int64    `json:"failed"`
	InputTokens      *int64   `json:"total_input_tokens"`
	OutputTokens     *int64   `json:"total_output_tokens"`
	Requests         *float64 `json:"request_throughput"`
	Goodput          *float64 `json:"request_goodput"`
	Output           *float64 `json:"output_throughput"`
	AllTokens        *float64 `json:"total_token_throughput"`
	PeakChunks       float64  `json:"max_output_tokens_per_s"`
	PeakConcurrent   int64    `json:"max_concurrent_requests"`
	AssayStatus      string   `json:"assay_status"`
	AssayIsSimulated bool     `json:"assay_simulated"`
}

var vllmBackends = map[record.API]string{
	record.Chat: "openai-chat", record.Completions: "openai", record.Responses: "openai-responses",
	record.Embeddings: "openai-embeddings", record.Rerank: "vllm-rerank",
}

func (t *vllmPhase) totals(rep *report.Report) vllmResult {
	p, target := t.phase, rep.Run.Target
	out := vllmResult{
		Date: rep.Run.Started.UTC().Format("20060102-150405"), EndpointType: vllmBackends[target.API], Backend: vllmBackends[target.API],
		Label: p.Name, ModelID: target.Model, TokenizerID: target.Model, NumPrompts: p.Requests.Planned,
		RequestRate: "inf", Burstiness: burstiness(rep.Run.Settings, p.Plan.Phase),
		Completed: p.Requests.OK, Failed: p.Requests.Sent - p.Requests.OK, InputTokens: p.Tokens.Input, OutputTokens: p.Tokens.Output,
		AssayStatus: string(rep.Status), AssayIsSimulated: rep.Run.Engine.Simulated,
	}
	if load := p.Plan.Load; load.Rate > 0 {
		out.RequestRate = load.Rate
	} else if load.Scheduled() {
		out.RequestRate = p.Rate.Planned
	}
	if users := p.Plan.Load.Concurrency; users > 0 {
		out.MaxUsers = &users
	}
	var us int64
	for _, b := range t.blocks {
		us += b.to - b.from
	}
	out.Duration = float64(us) / 1e6
	perSecond := func(counts ...*int64) *float64 {
		if us == 0 || slices.Contains(counts, nil) {
			return nil
		}
		var sum int64
		for _, n := range counts {
			sum += *n
		}
		return new(float64(sum) / out.Duration)
	}
	out.Requests, out.Output, out.AllTokens = perSecond(&out.Completed), perSecond(out.OutputTokens), perSecond(out.InputTokens, out.OutputTokens)
	if p.Goodput != nil {
		out.Goodput = perSecond(&p.Goodput.Good)
	}
	chunks, requests := t.peaks()
	out.PeakChunks, out.PeakConcurrent = float64(chunks), requests
	return out
}

// result is one flat object, in which the run's labels stand as vLLM's --metadata does.
func (t *vllmPhase) result(rep *report.Report) (map[string]any, error) {
	totals, err := json.Marshal(t.totals(rep))
	if err != nil {
		return nil, err
	}
	flat := map[string]any{}
	for name, value := range rep.Run.Labels {
		flat[name] = value
	}
	for metric, values := range map[string]samples{"ttft": t.ttft, "tpot": t.tpot, "itl": t.itl, "e2el": t.e2e} {
		s := values.spread()
		for statistic, value := range map[string]*float64{"mean": s.mean, "median": s.median, "std": s.std, "p99": s.p99} {
			flat[statistic+"_"+metric+"_ms"] = value
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(totals))
	decoder.UseNumber()
	return flat, decoder.Decode(&flat)
}

// burstiness is the shape of the gamma distribution that the gaps between arrivals were drawn from.
func burstiness(settings json.RawMessage, phase record.Phase) any {
	switch phase.Load.Arrival {
	case record.Closed, record.Poisson:
		return 1.0
	case record.Constant:
		return "inf"
	}
	var scenario struct {
		Phases []struct {
			Name    string
			Arrival struct{ Burstiness *float64 }
		}
	}
	name, _, _ := strings.Cut(phase.Name, "/")
	if json.Unmarshal(settings, &scenario) == nil {
		for _, p := range scenario.Phases {
			if p.Name == name {
				return p.Arrival.Burstiness
			}
		}
	}
	return nil
}

// samples counts how often each value came, in tenths of a microsecond. Its memory follows the
// spread of the values rather than their number, and its percentiles are exact.
type samples map[int64]int64

func (s samples) add(us float64) { s[int64(math.Round(us*10))]++ }

// spread is in milliseconds, and nil without samples.
type spread struct{ mean, median, std, p99 *float64 }

// spread follows NumPy: percentiles are interpolated, and the deviation is the population's.
func (s samples) spread() spread {
	const perMS = 10_000
	values := slices.Sorted(maps.Keys(s))
	var n, sum, squares float64
	for _, v := range values {
		n, sum = n+float64(s[v]), sum+float64(s[v])*float64(v)
	}
	if n == 0 {
		return spread{}
	}
	for _, v := range values {
		squares += float64(s[v]) * (float64(v) - sum/n) * (float64(v) - sum/n)
	}
	at := func(rank int64) float64 {
		for _, v := range values {
			rank -= s[v]
			if rank < 0 {
				return float64(v)
			}
		}
		return float64(values[len(values)-1])
	}
	percentile := func(p float64) *float64 {
		rank, between := math.Modf(p * (n - 1))
		low := at(int64(rank))
		return new((low + between*(at(int64(rank)+1)-low)) / perMS)
	}
	return spread{new(sum / n / perMS), percentile(0.5), new(math.Sqrt(squares/n) / perMS), percentile(0.99)}
}
