package main

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/scenarios"
)

// scenarioFlags each set one key of a scenario, whose reader checks the value.
var scenarioFlags = []struct{ flag, key, kind, usage string }{
	{"api", "api", "ROUTE", words.List(protocol.Names(), "or") + " (default chat, or what the URL ends in)"},
	{"models", "workload.models", "NAME=WEIGHT,…", "share the sessions among models or adapters, as in base=3,lora=1"},
	{"concurrency", "arrival.concurrency", "N", "users in a closed loop, or the cap on a --rate (default 1); a list makes a sweep"},
	{"rate", "arrival.rate", "R", "requests a second, on a schedule; a list makes a sweep"},
	{"arrival", "arrival.process", "KIND", "poisson, constant or gamma (default poisson)"},
	{"burstiness", "arrival.burstiness", "X", "the shape of gamma arrivals; under 1 is burstier than Poisson"},
	{"together", "arrival.together", "bool", "start a closed loop's users at once, not staggered"},
	{"think-time", "arrival.think_time", "D", "a user's pause between requests"},
	{"requests", "requests", "N", "measured requests in each phase (default 100)"},
	{"sessions", "sessions", "N", "measured sessions in each phase, each sent whole, in place of --requests"},
	{"duration", "duration", "D", "measured time of each phase, such as 60s"},
	{"drain", "drain", "D", "how long requests may go on after the last is started (default 60s with --duration)"},
	{"warmup", "warmup", "N", "unmeasured requests sent first (default: enough to fill the load)"},
	{"rounds", "rounds", "N", "slices of each phase, the gate's unit of evidence (default 10)"},
	{"seed", "seed", "N", "seed of prompts, lengths and arrival times (default 1)"},
	{"input-tokens", "workload.input_tokens", "N", "prompt length as the server counts it (default 128); a list makes a sweep"},
	{"batch", "workload.batch", "N", "texts in each embeddings or rerank request (default 1 and 16); a list makes a sweep"},
	{"output-tokens", "workload.output_tokens", "N", "answer length (default 64, or a row's own); a list makes a sweep"},
	{"natural-stop", "workload.natural_stop", "bool", "let the model end its answer before --output-tokens"},
	{"turns", "workload.turns", "N", "requests in each conversation"},
	{"images", "workload.images", "N", "images in each request, after its text"},
	{"image-size", "workload.image_size", "WxH", "the pixels of generated images (default 512x512)"},
	{"image-files", "workload.image_files", "PATH", "an image or a folder of them, in place of generated ones"},
	{"audio", "workload.audio", "D", "generated audio in each request, such as 30s (default 10s for transcriptions)"},
	{"audio-files", "workload.audio_files", "PATH", "a file or a folder of audio, in place of generated audio"},
	{"media-root", "workload.media_root", "DIR", "a folder, besides the dataset's own, from which its rows may name images and audio"},
	{"temperature", "temperature", "X", "sent with every request (default 0, or a row's own)"},
	{"system", "workload.system", "TEXT", "a system prompt for every request"},
	{"system-file", "workload.system_file", "FILE", "a file that holds it"},
	{"tools", "workload.tools", "FILE", "the functions that the model may call, in JSON or YAML"},
	{"tool-choice", "workload.tool_choice", "CHOICE", "auto, required, none, or a tool's name"},
	{"json-schema", "workload.json_schema", "FILE", "the JSON Schema that answers must follow"},
	{"new-schemas", "workload.new_schemas", "SHARE", "the share of requests whose schema is made new to the server, and timed apart"},
	{"dataset", "workload.dataset", "FILE", "prompts or lengths to send"},
	{"trace", "workload.trace", "FILE", "timed requests to replay"},
	{"speedup", "workload.speedup", "X", "replay a trace this many times faster"},
	{"max-idle", "workload.max_idle", "D", "cut longer pauses in a file's sessions, and longer gaps in a trace, to this"},
	{"scale", "workload.scale", "SHARE", "shrink prompts and answers to this share, such as 0.02, and keep what prompts share"},
	{"window", "workload.window", "FROM..TO", "the part of a trace to replay, such as 10m..20m"},
	{"time-unit", "workload.time_unit", "UNIT", "s, ms, us or ns, where a trace does not settle it"},
	{"block-size", "workload.block_size", "N", "tokens per block id, where a trace does not settle it"},
	{"encoding", "workload.encoding", "NAME", "the encoding of a dataset or trace, such as windows-1250 (default UTF-8); or of embeddings, float or base64"},
	{"ignore-columns", "workload.ignore_columns", "NAMES", "columns or keys of a dataset or trace to leave unread, such as model,context"},
	{"too-long", "workload.too_long", "WHAT", "refuse, clip or skip prompts beyond the model's context (default refuse)"},
	{"cache", "cache.state", "STATE", "cold, warm, replay, evicted or engine-cold (default cold)"},
	{"pool", "cache.pool", "N", "prompts to prime in a warm phase"},
	{"shared-prefix", "cache.shared_prefix", "SHARE", "the share of each warm prompt that is a common prefix"},
	{"working-set", "cache.working_set", "N", "tokens that push primed prompts out; a list makes a sweep"},
	{"reset-cache", "cache.reset", "bool", "call the engine's cache reset route first, which hurts a shared server"},
	{"restart", "engine.restart", "COMMAND", "shell command that restarts the engine in an engine-cold phase"},
	{"slo", "objectives", "LIMITS", "objectives for goodput, such as ttft=500ms,itl=50ms,e2e=10s,share=0.99"},
	{"max-rpm", "limits.requests_per_minute", "N", "cap on requests a minute"},
	{"max-tpm", "limits.tokens_per_minute", "N", "cap on tokens a minute"},
	{"max-total-tokens", "limits.total_tokens", "N", "cap on all tokens, sizing and priming included"},
	{"max-cost", "limits.total_cost", "X", "cap on the cost; needs --price"},
	{"price", "price", "PRICES", "of a million tokens, as in input=0.5,output=1.5 (also cached_input and cache_write), or of one GPU, as in gpu_hour=2.5"},
	{"gpus", "gpus", "N", "the GPUs behind the server, for figures per GPU (default: those that telemetry shows at work)"},
}

