package recorder

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/target/endpoint"
)

var (
	streams     = flag.Int("streams", 256, "streams at once in BenchmarkAddedDelay")
	benchGap    = flag.Duration("gap", 20*time.Millisecond, "time between the tokens of each")
	promptWords = flag.Int("words", 2000, "words in each of its prompts")
)

// TestMain makes the test binary a proxy if asked, so that the benchmark's has a process of its own.
func TestMain(m *testing.M) {
	server := os.Getenv("ASSAY_BENCH_SERVER")
	if server == "" {
		os.Exit(m.Run())
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	say := func(text string) { fmt.Println(text) }
	summary, err := Run(ctx, Options{Server: endpoint.Settings{URL: server}, Host: "127.0.0.1", Path: os.Args[1], Listening: say, Warn: say})
	fmt.Println(summary, err)
}

func startProcess(b *testing.B, server string) (url string, end func() string) {
	cmd := exec.Command(os.Args[0], filepath.Join(b.TempDir(), "trace.jsonl"))
	cmd.Env = append(os.Environ(), "ASSAY_BENCH_SERVER="+server)
	in, _ := cmd.StdinPipe()
	pipe, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	out := bufio.NewReader(pipe)
	url, _ = out.ReadString('\n')
	return strings.TrimSpace(url), func() string {
		in.Close()
		said, _ := io.ReadAll(out)
		err := cmd.Wait()
		chunks := *streams * benchRequests * benchTokens * b.N
		cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		b.ReportMetric(float64(cpu.Microseconds())/float64(chunks), "proxy-cpu-µs/chunk")
		return fmt.Sprint(string(said), err)
	}
}

const benchTokens, benchRequests = 100, 2

// stamping gives each chunk the time of its sending. The first goes out as soon as the request is in.
func stamping(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	tick := time.NewTicker(*benchGap)
	defer tick.Stop()
	for range benchTokens {
		fmt.Fprintf(w, `data: {"created":%d,"choices":[{"index":0,"delta":{"content":" word"}}]}`+"\n\n", time.Now().UnixNano())
		w.(http.Flusher).Flush()
		<-tick.C
	}
	fmt.Fprint(w, stream(bye+fmt.Sprintf(`,"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, *promptWords, benchTokens), "[DONE]"))
}

// delays holds how long first tokens took from the sending of their requests, and later chunks from their own.
type delays struct {
	mu           sync.Mutex
	first, later []time.Duration
}

func (d *delays) user(b *testing.B, client *http.Client, url string, bodies []string) {
	var first, later []time.Duration
	for _, body := range bodies {
		sent := time.Now()
		reply, err := client.Post(url+chatPath, "application/json", strings.NewReader(body))
		if err != nil {
			b.Error(err)
			return
		}
		for lines, n := bufio.NewScanner(reply.Body), 0; lines.Scan(); n++ {
			if stamp, ok := bytes.CutPrefix(lines.Bytes(), []byte(`data: {"created":`)); n == 0 {
				first = append(first, time.Since(sent))
			} else if ok {
				at, _ := strconv.ParseInt(string(stamp[:bytes.IndexByte(stamp, ',')]), 10, 64)
				later = append(later, time.Since(time.Unix(0, at)))
			}
		}
		reply.Body.Close()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.first, d.later = append(d.first, first...), append(d.later, later...)
}

// BenchmarkAddedDelay sends the same streams directly and through the proxy, in turns. A round takes 12 s.
func BenchmarkAddedDelay(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(stamping))
	defer server.Close()
	proxy, end := startProcess(b, server.URL)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: *streams}}
	var direct, proxied delays
	var prompts uint64
	for b.Loop() {
		for url, into := range map[string]*delays{server.URL: &direct, proxy: &proxied} {
			bodies := make([]string, *streams*benchRequests)
			for i := range bodies {
				prompts++
				bodies[i] = chat(`"stream":true,`, "Be brief.", prose(prompts, *promptWords))
			}
			var users sync.WaitGroup
			for i := range *streams {
				users.Go(func() {
					time.Sleep(benchTokens * *benchGap * time.Duration(i) / time.Duration(*streams))
					into.user(b, client, url, bodies[i*benchRequests:][:benchRequests])
				})
			}
			users.Wait()
		}
	}
	if said, want := end(), fmt.Sprint(len(proxied.first), " requests"); !strings.Contains(strings.ReplaceAll(said, ",", ""), want) || b.Failed() {
		b.Fatalf("want %s:\n%s", want, said)
	}
	for name, sides := range map[string][2][]time.Duration{"chunk": {direct.later, proxied.later}, "first": {direct.first, proxied.first}} {
		for _, percent := range []int{50, 99} {
			at := func(side []time.Duration) float64 {
				return milliseconds(slices.Sorted(slices.Values(side))[len(side)*percent/100])
			}
			b.ReportMetric(at(sides[0]), fmt.Sprintf("%s-p%d-direct-ms", name, percent))
			b.ReportMetric(at(sides[1])-at(sides[0]), fmt.Sprintf("%s-p%d-added-ms", name, percent))
		}
	}
}
