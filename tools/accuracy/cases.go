package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// What a case does not set for itself.
const (
	inputTokens     = 128
	outputTokens    = 100
	firstTokenDelay = 100 * time.Millisecond
	tokenGap        = 20 * time.Millisecond
	loadSeconds     = 10
)

type testCase struct {
	name    string
	streams int
	rate    int  // constant arrivals a second that keep about so many streams open; zero for a closed loop
	burst   bool // every stream starts at once, and sends one request
	tls     bool
	// recorded puts assay record between the client and the server, which share the other core. The error is then its delay.
	recorded bool
	more     string // further flags
	shared   bool   // the peers run it too
	seconds  int    // of a closed loop
	in, out  int
	gap      time.Duration
	vectors  string // the encoding of embeddings, whose one reply counts as a token; "" for chat
}

var allCases = []testCase{
	{name: "rate-16", streams: 16, rate: 8, shared: true},
	{name: "rate-256", streams: 256, rate: 123, shared: true},
	{name: "rate-1024", streams: 1024, rate: 492, shared: true},
	{name: "burst-1024", streams: 1024, burst: true, shared: true},
	{name: "late-100", rate: 100, out: 2, shared: true},
	{name: "late-1000", rate: 1000, out: 2, shared: true},
	{name: "fast-256", streams: 256, rate: 595, gap: time.Second / 300},
	{name: "rate-256-http2", streams: 256, rate: 123, tls: true, more: "--http2"},
	{name: "rate-256-multiplexed", streams: 256, rate: 123, tls: true, more: "--http2 --multiplex"},
	{name: "rate-256-tls", streams: 256, rate: 123, tls: true},
	{name: "rate-1024-tls", streams: 1024, rate: 492, tls: true},
	{name: "closed-16", streams: 16},
	{name: "closed-256", streams: 256},
	{name: "closed-1024", streams: 1024},
	{name: "closed-19000", streams: 19000, out: 10, gap: time.Second, seconds: 20, more: "--source-address 127.0.0.1,127.0.0.2"},
	{name: "record-256", streams: 256, rate: 123, in: 2000, recorded: true},
	{name: "long-prompts", streams: 64, rate: 31, in: 100_000},
	{name: "embed-5000", rate: 5000, in: 32, out: 1, vectors: "float"},
	{name: "embed-5000-base64", rate: 5000, in: 32, out: 1, vectors: "base64"},
}

func (c testCase) input() int          { return cmp.Or(c.in, inputTokens) }
func (c testCase) output() int         { return cmp.Or(c.out, outputTokens) }
func (c testCase) pace() time.Duration { return cmp.Or(c.gap, tokenGap) }
func (c testCase) life() time.Duration { return firstTokenDelay + time.Duration(c.output()-1)*c.pace() }

// requests is how many must be measured, or zero where time decides.
func (c testCase) requests() int {
	if c.burst {
		return c.streams
	}
	return c.rate * loadSeconds
}

// concurrency is the mean that the case asks for; for arrivals, by Little's law.
func (c testCase) concurrency() float64 {
	if c.rate > 0 {
		return float64(c.rate) * c.life().Seconds()
	}
	return float64(c.streams)
}

func (c testCase) flags() []string {
	load := fmt.Sprintf("--concurrency %d --duration %ds", c.streams, cmp.Or(c.seconds, loadSeconds))
	if c.rate > 0 {
		load = fmt.Sprintf("--rate %d --arrival constant --requests %d", c.rate, c.requests())
	} else if c.burst {
		load = fmt.Sprintf("--concurrency %d --requests %[1]d --together", c.streams)
	}
	load += " " + c.more
	if c.vectors != "" {
		return strings.Fields(fmt.Sprintf("%s --input-tokens %d --api embeddings --encoding %s", load, c.input(), c.vectors))
	}
	return strings.Fields(fmt.Sprintf("%s --input-tokens %d --output-tokens %d", load, c.input(), c.output()))
}

// latency names the figure that is held against the server's record.
func (c testCase) latency() string {
	if c.vectors != "" {
		return "e2e_ms"
	}
	return "ttft_ms"
}

func caseNames() string {
	var names []string
	for _, c := range allCases {
		names = append(names, c.name)
	}
	return strings.Join(names, ", ")
}

func pickCases(names string) ([]testCase, error) {
	if names == "" {
		return allCases, nil
	}
	var picked []testCase
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(allCases, func(c testCase) bool { return c.name == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q; the cases are %s", name, caseNames())
		}
		picked = append(picked, allCases[i])
	}
	return picked, nil
}
