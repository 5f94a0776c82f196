package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Config describes an engine. The zero value is a valid engine that answers
// at once, never queues, and has a prefix cache.
type Config struct {
	Model       string // the one model served; "sim" if empty
	Variant     string // engines of different variants part some tokens into an answer
	Version     string // what /version says; "1.0.0" if empty
	MaxModelLen int    // context in tokens; 131072 if zero
	Preamble    string // the system text that the chat template puts first; a short one if empty
	APIKey      string // if set, /v1 routes need it as a bearer token, or in X-Api-Key
	Seed        uint64 // with a request's number, fixes its jitter, slowness, replica and fault

	// AnswerTokens is the mean length at which an answer ends by itself: each
	// ends between half and one and a half times that. It is 64 if zero.
	AnswerTokens int

	Loading     time.Duration // every route answers 503 for this long after New
	NoTokenize  bool          // /tokenize answers 404
	NoMetrics   bool          // /metrics answers 404
	NoReset     bool          // /reset_prefix_cache answers 404
	ResetLies   bool          // /reset_prefix_cache claims success and clears nothing
	NoIgnoreEOS bool          // ignore_eos and min_tokens are accepted and have no effect
	Truncate    bool          // a prompt past the context silently loses its start
	Strict      bool          // body fields that OpenAI's API lacks, such as ignore_eos, get 400
	Refuse      []string      // these body fields, such as "temperature", get 400
	EarlyRole   bool          // the role chunk goes out before queueing, not after prefill

	Replicas   int     // each has its own queue and cache, and requests go to one at random; 1 if zero
	Slots      int     // requests that a replica runs at once; no limit if zero
	QueueLimit int     // requests that may wait on a replica before 503; no limit if zero
	RateLimit  float64 // requests a second before 429, with a second's worth of burst; no limit if zero

	ModelLoad         time.Duration // begins with the first request; nothing is prefilled until it ends
	FirstToken        time.Duration // the fixed part of every prefill
	SchemaCompile     time.Duration // added to that for a schema which the engine has not met
	PrefillPerToken   time.Duration // for each prompt token that is not cached
	DecodePerToken    time.Duration // for each token after the first, with no other request running
	DecodePerSequence time.Duration // added to DecodePerToken for each other request running
	Jitter            float64       // σ of a log-normal factor of median 1, drawn for each prefill and each decode
	Slow              Slow
	TokensPerChunk    int // the first token is never held back; 1 if zero

	Delays     Delays
	Spike      Spike
	Timings    []string      // the shapes in which times are given; see [TimingShapes]
	Traced     bool          // OnRequest exports spans
	TimingCost time.Duration // added to the admission of a request whose times are given or traced

	EncodePerToken   time.Duration // for each token of an image or of audio that the media cache lacks
	MediaCache       MediaCacheMode
	TranscriptEvents bool // a transcript is streamed as OpenAI's events, not as vLLM's chunks

	NoCache     bool
	BlockTokens int    // the cache holds whole blocks of this size; 16 if zero
	CacheTokens int    // capacity of the first tier, whose hits are free; 1048576 if zero
	Tiers       []Tier // each takes what the one before it evicts
	Disk        *Disk  // if set, hits in the last tier are also read from it
	Cached      CachedMode

	// KVTokens is the KV memory that a replica's running requests share, apart from the prefix cache.
	// A request waits until its prompt fits, and is preempted if its answer does not. No limit if zero.
	KVTokens int

	Faults []Fault // the first that matches a request applies

	// OnRequest is called once for each generation request, refused ones too,
	// from that request's goroutine. It returns before the reply's last bytes
	// are written, so a client that has its whole reply finds the entry there.
	OnRequest func(Entry)
}

// Slow makes the prefill of some requests longer.
type Slow struct {
	Share      float64 // of requests, from 0 to 1
	Factor     float64 // 3 if zero
	MissesOnly bool    // spare requests that found at least half of their prompt cached
}

// Tier is a further level of the prefix cache, such as RAM or NVMe.
type Tier struct {
	Tokens       int
	LoadPerToken time.Duration
}

// CachedMode is how usage reports cached tokens. It leaves /metrics truthful.
type CachedMode string

// The ways in which real engines report cached tokens. The zero value is CachedTrue.
const (
	CachedTrue     CachedMode = "true"
	CachedOmitted  CachedMode = "omitted"
	CachedOmitZero CachedMode = "omit-zero"
	CachedZero     CachedMode = "zero"
)

