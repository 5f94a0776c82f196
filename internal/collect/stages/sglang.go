package stages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/collect/otlp"
	"github.com/assay/assay/report"
)

var sglangSpans = &source{name: "sglang-spans", clocks: timedBy(serverWall, report.Tokenize, report.Admission, report.Queue, report.Prefill)}

// SGLang has a span for each step of a request, and only their root has its id. The root's own
// gen_ai.latency figures are not used, since their prefill includes the queue.
const (
	partRoot part = iota + 1
	partTokenize
	partWaiting
	partForward
)

var sglangParts = map[string]part{"tokenize": partTokenize, "prefill_waiting": partWaiting, "prefill_forward": partForward}

// fromSGLangSpan returns a piece whose US holds the span's start, its end and its id, in place of stages.
func fromSGLangSpan(s *otlp.Span) (piece, bool) {
	p := piece{Source: sglangSpans.number(), Part: sglangParts[s.Name], Keys: [2]key{keyOf(s.TraceID)}}
	if rid := s.Texts["rid"]; rid != "" && strings.Contains(s.Name, "Req ") {
		p.Part, p.Keys[1] = partRoot, keyOf(rid)
	}
	p.US[0], p.US[1], p.US[2] = s.Start/1000, s.End/1000, int64(keyOf(s.SpanID))
	return p, p.Part != partWhole && s.Start > 0 && s.End > 0
}

// assembleSGLang returns the stages that a request's spans give, twice if any span came twice.
func assembleSGLang(parts []piece) []report.StageTimes {
	slices.SortFunc(parts, func(a, b piece) int { return slices.Compare(a.US[:], b.US[:]) })
	came := len(parts)
	parts = slices.Compact(parts)
	// Where each rank has a span of a step, the earliest stands for them.
	first, count := map[part]piece{}, map[part]int{}
	for _, p := range parts {
		first[p.Part] = cmp.Or(first[p.Part], p)
		count[p.Part]++
	}
	between := func(from, to int64) *int64 { return micros(new(float64(to-from)), 1) }
	lasted := func(name part) *int64 {
		if count[name] == 0 {
			return nil
		}
		return between(first[name].US[0], first[name].US[1])
	}
	t := report.StageTimes{QueueUS: lasted(partWaiting), PrefillUS: lasted(partForward)}
	// With split serving two servers tokenize, and their clocks are not to be compared.
	if count[partTokenize] == 1 && count[partRoot] <= 1 {
		t.TokenizeUS = lasted(partTokenize)
		if t.QueueUS != nil {
			t.AdmissionUS = between(first[partTokenize].US[1], first[partWaiting].US[0])
		}
	}
	switch {
	case t == report.StageTimes{}:
		return nil
	case len(parts) < came:
		return []report.StageTimes{t, t}
	}
	return []report.StageTimes{t}
}
