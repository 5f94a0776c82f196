package sim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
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