// Defaults is a plausible small model on one GPU: a cold prompt of 1,000
// tokens takes 95 ms, and a lone stream gets 100 tokens a second.
func Defaults() Config {
	return Config{
		MaxModelLen:       32768,
		AnswerTokens:      200,
		Slots:             64,
		FirstToken:        15 * time.Millisecond,
		PrefillPerToken:   80 * time.Microsecond,
		EncodePerToken:    120 * time.Microsecond,
		DecodePerToken:    10 * time.Millisecond,
		DecodePerSequence: 150 * time.Microsecond,
		Jitter:            0.05,
		CacheTokens:       262144,
		KVTokens:          1 << 22,
	}.withDefaults()
}

func (c Config) withDefaults() Config {
	c.Model = cmp.Or(c.Model, "sim")
	c.Version = cmp.Or(c.Version, "1.0.0")
	c.MaxModelLen = cmp.Or(c.MaxModelLen, 131072)
	c.Preamble = cmp.Or(c.Preamble, "You are a simulated model.")
	c.AnswerTokens = cmp.Or(c.AnswerTokens, 64)
	c.Replicas = cmp.Or(c.Replicas, 1)
	c.Slow.Factor = cmp.Or(c.Slow.Factor, 3)
	c.TokensPerChunk = cmp.Or(c.TokensPerChunk, 1)
	c.BlockTokens = cmp.Or(c.BlockTokens, 16)
	c.CacheTokens = cmp.Or(c.CacheTokens, 1<<20)
	c.MediaCache = cmp.Or(c.MediaCache, MediaCacheOn)
	c.Cached = cmp.Or(c.Cached, CachedTrue)
	return c
}

// Validate names every setting that is out of range, as its flag is spelt.
func (c Config) Validate() error { return c.withDefaults().check() }

// check takes a zero as given, and not as a request for the default.
func (c Config) check() error {
	const manyTokens = 1 << 24
	errs := []error{
		within("max-model-len", c.MaxModelLen, 2, manyTokens),
		within("answer-tokens", c.AnswerTokens, 1, manyTokens),
		within("replicas", c.Replicas, 1, 1024),
		within("slots", c.Slots, 0, math.MaxInt32),
		within("queue-limit", c.QueueLimit, 0, math.MaxInt32),
		within("rate-limit", c.RateLimit, 0, 1e6),
		within("loading", c.Loading, 0, time.Hour),
		within("model-load", c.ModelLoad, 0, time.Hour),
		within("first-token", c.FirstToken, 0, time.Hour),
		within("schema-compile", c.SchemaCompile, 0, time.Hour),
		within("prefill-per-token", c.PrefillPerToken, 0, time.Minute),
		within("encode-per-token", c.EncodePerToken, 0, time.Minute),
		within("decode-per-token", c.DecodePerToken, 0, time.Hour),
		within("decode-per-sequence", c.DecodePerSequence, 0, time.Minute),
		within("jitter", c.Jitter, 0, 2),
		within("slow-share", c.Slow.Share, 0, 1),
		within("slow-factor", c.Slow.Factor, 1, 1000),
		within("tokens-per-chunk", c.TokensPerChunk, 1, manyTokens),
		within("kv-tokens", c.KVTokens, 0, math.MaxInt32),
		within("block-tokens", c.BlockTokens, 1, manyTokens),
		within("cache-tokens", c.CacheTokens, c.BlockTokens, math.MaxInt32),
		c.checkStages(),
	}
	if !slices.Contains([]CachedMode{CachedTrue, CachedOmitted, CachedOmitZero, CachedZero}, c.Cached) {
		errs = append(errs, fmt.Errorf("cached is %q; give true, omitted, omit-zero or zero", c.Cached))
	}
	if !slices.Contains([]MediaCacheMode{MediaCacheOn, MediaCacheOff, MediaCacheUncounted, MediaCacheBySize}, c.MediaCache) {
		errs = append(errs, fmt.Errorf("media-cache is %q; give on, off, uncounted or by-size", c.MediaCache))
	}
	if c.NoCache && len(c.Tiers) > 0 {
		errs = append(errs, errors.New("a tier needs the cache, which no-cache turns off; give one or the other"))
	}
	for i, t := range c.Tiers {
		errs = append(errs,
			within(fmt.Sprintf("the capacity of tier %d", i+1), t.Tokens, c.BlockTokens, math.MaxInt32),
			within(fmt.Sprintf("the load cost of tier %d", i+1), t.LoadPerToken, 0, time.Minute))
	}
	for _, f := range c.Faults {
		errs = append(errs, f.validate())
	}
	return errors.Join(errs...)
}

func within[T int | float64 | time.Duration](name string, v, low, high T) error {
	if v >= low && v <= high { // false for NaN
		return nil
	}
	return fmt.Errorf("%s is %v; give a value from %v to %v", name, v, low, high)
}
