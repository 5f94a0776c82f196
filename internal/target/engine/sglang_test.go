package engine

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay/assay/internal/target/endpoint"
)

func readPage(t *testing.T, page string) string {
	t.Helper()
	open := func(context.Context) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(page)), nil }
	return strings.Join(sinceStart(t, Metrics{Rules: AllRules(), Open: open}), " ")
}

func TestSGLangCountsEachDataParallelRankOnce(t *testing.T) {
	for layout, series := range map[string]string{
		"DP attention":            `dp_rank="0",tp_rank="0" dp_rank="1",tp_rank="1"`,
		"replicas":                `dp_rank="0",tp_rank="0" dp_rank="1",tp_rank="0"`,
		"every scheduler exports": `dp_rank="0",tp_rank="0" dp_rank="0",tp_rank="1",moe_ep_rank="1" dp_rank="1",tp_rank="2" dp_rank="1",tp_rank="3"`,
		"a pipeline":              `dp_rank="0",pp_rank="0" dp_rank="0",pp_rank="1" dp_rank="1",pp_rank="0" dp_rank="1",pp_rank="1"`,
		"priorities":              `dp_rank="0",priority="" dp_rank="0",priority="5" dp_rank="1",priority="" dp_rank="1",priority="7"`,
	} {
		var page strings.Builder
		for labels := range strings.FieldsSeq(series) {
			fmt.Fprintf(&page, "sglang:num_running_reqs{%s} 10\nsglang:num_retracted_requests_total{%[1]s} 3\n", labels)
		}
		if got := readPage(t, page.String()); got != "engine_running=20 preemptions=6" {
			t.Errorf("%s: %s", layout, got)
		}
	}
}

func TestOtherEnginesNames(t *testing.T) {
	for page, want := range map[string]string{
		"dynamo_frontend_active_requests 4\ndynamo_frontend_inflight_requests 4\n": "engine_running=4",
		"trtllm_prompt_tokens_total 9\ntrtllm_generation_tokens_total 5\n":         "prompt_tokens=9 output_tokens=5",
		"lmcache:num_lookup_hits_total 3\nlmcache:num_lookup_tokens_total 4\n" +
			"lmcache:time_to_retrieve_sum 0.5\nlmcache:time_to_retrieve_count 2\n": "lmcache_hits=3/4 lmcache_read_time=500/2",
	} {
		if got := readPage(t, page); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func sglangWith(t *testing.T, settings int, more string) *Server {
	t.Helper()
	var info strings.Builder
	for i := range settings {
		fmt.Fprintf(&info, `"arg_%d":1,`, i)
	}
	all := listing(`{"id":"m","owned_by":"sglang"}`)
	all["/server_info"] = "{" + info.String() + more + `"version":"1.0.1"}`
	return found(t, all, endpoint.Settings{})
}

func TestSettingsAreKeptWholeOrCutAlike(t *testing.T) {
	if kept := len(sglangWith(t, 1500, "").Settings); kept != 1500 {
		t.Errorf("%d of 1500 are kept", kept)
	}
	a, b := sglangWith(t, maxSettings+50, "").Settings, sglangWith(t, maxSettings+50, "").Settings
	if !maps.Equal(a, b) || a[leftOutSetting] != "50" {
		t.Errorf("two readings are the same: %v; %q are left out", maps.Equal(a, b), a[leftOutSetting])
	}
}

func TestSGLangsCacheFlagIsNamedUnlessItIsOn(t *testing.T) {
	for setting, want := range map[string]string{"true": "", "false": "--enable-cache-report"} {
		if got := sglangWith(t, 0, `"enable_cache_report":`+setting+",").MissingCacheFlag(); got != want {
			t.Errorf("%s gives %q", setting, got)
		}
	}
}

func TestAGatewayIsNeverAskedForItsHealth(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/health" {
			t.Error("/health was called")
		}
		listing(`{"id":"m","owned_by":"openai"}`).ServeHTTP(w, r)
	}))
	defer server.Close()
	e, err := endpoint.New(endpoint.Settings{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	if s, err := Discover(t.Context(), e); err != nil || !s.Ready(t.Context()) {
		t.Errorf("it is not ready: %v", err)
	}
}
