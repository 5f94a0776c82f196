package sim

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommandAppendsALogWithoutText(t *testing.T) {
	r := &rig{T: t, client: &http.Client{Transport: &http.Transport{}}}
	c := Command{Config: Config{}.withDefaults(), Host: "127.0.0.1", Log: filepath.Join(t.TempDir(), "log"), Faults: []string{"cut:every=2"}}
	for range 2 {
		ctx, cancel := context.WithCancel(t.Context())
		r.must(c.Run(ctx, func(url string) {
			defer cancel()
			r.url = url
			equal(t, "first request fails", r.do(textPath, streamed("private words", 4)).err != nil, false)
			equal(t, "second request fails", r.do(textPath, streamed("private words", 4)).err != nil, true)
		}))
	}
	data, err := os.ReadFile(c.Log)
	r.must(err)
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	equal(t, "lines", len(lines), 4)
	equal(t, "holds the prompt", strings.Contains(string(data), "private"), false)
	var e Entry
	r.must(json.Unmarshal([]byte(lines[3]), &e))
	equal(t, "id", e.ID, "test-id")
	equal(t, "fault", e.Fault, FaultCut)
	equal(t, "output tokens", e.OutputTokens, 2)
}

func TestCommandRefusesBadValues(t *testing.T) {
	busy, err := Start(t.Context(), Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	var busyPort int
	if err := json.Unmarshal([]byte(strings.TrimPrefix(busy.URL, "http://127.0.0.1:")), &busyPort); err != nil {
		t.Fatal(err)
	}
	for want, change := range map[string]func(*Command){
		"port is 70000":        func(c *Command) { c.Port = 70000 },
		"--port 0 for a free":  func(c *Command) { c.Port = busyPort },
		"--host is empty":      func(c *Command) { c.Host = "" },
		"--log: open":          func(c *Command) { c.Log = t.TempDir() },
		"slots is -1":          func(c *Command) { c.Config.Slots = -1 },
		"cache-tokens is 0":    func(c *Command) { c.Config.CacheTokens = 0 },
		"jitter is NaN":        func(c *Command) { c.Config.Jitter = math.NaN() },
		`cached is "yes"`:      func(c *Command) { c.Config.Cached = "yes" },
		"such as 1000000:10us": func(c *Command) { c.Tiers = []string{"500"} },
		"capacity of tier 2":   func(c *Command) { c.Tiers = []string{"500:1us", "3:1us"} },
		"a tier needs":         func(c *Command) { c.Tiers, c.Config.NoCache = []string{"500:1us"}, true },
		`no fault "crash"`:     func(c *Command) { c.Faults = []string{"crash"} },
		`cannot use "share=0"`: func(c *Command) { c.Faults = []string{"cut:share=0"} },
		`cannot use "every=3"`: func(c *Command) { c.Faults = []string{"cut:every=2,every=3"} },
		"share is 5":           func(c *Command) { c.Faults = []string{"cut:share=5"} },
		"both share and every": func(c *Command) { c.Faults = []string{"cut:share=0.5,every=2"} },
		"which only 429 takes": func(c *Command) { c.Faults = []string{"503:retry-after=2s"} },
	} {
		c := Command{Config: Defaults(), Host: "127.0.0.1"}
		change(&c)
		ctx, cancel := context.WithCancel(t.Context())
		if err := c.Run(ctx, func(string) { cancel() }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		cancel()
	}
}

// FuzzParseFault holds that a spec is refused, or else gives a valid engine.
func FuzzParseFault(f *testing.F) {
	for _, seed := range []string{"cut", "429:every=3,after=2,retry-after=2s", "stall:share=0.1", "cut:", "cut:share=NaN"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		fault, err := parseFault(spec)
		if err == nil && (!strings.HasPrefix(spec, string(fault.Kind)) || (Config{Faults: []Fault{fault}}).Validate() != nil) {
			t.Errorf("%q gave %+v", spec, fault)
		}
	})
}
