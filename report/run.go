package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/loadgen/record"
)

// A Run says what was tested, and how. It is the content of run.json, and holds no secret.
type Run struct {
	Schema  string    `json:"schema"`
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	Client  Client    `json:"client"`
	Target  Target    `json:"target"`
	Engine  Engine    `json:"engine"`
	// Scenario is the scenario's name, and Settings its normalised form with flags and defaults applied.
	Scenario string            `json:"scenario"`
	Settings json.RawMessage   `json:"settings"`
	Digest   string            `json:"plan_digest"`
	Files    []WorkloadFile    `json:"files,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Price    *Price            `json:"price,omitempty"`
	// GPUs is the user's word for how many serve the target, and GPUHourPrice for what each costs.
	GPUs         float64 `json:"gpus,omitempty"`
	GPUHourPrice float64 `json:"gpu_hour_price,omitempty"`
	// Interleaving is set where this run took turns with others.
	Interleaving *Interleaving `json:"interleaving,omitempty"`
	// StartAt is the time that was set for the start of the first phase.
	StartAt *time.Time `json:"start_at,omitempty"`
	// Shard is set where this run is a part of its plan, and Merged where it was made of such parts.
	Shard  *Shard        `json:"shard,omitempty"`
	Merged []MergedShard `json:"merged,omitempty"`
	// Redacted marks a run from which host names and server messages were left out.
	Redacted bool `json:"redacted,omitempty"`
	// AttachedTo is set where this run is another with further evidence.
	AttachedTo *Origin `json:"attached_to,omitempty"`
	// Resumed has an entry for each time that the run went on after an interruption.
	Resumed []Resumption `json:"resumed,omitempty"`
}

// A Resumption says where an interrupted run went on.
type Resumption struct {
	At time.Time `json:"at"`
	// Where is the first thing that was not finished: a phase, a step of a search, or a turn.
	Where string `json:"where"`
	// SetAside counts the requests that had been recorded of it. They count as spent, and in no other figure.
	SetAside int64 `json:"set_aside"`
	// Failed is the part of SetAside that had failed.
	Failed int64 `json:"failed"`
}

// A WorkloadFile is a dataset or a trace of the plan.
type WorkloadFile struct {
	Name     string `json:"name"`
	Format   string `json:"format"`
	Requests int64  `json:"requests"`
	// Digest is the SHA-256 of the rows, however they are spelt.
	Digest string `json:"rows_digest"`
	// Corrections name what was read otherwise for a run that lists no files, whose plan digest is thus another.
	Corrections []string `json:"corrections,omitempty"`
}

// A Client describes the program and the machine that sent the load.
type Client struct {
	Version string       `json:"assay_version"`
	Go      string       `json:"go"`
	OS      string       `json:"os"`
	Arch    string       `json:"arch"`
	CPUs    int          `json:"cpus"`
	Clock   record.Clock `json:"clock"`
}

// A Target is the endpoint, with the settings that were in effect for it.
type Target struct {
	Name  string     `json:"name,omitempty"`
	URL   string     `json:"url"`
	Model string     `json:"model"`
	API   record.API `json:"api"`
	// Unstreamed says that the replies came in one piece.
	Unstreamed bool `json:"unstreamed,omitempty"`
	// Routes lists each API at each URL, where there is more than one.
	Routes []Route `json:"routes,omitempty"`
	// SessionHeader names the header that carried each session's id.
	SessionHeader string `json:"session_header,omitempty"`
	// Protocol is HTTP/1.1 or HTTP/2.
	Protocol string `json:"protocol"`
	// OwnConnections says that each stream of HTTP/2 had a connection to itself.
	OwnConnections bool   `json:"own_connections,omitempty"`
	Proxy          string `json:"proxy,omitempty"`
	// Headers lists the names of the user's headers, never their values.
	Headers   []string        `json:"headers,omitempty"`
	ExtraBody json.RawMessage `json:"extra_body,omitempty"`
	// Temperature is nil where the server refused the field.
	Temperature *float64 `json:"temperature"`
	// Fields lists the optional body fields that were sent, and Refused those that the server would not take.
	Fields    []string `json:"optional_fields,omitempty"`
	Refused   []string `json:"refused_fields,omitempty"`
	TimeoutUS int64    `json:"timeout_us"`
	StallUS   int64    `json:"stall_timeout_us"`
	// ServerTiming says that the server was asked for each request's own times.
	ServerTiming bool `json:"server_timing,omitempty"`
	// RoundTripUS is the shortest time that opening a TCP connection took.
	RoundTripUS *int64 `json:"round_trip_us"`
	// Start is the command by which Assay started the server, without secrets.
	Start string `json:"start,omitempty"`
	// Matrix holds the target's values in a matrix of settings.
	Matrix map[string]string `json:"matrix,omitempty"`
}

// A Route is one API at one of a target's URLs.
type Route struct {
	// Place counts the URLs from 1, as the groups named "url 1" and so on do.
	Place int        `json:"place"`
	URL   string     `json:"url"`
	API   record.API `json:"api"`
	// Model answers the requests that name none.
	Model string `json:"model"`
}

// ProtocolSummary names the protocol, and says if streams shared their connections.
func (t *Target) ProtocolSummary() string {
	if t.Protocol == "HTTP/2" && !t.OwnConnections {
		return "HTTP/2, multiplexed"
	}
	return t.Protocol
}

// SeveralURLs reports whether the target is more than one server.
func (t *Target) SeveralURLs() bool { return len(t.Routes) > 0 && t.Routes[len(t.Routes)-1].Place > 1 }

// RouteSummary says which models answer on which routes, and at how many URLs. It is empty for a run of one route.
func (t *Target) RouteSummary() string {
	urls := map[string]int{}
	for _, r := range t.Routes {
		urls[r.Model+" on "+string(r.API)]++
	}
	all := slices.Sorted(maps.Keys(urls))
	for i, route := range all {
		if n := urls[route]; n > 1 {
			all[i] = fmt.Sprintf("%s at %d URLs", route, n)
		}
	}
	return strings.Join(all, ", ")
}

// An Engine is what the server says of itself. What it does not say is left empty.
type Engine struct {
	Name          string `json:"name"`
	Version       string `json:"version,omitempty"`
	Weights       string `json:"weights,omitempty"`
	ContextTokens int    `json:"context_tokens,omitempty"`
	Slots         int    `json:"slots,omitempty"`
	Simulated     bool   `json:"simulated,omitempty"`
	// CacheCounts says how far the cached-token counts of this route can be believed.
	CacheCounts CacheCounts `json:"cache_counts"`
	// CacheBlockTokens is the unit in which the engine caches prompts.
	CacheBlockTokens int `json:"cache_block_tokens,omitempty"`
}

// CacheCounts says what is known of a route's cached-token counts.
type CacheCounts string

// What may be known of cached-token counts.
const (
	CountsTrue    CacheCounts = "true"    // a zero means a miss
	CountsFalse   CacheCounts = "false"   // the engine gives none, or a constant
	CountsUnknown CacheCounts = "unknown" // a zero is believed once some request has moved the count
)

// A Price is the cost of a million tokens, in the user's currency.
type Price struct {
	Input       float64 `json:"input"`
	CachedInput float64 `json:"cached_input"`
	Output      float64 `json:"output"`
	// CacheWrite is for input that is written to a cache. If it is 0, that costs what other input does.
	CacheWrite float64 `json:"cache_write,omitempty"`
}

// An Interleaving ties together the runs that took turns in one duel or comparison.
type Interleaving struct {
	// ID is shared by those runs.
	ID string `json:"id"`
	// Position is this run's place among them; in a duel the baseline has 0.
	Position int `json:"position"`
	// Restarted is set where the server was started anew for each block.
	Restarted bool `json:"restarted,omitempty"`
	// Looks lists the numbers of blocks at which a duel planned to look for a verdict.
	Looks []int `json:"looks,omitempty"`
	// Screening is set where the run served only to choose the leaders of a matrix of settings.
	Screening bool `json:"screening,omitempty"`
}

// A PhaseLog is a phase's plan, with the evidence about it that no request's record holds.
// It is a line of phases.jsonl, where a later line replaces an earlier one of the same name.
type PhaseLog struct {
	record.Phase
	// TemplateTokens is the length of an empty prompt, which a cold prompt may find cached.
	TemplateTokens *int    `json:"template_tokens,omitempty"`
	Sizing         *Sizing `json:"sizing,omitempty"`
	// Counters is the change in the server's own prefix-cache counters over the phase's load.
	Counters *CacheCounters `json:"cache_counters,omitempty"`
	// MediaCounters is the same for its cache of images and audio, and counts those.
	MediaCounters *CacheCounters `json:"media_cache_counters,omitempty"`
	// Sums is the change in the server's own latency histograms over the same time.
	Sums *ServerSums `json:"server_sums,omitempty"`
	// Reset is what the server's reset route answered, which proves nothing.
	Reset  string       `json:"cache_reset,omitempty"`
	Starts []Start      `json:"starts,omitempty"`
	IdleUS int64        `json:"idle_us,omitempty"`
	Server *ServerLoad  `json:"server_load,omitempty"`
	Input  *InputLosses `json:"input_losses,omitempty"`
	// Overloaded marks a step of a search that was stopped early, since it could no longer succeed.
	Overloaded bool `json:"overloaded,omitempty"`
	// RepeatOf is set in the steps of a search that was made again in a later turn, and names the first search.
	RepeatOf string `json:"repeat_of,omitempty"`
	// Shard is set in a shard, and in a run that was merged from shards.
	Shard *ShardLog `json:"shard,omitempty"`
	// Skipped says why the phase was left out.
	Skipped string `json:"skipped,omitempty"`
}

// Sizing records how synthetic prompts were brought to length.
type Sizing struct {
	// Method is tokenize, usage, borrowed (from another target) or none.
	Method string `json:"method"`
	Probes int    `json:"probes"`
}

// CacheCounters counts tokens that were looked up in the prefix cache, and found there.
type CacheCounters struct {
	Queries int64 `json:"queries"`
	Hits    int64 `json:"hits"`
}

// A Start is one start of the engine, or one loading of its model, before a block.
type Start struct {
	Block int `json:"block"`
	// Method is restart or unload.
	Method string `json:"method"`
	// ReadyUS runs from the command's start until the server said that it was ready. It is nil after
	// an unload, where the first request pays for the loading.
	ReadyUS *int64 `json:"ready_us"`
	// WeightsCached is the share of the weights' files that was in the page cache, from 0 to 1.
	// Where it is nil, all of them could have been.
	WeightsCached *float64 `json:"weights_in_page_cache"`
}

// ServerLoad is the mean of the server's own gauges during a phase.
type ServerLoad struct {
	Running float64 `json:"running"`
	Waiting float64 `json:"waiting"`
	Samples int     `json:"samples"`
}

// InputLosses counts the prompts of a file that were beyond the model's context.
type InputLosses struct {
	Clipped int64 `json:"clipped"`
	Skipped int64 `json:"skipped"`
}
