package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/sim"
)

func simCommand() *cobra.Command {
	c := sim.Command{Config: sim.Defaults()}
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Serve a simulated OpenAI-compatible engine",
		Long: `Serve a simulated OpenAI-compatible engine until interrupted.

It has a queue, batch slots, prefill and decode costs, a prefix cache and faults
on request, but no model: its figures say nothing about any real engine.
Its base URL goes to standard output.`,
		Example: `  # A small GPU on port 8000
  assay sim

  # An upgrade that makes a tenth of cold requests four times slower
  assay sim --port 8001 --slow-share 0.1 --slow-factor 4 --slow-misses-only

  # A small cache in front of a larger, slower tier
  assay sim --cache-tokens 16384 --tier 262144:20us

  # The same tier on a real disk
  assay sim --cache-tokens 16384 --tier 262144:0s --tier-dir /mnt/nvme

  # An unreliable server, on a free port
  assay sim --port 0 --fault cut:share=0.02 --fault 429:every=10,after=50`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return c.Run(cmd.Context(), func(url string) {
				fmt.Fprintln(cmd.ErrOrStderr(), "This engine is simulated: no model runs, and its timings come from its flags. Ctrl-C stops it.")
				fmt.Fprintln(cmd.OutOrStdout(), url)
			})
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&c.Host, "host", "127.0.0.1", "`address` to listen on")
	f.IntVar(&c.Port, "port", 8000, "port to listen on; 0 picks a free one")
	f.StringVar(&c.Log, "log", "", "append a line of JSON for each request to this `file`, without its text")
	simModelFlags(f, &c.Config)
	simTimingFlags(f, &c.Config)
	simStageFlags(f, &c)
	simCacheFlags(f, &c)
	simQuirkFlags(f, &c)
	completeFlag(cmd, "fault", sim.FaultKinds())
	completeFlag(cmd, "timings", sim.TimingShapes())
	completeFlag(cmd, "otlp-shape", []string{"vllm", "sglang"})
	completeFlag(cmd, "cached", []sim.CachedMode{sim.CachedTrue, sim.CachedOmitted, sim.CachedOmitZero, sim.CachedZero})
	return cmd
}

func simModelFlags(f *pflag.FlagSet, c *sim.Config) {
	f.StringVar(&c.Model, "model", c.Model, "`name` of the model")
	f.StringVar(&c.Variant, "variant", "", "`name` of a variant of the model, whose answers part from the others' after some tokens")
	f.StringVar(&c.Version, "engine-version", c.Version, "what /version says")
	f.IntVar(&c.MaxModelLen, "max-model-len", c.MaxModelLen, "context, in `tokens`")
	f.IntVar(&c.AnswerTokens, "answer-tokens", c.AnswerTokens, "mean length, in `tokens`, of an answer that ends by itself")
	f.StringVar(&c.Preamble, "preamble", c.Preamble, "system `text` that the chat template puts first")
	f.StringVar(&c.APIKey, "api-key", "", "require this `key` on the /v1 routes")
	f.Uint64Var(&c.Seed, "seed", 0, "seed of jitter, slow requests, routing and faults")
}

func simTimingFlags(f *pflag.FlagSet, c *sim.Config) {
	f.IntVar(&c.Slots, "slots", c.Slots, "requests that a replica runs at once; 0 for no limit")
	f.IntVar(&c.QueueLimit, "queue-limit", 0, "requests that may wait on a replica before 503; 0 for no limit")
	f.IntVar(&c.Replicas, "replicas", c.Replicas, "replicas, each with its own queue and cache, chosen at random")
	f.DurationVar(&c.FirstToken, "first-token", c.FirstToken, "fixed cost of a prefill")
	f.DurationVar(&c.SchemaCompile, "schema-compile", 0, "added to the first token for a JSON schema that the engine has not met")
	f.DurationVar(&c.PrefillPerToken, "prefill-per-token", c.PrefillPerToken, "cost of each uncached prompt token")
	f.DurationVar(&c.EncodePerToken, "encode-per-token", c.EncodePerToken, "further cost of each token of an uncached image or audio")
	f.DurationVar(&c.DecodePerToken, "decode-per-token", c.DecodePerToken, "cost of each output token after the first")
	f.DurationVar(&c.DecodePerSequence, "decode-per-sequence", c.DecodePerSequence, "added to that for each other running request")
	f.Float64Var(&c.Jitter, "jitter", c.Jitter, "sigma of the log-normal noise on each request's prefill and decode")
	f.Float64Var(&c.Slow.Share, "slow-share", 0, "share of requests, from 0 to 1, whose prefill is slow")
	f.Float64Var(&c.Slow.Factor, "slow-factor", c.Slow.Factor, "how many times longer a slow prefill takes")
	f.BoolVar(&c.Slow.MissesOnly, "slow-misses-only", false, "never slow a request that finds half or more of its prompt cached")
	f.IntVar(&c.TokensPerChunk, "tokens-per-chunk", c.TokensPerChunk, "tokens in each chunk after the first")
	f.DurationVar(&c.Loading, "loading", 0, "answer 503 for this long after starting")
	f.DurationVar(&c.ModelLoad, "model-load", 0, "time to load the model, which begins with the first request")
}

