package telemetry

import (
	"fmt"
	"strings"
	"time"
)

// File is the telemetry's name in a run folder, and Schema what its first line declares.
const (
	File   = "telemetry.jsonl"
	Schema = "assay.telemetry/v1"
)

// The limits of a file. The recorder keeps within them, and the reader refuses what does not.
const (
	MaxSeries  = 2048
	MaxSources = 64
	MaxEvents  = 10_000
	MaxBuckets = 512
)

// A Line is one line of the file, with one of its parts set. Every time in it counts microseconds
// from the start of the run, as a record's sent_us does.
type Line struct {
	Schema     string `json:"schema,omitempty"`
	IntervalUS int64  `json:"interval_us,omitempty"`
	// Source declares a source, or replaces what was said of the one with that name.
	Source  *Source      `json:"source,omitempty"`
	Series  *Declaration `json:"series,omitempty"`
	Sample  *Sample      `json:"sample,omitempty"`
	Stretch *Stretch     `json:"stretch,omitempty"`
	Event   *Event       `json:"event,omitempty"`
	Flaw    *Flaw        `json:"flaw,omitempty"`
}

// A Host says whose machine a figure is from.
type Host string

// The hosts.
const (
	Server  Host = "server"  // the machine that runs the engine, which the client may share
	Client  Host = "client"  // Assay's machine, where that is not the server
	Storage Host = "storage" // a storage target behind the server, by the user's word
	Unknown Host = "unknown"
)

// Serves reports whether a host's figures are evidence about the server.
func (h Host) Serves() bool { return h == Server || h == Storage }

// A Source is something that was sampled.
type Source struct {
	Name string `json:"name"`
	// Kind is engine, local, nvidia-smi, read-probe, rtt, or what a scraped page proved to
	// be: node_exporter, dcgm-exporter, prometheus and so on.
	Kind string `json:"kind"`
	Host Host   `json:"host"`
	// Basis says in words why the host is taken to be that one.
	Basis string `json:"host_basis"`
	// Address has no credentials, and is left out of a run for publication.
	Address string `json:"address,omitempty"`
}

// A Declaration gives a series the number by which samples name it. They count up from 0.
type Declaration struct {
	ID     int    `json:"id"`
	Signal Signal `json:"signal"`
	Unit   Unit   `json:"unit,omitempty"`
	Source string `json:"source"`
	// Device is a disk, GPU, interface, array or cache tier, or empty for the whole host or engine.
	Device string `json:"device,omitempty"`
}

// A Sample is what one source said of one interval. A series that it leaves out is unknown there.
type Sample struct {
	FromUS int64 `json:"from_us"`
	ToUS   int64 `json:"to_us"`
	// Phase names the phase whose load ran for most of the interval, if any did.
	Phase string `json:"phase,omitempty"`
	// Values holds [id, value], or for a ratio or distribution [id, value, weight].
	Values     [][]float64 `json:"values"`
	Histograms []Histogram `json:"histograms,omitempty"`
}

// A Histogram counts the events of a distribution in one interval.
type Histogram struct {
	ID int `json:"id"`
	// Buckets holds [lower, upper, count] for those that are not empty. One that is open above has
	// its lower bound twice.
	Buckets [][3]float64 `json:"buckets"`
}

// A Stretch is an unbroken piece of a phase's load, from its first request to the end of its last.
type Stretch struct {
	Phase  string `json:"phase"`
	FromUS int64  `json:"from_us"`
	ToUS   int64  `json:"to_us"`
}

// An Event is something that the user says happened, such as a snapshot. An instant has equal times.
type Event struct {
	Name   string `json:"name"`
	FromUS int64  `json:"from_us"`
	ToUS   int64  `json:"to_us"`
}

// A FlawKind is a way in which a source's figures fell short.
type FlawKind string

// The kinds of flaw.
const (
	Reset     FlawKind = "reset"     // counters fell; their interval has no value
	Gap       FlawKind = "gap"       // the source did not answer for a while
	Dead      FlawKind = "dead"      // it never answered
	Stale     FlawKind = "stale"     // it repeated old values, which were left out
	Truncated FlawKind = "truncated" // it has more series than are kept
)

// Describe puts so many flaws of a kind into words, with their time in all and the first one's message.
func (k FlawKind) Describe(count int, us int64, message string) string {
	lasted := (time.Duration(us) * time.Microsecond).Round(100 * time.Millisecond)
	times := fmt.Sprint(count, " times")
	if count == 1 {
		times = "once"
	}
	words := string(k)
	switch k {
	case Reset:
		words = "its counters were reset " + times + ", and those intervals are left out"
	case Gap:
		words = fmt.Sprintf("it fell silent %s, for %v in all", times, lasted)
	case Dead:
		words = "it gave no figures"
	case Stale:
		words = fmt.Sprintf("it repeated old values for %v, which are left out; dcgm-exporter does that unless given --collect-interval 1000", lasted)
	case Truncated:
		words = "it has more series than are kept; --scrape-metric picks some"
	}
	return strings.TrimSuffix(words+": "+message, ": ")
}

// A Flaw is a time for which a source's figures are missing or incomplete.
type Flaw struct {
	Source  string   `json:"source"`
	Kind    FlawKind `json:"kind"`
	FromUS  int64    `json:"from_us"`
	ToUS    int64    `json:"to_us"`
	Message string   `json:"message,omitempty"`
}
