package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/base/network"
)

// Command is what "assay sim" is told. Its Config should start from
// [Defaults]: a zero where there must be at least one is refused, not replaced.
type Command struct {
	Config Config
	Host   string
	Port   int      // zero for a free one
	Tiers  []string // each TOKENS:COST
	Faults []string // each KIND[:KEY=VALUE,...]
	Log    string   // a file to which each request appends a line of JSON

	Spike     string // N:STAGE=D,...
	StagesLog string // a file to which each request appends its stages
	Spans     Spans

	TierDir        string // if set, the last tier is read from a scratch file in this folder
	TierBlockBytes int    // the size of each of those reads
}

// Run serves until ctx is done. It calls ready with the base URL once that
// accepts connections, and stops with an error if the log cannot be written.
func (c Command) Run(ctx context.Context, ready func(url string)) (err error) {
	cfg, err := c.config()
	if err != nil {
		return err
	}
	if c.TierDir != "" {
		if len(cfg.Tiers) == 0 {
			return errors.New("--tier-dir needs a tier to keep there; add one, such as --tier 1000000:0s")
		}
		if cfg.Disk, err = NewDisk(ctx, c.TierDir, cfg.Tiers[len(cfg.Tiers)-1].Tokens/cfg.BlockTokens, c.TierBlockBytes); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, cfg.Disk.Close()) }()
	}
	ln, err := network.Listen(ctx, net.JoinHostPort(c.Host, strconv.Itoa(c.Port)))
	if err != nil {
		return fmt.Errorf("%w; try another --host or --port, or --port 0 for a free one", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, log := range []logFile{{"--log", c.Log, func(e Entry) any { return e }}, {"--stages-log", c.StagesLog, stageLine}} {
		if log.path == "" {
			continue
		}
		closeLog, openErr := log.open(&cfg, stop)
		if openErr != nil {
			return errors.Join(openErr, ln.Close())
		}
		defer func() { err = errors.Join(err, closeLog()) }()
	}
	cfg.Traced = c.Spans.URL != ""
	if cfg.Traced {
		exporter := newExporter(ctx, c.Spans)
		defer exporter.flush()
		cfg.AlsoReport(exporter.add)
	}
	s, err := Serve(ln, cfg)
	if err != nil {
		return err
	}
	ready(s.URL)
	select {
	case <-ctx.Done():
	case <-s.stopped: // the listener failed
	}
	return s.Close()
}

func (c Command) config() (Config, error) {
	cfg := c.Config
	if c.Host == "" {
		return cfg, errors.New("--host is empty; give 127.0.0.1 for this machine alone, or 0.0.0.0 for every interface")
	}
	cfg.Tiers, cfg.Faults = slices.Clone(cfg.Tiers), slices.Clone(cfg.Faults)
	for _, spec := range c.Tiers {
		t, err := parseTier(spec)
		if err != nil {
			return cfg, err
		}
		cfg.Tiers = append(cfg.Tiers, t)
	}
	for _, spec := range c.Faults {
		f, err := parseFault(spec)
		if err != nil {
			return cfg, err
		}
		cfg.Faults = append(cfg.Faults, f)
	}
	if c.Spike != "" {
		var err error
		if cfg.Spike, err = parseSpike(c.Spike); err != nil {
			return cfg, err
		}
	}
	return cfg, errors.Join(within("port", c.Port, 0, 65535), cfg.check(), c.Spans.check())
}

func parseTier(spec string) (Tier, error) {
	size, cost, _ := strings.Cut(spec, ":")
	tokens, sizeErr := strconv.Atoi(size)
	load, costErr := time.ParseDuration(cost)
	if sizeErr != nil || costErr != nil {
		return Tier{}, fmt.Errorf("--tier %q: give a capacity in tokens and a load cost per token, such as 1000000:10us", spec)
	}
	return Tier{tokens, load}, nil
}

func parseFault(spec string) (Fault, error) {
	kind, options, hasOptions := strings.Cut(spec, ":")
	f := Fault{Kind: FaultKind(kind)}
	seen := map[string]bool{}
	for option := range strings.SplitSeq(options, ",") {
		key, value, _ := strings.Cut(option, "=")
		if hasOptions && (seen[key] || !f.set(key, value)) {
			return f, fmt.Errorf("--fault %q: cannot use %q; the options, once each, are share (above 0, as in share=0.05), "+
				"every (at least 1), after, and retry-after (as in retry-after=2s)", spec, option)
		}
		seen[key] = true
	}
	return f, f.validate()
}

// set refuses a zero wherever a Fault would read it as something else.
func (f *Fault) set(key, value string) bool {
	var err error
	switch key {
	case "share":
		f.Share, err = strconv.ParseFloat(value, 64)
		return err == nil && f.Share != 0
	case "every":
		f.Every, err = strconv.Atoi(value)
		return err == nil && f.Every != 0
	case "after":
		f.After, err = strconv.Atoi(value)
		return err == nil
	case "retry-after":
		f.RetryAfter, err = time.ParseDuration(value)
		return err == nil && f.RetryAfter != 0
	}
	return false
}

// AlsoReport has each request that ends reported to f too.
func (c *Config) AlsoReport(f func(Entry)) {
	before := c.OnRequest
	c.OnRequest = func(e Entry) {
		f(e)
		if before != nil {
			before(e)
		}
	}
}

// A logFile gets a line of JSON for each request of which line makes one.
type logFile struct {
	flag, path string
	line       func(Entry) any
}

// open starts the log. It calls failed if a line cannot be written, and close then says why.
func (l logFile) open(cfg *Config, failed func()) (close func() error, _ error) {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.flag, err)
	}
	var mu sync.Mutex
	var fault error
	cfg.AlsoReport(func(e Entry) {
		mu.Lock()
		defer mu.Unlock()
		if v := l.line(e); v != nil && fault == nil {
			if err := json.NewEncoder(file).Encode(v); err != nil {
				fault = fmt.Errorf("%s: %w", l.flag, err)
				failed()
			}
		}
	})
	return func() error { return errors.Join(fault, file.Close()) }, nil
}

// stageLine is a line of the file that "assay run --stages-file" reads.
func stageLine(e Entry) any {
	t := e.Stages
	if t == nil || e.ID == "" {
		return nil
	}
	return struct {
		ID        string  `json:"id"`
		Tokenize  float64 `json:"tokenize_ms"`
		Admission float64 `json:"admission_ms"`
		Queue     float64 `json:"queue_ms"`
		Prefill   float64 `json:"prefill_ms"`
		Delivery  float64 `json:"delivery_ms"`
	}{e.ID, inMS(t.TokenizeUS), inMS(t.AdmissionUS), inMS(t.QueueUS), inMS(t.PrefillUS), inMS(t.DeliveryUS)}
}
