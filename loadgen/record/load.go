package record

// Arrival names the way in which requests are started.
type Arrival string

// Closed starts a request when another ends. The others follow a schedule, whatever the server does.
const (
	Closed   Arrival = "closed"
	Poisson  Arrival = "poisson"
	Constant Arrival = "constant"
	Gamma    Arrival = "gamma"
	Burst    Arrival = "burst"
	Trace    Arrival = "trace"
)

// A Load says how hard, and for how long, a server is driven.
type Load struct {
	Arrival Arrival `json:"arrival"`
	// Concurrency is the number of users in a closed loop. Under a schedule it caps the sessions in
	// progress, and 0 means no cap.
	Concurrency int `json:"concurrency,omitempty"`
	// Rate is the mean number of sessions a second that the schedule was drawn for.
	Rate float64 `json:"rate,omitempty"`
	// Varying marks a load that is not meant to be steady: a ramp, steps, bursts, a trace.
	Varying bool `json:"varying,omitempty"`
	// Thinking marks users who pause between requests, so that fewer than Concurrency are in flight.
	Thinking bool `json:"thinking,omitempty"`
	// DurationUS, if set, ends the starting of measured sessions that long after the first one.
	DurationUS int64 `json:"duration_us,omitempty"`
	// DrainUS, if set, is how long measured requests may go on after the last one was started, or
	// after the duration ended.
	DrainUS int64 `json:"drain_us,omitempty"`
	// Rounds is the number of consecutive slices into which the measured requests fall.
	Rounds int `json:"rounds,omitempty"`
	// NewConnections gives each request a connection of its own.
	NewConnections bool `json:"new_connections,omitempty"`
}

// Scheduled reports whether requests start at planned times rather than when others end.
func (l Load) Scheduled() bool { return l.Arrival != Closed && l.Arrival != "" }

// Cache names the state of the server's prefix cache that a phase intends.
type Cache string

// The cache states.
const (
	Cold       Cache = "cold"
	Warm       Cache = "warm"
	Replay     Cache = "replay"
	Evicted    Cache = "evicted"
	EngineCold Cache = "engine-cold"
)

// Objectives are the limits within which a request counts as good. A zero limit is not applied.
type Objectives struct {
	TTFTUS int64 `json:"ttft_us,omitempty"`
	// ITLUS limits a request's mean gap between tokens.
	ITLUS int64 `json:"itl_us,omitempty"`
	E2EUS int64 `json:"e2e_us,omitempty"`
	// Share is the part of the requests, from 0 to 1, that must be good.
	Share float64 `json:"share"`
}

// A Phase describes one row of a report: a workload under one load in one cache state.
type Phase struct {
	Name  string `json:"name"`
	Load  Load   `json:"load"`
	Cache Cache  `json:"cache"`
	// Requests is the number of measured requests planned, or nil where only time bounds a closed loop.
	Requests   *int64      `json:"requests"`
	Objectives *Objectives `json:"objectives,omitempty"`
	// ColdTwin names the cold phase that has the same workload and load, if there is one.
	ColdTwin string `json:"cold_twin,omitempty"`
	// Series places the phase in a sweep or a capacity search.
	Series *Series `json:"series,omitempty"`
	// Agreement marks a phase whose answers are kept and compared.
	Agreement bool `json:"agreement,omitempty"`
}

// A Series is the place of a phase among others that differ from it in one setting.
type Series struct {
	// Name is shared by the phases of the series.
	Name string `json:"name"`
	// Setting is concurrency, rate, input_tokens, output_tokens, batch or working_set.
	Setting string  `json:"setting"`
	Value   float64 `json:"value"`
	// Search marks a step of a capacity search, whose values depend on the server.
	Search bool `json:"search,omitempty"`
}
