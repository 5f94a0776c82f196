package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/sim"
)

func simStageFlags(f *pflag.FlagSet, c *sim.Command) {
	cfg, d := &c.Config, &c.Config.Delays
	f.DurationVar(&d.Outside, "outside", 0, "delay outside the server, which none of its timings show")
	f.DurationVar(&d.Tokenize, "tokenize", 0, "time to tokenize a prompt")
	f.DurationVar(&d.Admission, "admission", 0, "delay from tokenizing to the queue")
	f.DurationVar(&d.Queued, "queued", 0, "time in the queue, before any wait for a slot")
	f.DurationVar(&d.Delivery, "delivery", 0, "delay from a token to its frame")
	f.StringVar(&c.Spike, "spike", "", "other delays for every Nth request, as `N:STAGE=D,...`; prefill=D is added")
	f.StringSliceVar(&cfg.Timings, "timings", nil, fmt.Sprintf("give each request's times in these `shapes`: %v", sim.TimingShapes()))
	f.DurationVar(&cfg.TimingCost, "timing-cost", 0, "added to the admission of a request whose times are given or traced")
	f.StringVar(&c.StagesLog, "stages-log", "", "append each request's stages to this `file`, as --stages-file takes them")
	f.StringVar(&c.Spans.URL, "otlp-endpoint", "", "export spans to this OTLP/HTTP `URL`")
	f.StringVar(&c.Spans.Shape, "otlp-shape", "vllm", "`shape` of the spans: vllm or sglang")
	f.Float64Var(&c.Spans.Drop, "otlp-drop", 0, "share of requests, from 0 to 1, whose spans are lost")
	f.DurationVar(&c.Spans.Every, "otlp-every", 0, "time between batches of spans (default 200ms)")
	f.DurationVar(&c.Spans.Skew, "clock-skew", 0, "how far ahead the clock of the spans is")
}