func simCacheFlags(f *pflag.FlagSet, c *sim.Command) {
	cfg := &c.Config
	f.BoolVar(&cfg.NoCache, "no-cache", false, "turn the prefix cache off")
	f.IntVar(&cfg.CacheTokens, "cache-tokens", cfg.CacheTokens, "capacity of the prefix cache, in `tokens`")
	f.IntVar(&cfg.BlockTokens, "block-tokens", cfg.BlockTokens, "size of a cache block, in `tokens`")
	f.StringArrayVar(&c.Tiers, "tier", nil, "a further cache tier as `TOKENS:COST`, its capacity and load cost per token; repeatable")
	f.StringVar(&c.TierDir, "tier-dir", "", "really read the last tier's blocks, with direct I/O, from a scratch file in this `folder`")
	f.IntVar(&c.TierBlockBytes, "tier-block-bytes", 65536, "size of a block in that file, in `bytes`")
	f.IntVar(&cfg.KVTokens, "kv-tokens", cfg.KVTokens, "KV memory of the running requests, in `tokens`, beyond which they wait or are preempted; 0 for no limit")
	f.BoolVar(&cfg.TranscriptEvents, "transcript-events", false, "stream a transcript as OpenAI's events, not as vLLM's chunks")
	f.StringVar((*string)(&cfg.MediaCache), "media-cache", string(cfg.MediaCache), "`mode` of the cache of images and audio: on, off, uncounted or by-size")
	f.StringVar((*string)(&cfg.Cached), "cached", string(cfg.Cached), "`mode` of reporting cached tokens: true, omitted, omit-zero or zero")
}

func simQuirkFlags(f *pflag.FlagSet, c *sim.Command) {
	cfg := &c.Config
	f.StringArrayVar(&c.Faults, "fault", nil, fmt.Sprintf(
		"inject a fault, as `KIND[:OPTION,...]`; repeatable\nkinds: %v\noptions: share=P or every=N, after=N, retry-after=D", sim.FaultKinds()))
	f.Float64Var(&cfg.RateLimit, "rate-limit", 0, "requests a second before 429; 0 for no limit")
	f.BoolVar(&cfg.Strict, "strict", false, "refuse body fields that OpenAI's API lacks, such as ignore_eos")
	f.StringSliceVar(&cfg.Refuse, "refuse", nil, "refuse these body `fields`, such as temperature")
	f.BoolVar(&cfg.NoIgnoreEOS, "no-ignore-eos", false, "accept ignore_eos and min_tokens, but do not honour them")
	f.BoolVar(&cfg.Truncate, "truncate", false, "silently cut a prompt that is past the context")
	f.BoolVar(&cfg.EarlyRole, "early-role", false, "send the role chunk at once, not after prefill")
	f.BoolVar(&cfg.ResetLies, "reset-lies", false, "have /reset_prefix_cache claim success and clear nothing")
	f.BoolVar(&cfg.NoReset, "no-reset", false, "serve no /reset_prefix_cache")
	f.BoolVar(&cfg.NoTokenize, "no-tokenize", false, "serve no /tokenize")
	f.BoolVar(&cfg.NoMetrics, "no-metrics", false, "serve no /metrics")
}

func simStageFlags(f *pflag.FlagSet, c *sim.Command) {
	cfg, d := &c.Config, &c.Config.Delays
	f.DurationVar(&d.Outside, "outside", 0, "delay outside the server, which none of its timings show")
	f.DurationVar(&d.Tokenize, "tokenize", 0, "time to tokenize a prompt")
	f.DurationVar(&d.Admission, "admission", 0, "delay from tokenizing to the queue")
	f.DurationVar(&d.Queued, "queued", 0, "time in the queue, before any wait for a slot")
	f.DurationVar(&d.Delivery, "delivery", 0, "delay from a token to its frame")
	f.StringVar(&c.Spike, "spike", "", "other delays for every Nth request, as `N:STAGE=D,...`; prefill=D is added")
	f.StringSliceVar(&cfg.Timings, "timings", nil, fmt.Sprintf("give each request's times in these `shapes`: %v", sim.TimingShapes()))
	f.DurationVar(&cfg.TimingCost, "timing-cost", 0, "added to the admission of a request whose times are given or traced")
	f.StringVar(&c.StagesLog, "stages-log", "", "append each request's stages to this `file`, as --stages-file takes them")
	f.StringVar(&c.Spans.URL, "otlp-endpoint", "", "export spans to this OTLP/HTTP `URL`")
	f.StringVar(&c.Spans.Shape, "otlp-shape", "vllm", "`shape` of the spans: vllm or sglang")
	f.Float64Var(&c.Spans.Drop, "otlp-drop", 0, "share of requests, from 0 to 1, whose spans are lost")
	f.DurationVar(&c.Spans.Every, "otlp-every", 0, "time between batches of spans (default 200ms)")
	f.DurationVar(&c.Spans.Skew, "clock-skew", 0, "how far ahead the clock of the spans is")
}
