package loadgen_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

func TestALargeBodyArrivesWholeAlsoWhenItIsWrittenAgain(t *testing.T) {
	image := bytes.Repeat([]byte("pixels"), 60_000)
	request := record.Request{Messages: []record.Message{{Role: "user", Media: []record.Media{{Type: "image/png", Data: image, Repeated: true}}}}}
	bodies := make(chan []byte, 3)
	url := listen(t, func(p peer) {
		if r, err := http.ReadRequest(p.in); err == nil {
			body, _ := io.ReadAll(r.Body)
			bodies <- body
			p.say(whole(answer))
			p.request() // and hangs up, as on a connection that had timed out
		}
	})
	records := sendAll(t, newClient(t, loadgen.Config{URL: url}), request, 2)
	first, second := <-bodies, <-bodies
	expect(t, "the image is there", bytes.Contains(first, base64.StdEncoding.AppendEncode(nil, image)), true)
	expect(t, "the second body", sha256.Sum256(second), sha256.Sum256(first))
	expectStatus(t, records[1], record.OK, "")
	expect(t, "resent", records[1].Resent, true)
	expect(t, "the media", records[1].Media, record.MediaCount{Images: 1, Repeated: 1})
}

var (
	uploadRate     = flag.String("upload-rate", "20", "the requests a second of BenchmarkLargeBodies")
	uploadDuration = flag.String("upload-duration", "20s", "how long it sends them")
)

// BenchmarkLargeBodies sends two new images of 4096×4096 pixels in each request, to a server in the same
// process that answers after 5 s.
func BenchmarkLargeBodies(b *testing.B) {
	sizes := make(chan int64, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		select {
		case sizes <- n:
		default:
		}
		time.Sleep(5 * time.Second)
		streamAnswer(w, r)
	}))
	defer server.Close()
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	plan, err := scenarios.Load(b.Context(), "",
		scenarios.Override{Key: "workload", Value: "images=2,image_size=4096x4096"}, scenarios.Override{Key: "duration", Value: *uploadDuration},
		scenarios.Override{Key: "arrival.rate", Value: *uploadRate})
	must(err)
	work, err := plan.Bind(scenarios.Binding{Nonce: 1}).Workload(b.Context(), plan.Phases[0])
	must(err)
	client, err := loadgen.New(loadgen.Config{URL: server.URL})
	must(err)
	defer client.Close()

	var lags []int64
	for b.Loop() {
		part := work.Measure(scenarios.Block{Rounds: work.Phase.Load.Rounds})
		for r := range client.Run(b.Context(), part.Load, part.Joins, part.Sessions) {
			if r.Measured && r.Status != record.OK {
				b.Fatal(r.Status, r.Error)
			}
			lags = append(lags, r.SentUS-r.PlannedUS)
		}
	}
	slices.Sort(lags)
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(<-sizes)/1e6, "MB/body")
	b.ReportMetric(float64(lags[len(lags)/2])/1e3, "ms-lag-p50")
	b.ReportMetric(float64(lags[len(lags)*99/100])/1e3, "ms-lag-p99")
	b.ReportMetric(float64(memory.Sys)/1e6, "MB-from-OS")
}
