package selftest

import (
	"fmt"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
)

var limitNames = map[Limit]string{
	"": "held", ClientCPU: "client's CPU", Resources: "files or ports", OwnServer: "test's server",
}

// Load names the step's load.
func (s Step) Load() string {
	if s.Rate > 0 {
		return words.Count(s.Rate) + " requests/s"
	}
	return words.Plural(s.Streams, "stream")
}

func summary(r *Result) doc.Banner {
	if !r.Held() {
		return doc.Bad.Banner("No step held on this machine as it is now.")
	}
	streams, rate := words.Plural(r.Streams, "stream")+" at 50 tokens/s each", words.Count(r.Rate)+" requests/s"
	const text = "This machine timed %s, with TTFT right to within %.3f ms at p99.%s"
	switch {
	case r.Streams == 0:
		return doc.Warn.Banner(fmt.Sprintf(text, rate, *r.ErrorMS, " No number of streams held."))
	case r.Rate == 0:
		return doc.Warn.Banner(fmt.Sprintf(text, streams, *r.ErrorMS, " No rate held."))
	}
	return doc.Good.Banner(fmt.Sprintf(text, streams+", and "+rate, *r.ErrorMS, ""))
}

// Document lays out how much load a machine can time.
func Document(r *Result) *doc.Document {
	var machine doc.Pairs
	machine.Add("Cores", words.Count(r.Machine.Cores))
	machine.Add("Open files", figure.OrDash(r.Machine.OpenFiles, words.Count))
	machine.Add("Ports", figure.OrDash(r.Machine.Ports, words.Count))
	machine.Add("Clock", string(r.Clock))
	steps := doc.NewTable("Load").WithFigures("error p50", "error p99", "late p99", "merged").WithText("limit")
	ms := func(v float64) string { return fmt.Sprintf("%.3f", v) }
	var advice doc.List
	for _, s := range r.Steps {
		steps.Add(s.Load(), figure.OrDash(s.ErrorP50MS, ms), figure.OrDash(s.ErrorP99MS, ms), figure.OrDash(s.LateP99MS, ms), words.Percent(s.MergedShare), limitNames[s.Limit])
		if s.Failed > 0 {
			advice.Add(s.Load(), fmt.Sprintf("%d of %d requests failed: %s", s.Failed, s.Requests, s.Failure))
		}
	}
	advice.Add("", r.Advice...)
	return doc.New("Assay self-test", summary(r), machine, steps,
		doc.Note("Times are in ms. Error is each request's TTFT against the server's own record, and late is the client's delay in sending."),
		doc.Section("What to change", advice))
}
