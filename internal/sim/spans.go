package sim

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/assay/assay/internal/base/network"
)

// Spans says how each request's spans are exported.
type Spans struct {
	URL   string        // of an OTLP/HTTP receiver; nothing is exported if it is empty
	Shape string        // "vllm" if empty, or "sglang"
	Drop  float64       // the share of requests, evenly spread, whose spans are lost
	Skew  time.Duration // how far the server's wall clock is ahead
	Every time.Duration // between batches; 200 ms if zero
}

func (s Spans) check() error {
	errs := []error{within("otlp-drop", s.Drop, 0, 1), within("otlp-every", s.Every, 0, time.Hour), within("clock-skew", s.Skew, -1e4*time.Hour, 1e4*time.Hour)}
	if u, err := url.Parse(s.URL); s.URL != "" && (err != nil || u.Scheme != "http" || u.Host == "") {
		errs = append(errs, errors.New("otlp-endpoint is not a URL such as http://127.0.0.1:4318"))
	}
	if s.Shape != "" && s.Shape != "vllm" && s.Shape != "sglang" {
		errs = append(errs, fmt.Errorf("otlp-shape is %q; give vllm or sglang", s.Shape))
	}
	return errors.Join(errs...)
}

// sampled is true without a traceparent, when a server starts a trace of its own.
func sampled(h http.Header) bool { return !strings.HasSuffix(h.Get("Traceparent"), "-00") }

// An exporter sends spans in batches. Like a real one, it loses those that nobody takes.
type exporter struct {
	Spans
	client http.Client
	mu     sync.Mutex
	batch  []*trace.Span
	timer  *time.Timer
}

func newExporter(ctx context.Context, spans Spans) *exporter {
	ctx = context.WithoutCancel(ctx) // the last batch goes out as the server stops
	dial := func(_ context.Context, kind, address string) (net.Conn, error) {
		return network.Dial(ctx, kind, address)
	}
	transport := &http.Transport{DialContext: dial, Proxy: http.ProxyFromEnvironment}
	return &exporter{Spans: spans, client: http.Client{Transport: transport, Timeout: 10 * time.Second}}
}

func (x *exporter) add(e Entry) {
	dropped := math.Floor(float64(e.N)*x.Drop+1e-9) != math.Floor(float64(e.N-1)*x.Drop+1e-9)
	if e.Outcome != OutcomeOK || e.Stages == nil || dropped || !sampled(e.Header) {
		return
	}
	spans := x.spans(e)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.batch == nil {
		x.timer = time.AfterFunc(cmp.Or(x.Every, 200*time.Millisecond), x.flush)
	}
	x.batch = append(x.batch, spans...)
}

func (x *exporter) flush() {
	const most = 4096
	x.mu.Lock()
	batch := x.batch
	x.batch = nil
	if x.timer != nil {
		x.timer.Stop()
	}
	x.mu.Unlock()
	for spans := range slices.Chunk(batch, most) {
		scope := &trace.ScopeSpans{Spans: spans}
		body, _ := proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{ScopeSpans: []*trace.ScopeSpans{scope}}}})
		if reply, err := x.client.Post(strings.TrimSuffix(x.URL, "/v1/traces")+"/v1/traces", "application/x-protobuf", bytes.NewReader(body)); err == nil {
			reply.Body.Close()
		}
	}
}

func (x *exporter) spans(e Entry) []*trace.Span {
	traceID := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(e.Arrived.UnixNano())), uint64(e.N))
	if parts := strings.Split(e.Header.Get("Traceparent"), "-"); len(parts) == 4 {
		if given, err := hex.DecodeString(parts[1]); err == nil && len(given) == len(traceID) {
			traceID = given
		}
	}
	t := e.Stages
	start := e.Arrived.Add(x.Skew).UnixMicro() + t.OutsideUS
	var all []*trace.Span
	add := func(name string, from, to int64, attributes ...*common.KeyValue) {
		all = append(all, &trace.Span{
			TraceId: traceID, SpanId: binary.BigEndian.AppendUint64(nil, uint64(e.N<<3+len(all))), Name: name,
			StartTimeUnixNano: uint64(from) * 1000, EndTimeUnixNano: uint64(to) * 1000, Attributes: attributes,
		})
	}
	token := start + t.untilToken()
	end := e.Ended.Add(x.Skew).UnixMicro()
	if x.Shape == "sglang" {
		add(fmt.Sprintf(" Req %.8s", e.ID), start, end, textAttribute("rid", e.ID))
		add("tokenize", start, start+t.TokenizeUS)
		add("prefill_waiting", token-t.PrefillUS-t.QueueUS, token-t.PrefillUS)
		add("prefill_forward", token-t.PrefillUS, token)
		return all
	}
	add("llm_request", start, end, textAttribute("gen_ai.request.id", "chatcmpl-"+e.ID),
		latency("time_to_first_token", t.untilToken()), latency("time_in_queue", t.QueueUS), latency("time_in_model_prefill", t.PrefillUS))
	return all
}

func textAttribute(key, value string) *common.KeyValue {
	return &common.KeyValue{Key: key, Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: strings.ToValidUTF8(value, "")}}}
}

func latency(name string, us int64) *common.KeyValue {
	return &common.KeyValue{Key: "gen_ai.latency." + name, Value: &common.AnyValue{Value: &common.AnyValue_DoubleValue{DoubleValue: inSeconds(us)}}}
}
