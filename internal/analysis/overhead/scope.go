package overhead

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/loadgen/record"
)

// A Scope says what differs between the sides, and so what a cost is the cost of.
type Scope struct {
	Switched    []string `json:"switched"`
	NotSwitched []string `json:"not_switched"`
	spans       bool
}

// A Setup is what is known of the two sides once each has answered a trial request.
type Setup struct {
	// Engine is the instrumented side's, as a run names it.
	Engine string
	// Twin is set where the side without instrumentation is another server, and Spans where spans are gathered.
	Twin, Spans bool
	// Without and With name the timing fields that each side's replies held.
	Without, With []string
}

const vllm = "vllm"

// serverSettings says what no request can turn off.
var serverSettings = map[string]string{
	"llama.cpp":    "llama.cpp always keeps and sends its timings. Only the progress frames can be switched.",
	vllm:           "vLLM's tracing and per-request metrics are server settings, which no request turns off.",
	"sglang":       "SGLang's tracing is a server setting. An unsampled request is not exported, but still passes its hooks.",
	"tensorrt-llm": "TensorRT-LLM's return_perf_metrics is a server setting, under which every request is timed.",
}

// Scope goes by what the replies held, and not by what was asked, which a server may ignore. It
// refuses where the two sides would be the same.
func (s Setup) Scope() (Scope, error) {
	scope := Scope{Switched: []string{}, NotSwitched: []string{}, spans: s.Spans}
	if s.Twin {
		scope.Switched = append(scope.Switched, "whatever sets the server apart from its twin")
	}
	if only := slices.DeleteFunc(slices.Clone(s.With), func(f string) bool { return slices.Contains(s.Without, f) }); len(only) > 0 {
		scope.Switched = append(scope.Switched, strings.Join(only, ", ")+" in replies")
	}
	if s.Spans && (s.Twin || s.Engine != vllm) {
		scope.Switched = append(scope.Switched, "the sampling of spans")
	}
	fixed := cmp.Or(serverSettings[s.Engine], "What the server records for every request, asked or not, is on both sides.")
	if !s.Twin || slices.Contains(s.Without, record.TimingsField) {
		scope.NotSwitched = append(scope.NotSwitched, fixed)
	}
	if len(s.Without) > 0 {
		scope.NotSwitched = append(scope.NotSwitched, "Replies without instrumentation still hold "+strings.Join(s.Without, ", ")+".")
	}
	if len(scope.Switched) == 0 {
		return scope, fmt.Errorf("the two sides would be identical: asking for times changes nothing in this server's replies. %s\n"+
			"hint: start a second server without instrumentation, and give its URL as --twin", strings.Join(scope.NotSwitched, " "))
	}
	return scope, nil
}
