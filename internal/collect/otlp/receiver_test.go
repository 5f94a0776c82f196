package otlp

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"os"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/assay/assay/internal/enginetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func capture(t *testing.T, format string) []byte {
	data, err := os.ReadFile("../stages/testdata/otlp-traced." + format)
	must(t, err)
	return data
}

func zipped(data []byte) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.Bytes()
}

// listen returns a receiver, and a function that takes the spans so far.
func listen(t *testing.T) (*Receiver, func() []*Span) {
	var mu sync.Mutex
	var spans []*Span
	r, err := Listen(t.Context(), strconv.Itoa(enginetest.FreePort(t)), func(s *Span) {
		mu.Lock()
		defer mu.Unlock()
		spans = append(spans, s)
	})
	must(t, err)
	t.Cleanup(r.Close)
	return r, func() (taken []*Span) {
		mu.Lock()
		defer mu.Unlock()
		taken, spans = spans, nil
		return taken
	}
}

func post(t *testing.T, r *Receiver, path, kind, coding string, body []byte) int {
	request, err := http.NewRequest(http.MethodPost, "http://"+r.listener.Addr().String()+path, bytes.NewReader(body))
	must(t, err)
	request.Header = http.Header{"Content-Type": {kind}, "Content-Encoding": {coding}}
	reply, err := new(http.Transport).RoundTrip(request)
	must(t, err)
	defer reply.Body.Close()
	return reply.StatusCode
}

func export(t *testing.T, r *Receiver, batch proto.Message, options ...grpc.CallOption) error {
	conn, err := grpc.NewClient("passthrough:///"+r.listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	must(t, err)
	defer conn.Close()
	return conn.Invoke(t.Context(), "/opentelemetry.proto.collector.trace.v1.TraceService/Export", batch, new(emptypb.Empty), options...)
}

func TestEveryProtocolGivesTheSameSpans(t *testing.T) {
	r, take := listen(t)
	if !strings.HasPrefix(r.listener.Addr().String(), "127.0.0.1:") {
		t.Errorf("a bare port listens at %s", r.listener.Addr().String())
	}
	post(t, r, "/v1/traces", "application/x-protobuf", "", capture(t, "pb"))
	want := take()
	if len(want) != 5 || want[1].TraceID != "0af7651916cd43dd8448eb211c80319c" || want[1].Start != 1798168645579920128 ||
		want[1].Numbers["gen_ai.usage.prompt_tokens"] != 37 || want[1].Texts["gen_ai.request.id"] != "chatcmpl-assay-0010" {
		t.Fatalf("the spans are %+v", want)
	}
	var batch trace.TracesData
	must(t, proto.Unmarshal(capture(t, "pb"), &batch))
	for name, send := range map[string]func(){
		"gzip":      func() { post(t, r, "/", "application/x-protobuf", "gzip", zipped(capture(t, "pb"))) },
		"JSON":      func() { post(t, r, "/v1/traces", "application/json; charset=utf-8", "", capture(t, "json")) },
		"gRPC":      func() { must(t, export(t, r, &batch)) },
		"gRPC gzip": func() { must(t, export(t, r, &batch, grpc.UseCompressor("gzip"))) },
	} {
		send()
		if !reflect.DeepEqual(take(), want) {
			t.Errorf("%s gives other spans", name)
		}
	}
	must(t, r.Refused())
}

func TestBadExportsAreRefusedAndCounted(t *testing.T) {
	r, take := listen(t)
	for _, c := range []struct {
		path, kind, coding string
		body               []byte
		want               int
	}{
		{"/v1/traces", "application/x-protobuf", "gzip", zipped(make([]byte, MaxBatchBytes+1)), http.StatusRequestEntityTooLarge},
		{"/v1/traces", "application/x-protobuf", "", capture(t, "pb")[:100], http.StatusBadRequest},
		{"/v1/traces", "application/json", "", []byte(`{"resourceSpans":3}`), http.StatusBadRequest},
		{"/v1/traces", "application/json", "gzip", []byte("{}"), http.StatusBadRequest},
		{"/v1/traces", "application/json", "br", nil, http.StatusUnsupportedMediaType},
		{"/v1/traces", "text/plain", "", nil, http.StatusUnsupportedMediaType},
		{"/v1/metrics", "application/json", "", nil, http.StatusNotFound},
	} {
		if got := post(t, r, c.path, c.kind, c.coding, c.body); got != c.want {
			t.Errorf("%s %s %s: status %d, want %d", c.path, c.kind, c.coding, got, c.want)
		}
	}
	huge := &trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{SchemaUrl: strings.Repeat("a", MaxBatchBytes)}}}
	if export(t, r, huge, grpc.UseCompressor("gzip")) == nil {
		t.Error("gRPC takes a batch past the limit")
	}
	if err := r.Refused(); len(take()) > 0 || err == nil || !strings.Contains(err.Error(), "of the exports; the first: a batch of spans is larger than 16 MiB") {
		t.Errorf("Refused() = %v", err)
	}
}

func TestAnAddressThatCannotBeHad(t *testing.T) {
	r, _ := listen(t)
	for address, want := range map[string]string{r.listener.Addr().String(): "--otlp-file", "0": "give the port", "http://127.0.0.1:4317": "give the port", "65536": "give the port"} {
		if _, err := Listen(t.Context(), address, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", address, err, want)
		}
	}
}
