package sim

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// Outcome is how a request ended.
type Outcome string

// A fault that lasts until the client leaves ends as OutcomeCancelled, and an
// injected 429 or 503 as OutcomeRefused; Entry.Fault names it either way.
const (
	OutcomeOK        Outcome = "ok"
	OutcomeRefused   Outcome = "refused"
	OutcomeFault     Outcome = "fault"
	OutcomeCancelled Outcome = "cancelled"
)

// Entry is the engine's own account of one generation request. A time is zero
// if the request never got that far. Its JSON form holds no text and no key.
type Entry struct {
	ID      string      `json:"id"` // from X-Request-Id
	N       int         `json:"n"`  // counts accepted requests from 1; zero for the others
	Path    string      `json:"path"`
	Header  http.Header `json:"-"`
	Body    []byte      `json:"-"`
	Status  int         `json:"status"`
	Outcome Outcome     `json:"outcome"`
	Fault   FaultKind   `json:"fault,omitempty"`
	Replica int         `json:"replica"`
	Slow    bool        `json:"slow"`

	PromptTokens int `json:"prompt_tokens"`
	CachedTokens int `json:"cached_tokens"` // the truth, whatever Config.Cached makes usage say
	OutputTokens int `json:"output_tokens"`

	Arrived    time.Time `json:"arrived"`
	Admitted   time.Time `json:"admitted,omitzero"`
	FirstToken time.Time `json:"first_token,omitzero"`
	LastToken  time.Time `json:"last_token,omitzero"`
	Ended      time.Time `json:"ended"`

	Stages       *StageTimes `json:"stages,omitempty"`       // nil without a first token
	Instrumented bool        `json:"instrumented,omitempty"` // its times were given or traced
}

// TTFT runs from arrival to the first token. It is zero if there was none.
func (e Entry) TTFT() time.Duration {
	if e.FirstToken.IsZero() {
		return 0
	}
	return e.FirstToken.Sub(e.Arrived)
}

// Log keeps entries in memory: set Config.OnRequest to its Add method.
type Log struct {
	mu      sync.Mutex
	entries []Entry
}

// Add appends an entry. It is safe for concurrent use.
func (l *Log) Add(e Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, e)
}

// Entries returns the requests that have ended, in the order of their ending.
func (l *Log) Entries() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}