// planFlags gathers the overrides of a scenario, in the order given.
type planFlags struct{ overrides []scenarios.Override }

func (p *planFlags) register(fs *pflag.FlagSet) {
	for _, f := range scenarioFlags {
		flag := fs.VarPF(setter{f.kind, func(value string) error {
			if f.flag == "encoding" && (value == "float" || value == "base64") { // Neither names an encoding of text.
				p.add("workload.vectors", value, "--encoding "+value)
			} else {
				p.add(f.key, value, "--"+f.flag)
			}
			return nil
		}}, f.flag, "", f.usage)
		if f.kind == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
	fs.VarPF(setter{"bool", func(value string) error {
		off, err := strconv.ParseBool(value)
		p.add("stream", strconv.FormatBool(!off), "--no-stream")
		return err
	}}, "no-stream", "", "ask for each reply in one piece, which has no TTFT or ITL").NoOptDefVal = "true"
	fs.Var(pairs{setter{"KEY=VALUE", func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("write KEY=VALUE, as in arrival.concurrency=8")
		}
		p.add(key, value, "--set "+key)
		return nil
	}}}, "set", "set any key of the scenario by its dotted path (repeatable)")
}

func (p *planFlags) add(key, value, source string) {
	p.overrides = slices.DeleteFunc(p.overrides, func(o scenarios.Override) bool { return o.Source == source })
	p.overrides = append(p.overrides, scenarios.Override{Key: key, Value: value, Source: source})
}

// followURL takes the API from a URL whose route needs other requests than chat's.
func (p *planFlags) followURL(url string) {
	chosen := slices.ContainsFunc(p.overrides, func(o scenarios.Override) bool { return o.Key == "api" })
	if api := endpoint.APIOf(url); protocol.NeedsOwnPlan(api) && !chosen {
		p.add("api", string(api), "the URL")
	}
}

// load plans the scenario that args names, if it names one.
func (p *planFlags) load(ctx context.Context, args []string) (*scenarios.Plan, error) {
	name := ""
	if len(args) > 0 {
		name = args[0]
	}
	if looksLikeURL(name) {
		return nil, errors.New("a URL stands where a scenario should\nhint: give it as --url URL")
	}
	return scenarios.Load(ctx, name, p.overrides...)
}

var hostAndPort = regexp.MustCompile(`^[^/]+:\d+(/|$)`)

// looksLikeURL also knows the short form that --url takes, localhost:8000, unless a file has that name.
func looksLikeURL(name string) bool {
	_, err := os.Stat(name)
	return strings.Contains(name, "://") || err != nil && hostAndPort.MatchString(name)
}

// A setter is a flag that hands its value on.
type setter struct {
	kind string
	set  func(string) error
}

func (s setter) Set(value string) error { return s.set(value) }
func (s setter) Type() string           { return s.kind }
func (s setter) String() string         { return "" }
