package render

import (
	"fmt"
	"io"

	"github.com/assay/assay/internal/app/selftest"
	"github.com/assay/assay/internal/base/words"
)

var selftestLimits = map[selftest.Limit]string{
	"": "held", selftest.ClientCPU: "client's CPU", selftest.Resources: "files or ports", selftest.OwnServer: "test's server",
}

// SelftestLoad names a step's load.
func SelftestLoad(s selftest.Step) string {
	if s.Rate > 0 {
		return words.Count(s.Rate) + " requests/s"
	}
	return words.Plural(s.Streams, "stream")
}

func selftestSummary(r *selftest.Result) banner {
	if !r.Held() {
		return banner{toneBad, "No step held on this machine as it is now."}
	}
	streams, rate := words.Plural(r.Streams, "stream")+" at 50 tokens/s each", words.Count(r.Rate)+" requests/s"
	const text = "This machine timed %s, with TTFT right to within %.3f ms at p99.%s"
	switch {
	case r.Streams == 0:
		return banner{toneWarn, fmt.Sprintf(text, rate, *r.ErrorMS, " No number of streams held.")}
	case r.Rate == 0:
		return banner{toneWarn, fmt.Sprintf(text, streams, *r.ErrorMS, " No rate held.")}
	}
	return banner{toneGood, fmt.Sprintf(text, streams+", and "+rate, *r.ErrorMS, "")}
}

// Selftest writes how much load a machine can time.
func Selftest(w io.Writer, format Format, r *selftest.Result) error {
	return write(w, format, r, func() *document {
		var machine pairs
		machine.add("Cores", words.Count(r.Machine.Cores))
		machine.add("Open files", known(r.Machine.OpenFiles, words.Count))
		machine.add("Ports", known(r.Machine.Ports, words.Count))
		machine.add("Clock", string(r.Clock))
		steps, ms := figures("Load", "error p50", "error p99", "late p99", "merged"), func(v float64) string { return fmt.Sprintf("%.3f", v) }
		steps.columns = append(steps.columns, column{name: "limit"})
		var advice findings
		for _, s := range r.Steps {
			steps.add(SelftestLoad(s), known(s.ErrorP50MS, ms), known(s.ErrorP99MS, ms), known(s.LateP99MS, ms), words.Percent(s.MergedShare), selftestLimits[s.Limit])
			if s.Failed > 0 {
				advice = append(advice, finding{SelftestLoad(s), fmt.Sprintf("%d of %d requests failed: %s", s.Failed, s.Requests, s.Failure)})
			}
		}
		for _, text := range r.Advice {
			advice = append(advice, finding{text: text})
		}
		d := &document{title: "Assay self-test"}
		d.add(selftestSummary(r), machine, steps, note("Times are in ms. Error is each request's TTFT against the server's own record, and late is the client's delay in sending."))
		d.add(section("What to change", advice)...)
		return d
	})
}
