package recorder

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/base/words"
)

// A loss is the reason why a request that was forwarded has no row.
type loss string

const (
	lostDisk   loss = "the file could not be written"
	lostBehind loss = "writing fell too far behind the traffic"
	lostSize   loss = "a body was over 64 MiB"
	lostUnread loss = "a body could not be read as its route's"
)

// A Summary says what a recording holds, and what it lacks.
type Summary struct {
	path, url string
	keptText  bool

	requests, sessions, children, calls int64
	input, output                       int64
	// cached counts the tokens that the server had cached, among those of the prompts for which it said.
	cached, told int64
	estimated    int64
	// unsent counts the rows that a replay leaves out, and passed the requests to routes that are not recorded.
	unsent, passed int64
	lost           map[loss]int
}

// Lost returns the number of requests that should have a row, and have none.
func (s Summary) Lost() (n int) {
	for _, count := range s.lost {
		n += count
	}
	return n
}

func (s Summary) String() string {
	var b strings.Builder
	line := func(n int64, format string, args ...any) {
		if n > 0 {
			fmt.Fprintf(&b, "  "+format+"\n", args...)
		}
	}
	text := "without text"
	if s.keptText {
		text = "with their text"
	}
	fmt.Fprintf(&b, "Recorded %s in %s, %s, to %s\n", words.Plural(s.requests, "request"), words.Plural(s.sessions, "session"), text, s.path)
	line(s.requests, "%s tokens in, %s out", words.Count(s.input), words.Count(s.output))
	line(s.told, "%s of prompt tokens were cached, where the server said", words.Percent(float64(s.cached)/float64(max(s.told, 1))))
	line(s.calls, "%s called tools", words.Plural(s.calls, "answer"))
	line(s.children, "%s came from sub-agents and forks", words.Plural(s.children, "request"))
	line(s.estimated, "%s had no usage, so lengths are estimated", words.Plural(s.estimated, "request"))
	line(s.unsent, "%s failed or got no answer, and will not be replayed", words.Plural(s.unsent, "further request"))
	line(s.passed, "%s to other routes passed unrecorded", words.Plural(s.passed, "request"))
	for _, why := range slices.Sorted(maps.Keys(s.lost)) {
		line(1, "LOST: %s, since %s", words.Plural(s.lost[why], "request"), why)
	}
	if s.requests > 0 {
		fmt.Fprintf(&b, "Replay it:\n  %s\n", words.Shell("assay", "run", "--url", s.url, "--trace", s.path))
	}
	return b.String()
}

// A tally gathers the summary from every goroutine. Its lock is never held while anything is written.
type tally struct {
	mu sync.Mutex
	s  Summary
	// waiting counts the exchanges that are neither in the file nor lost.
	waiting  int
	warned   map[string]bool
	warnings chan string
}

func newTally(path, url string, keepText bool) *tally {
	return &tally{
		s: Summary{path: path, url: url, keptText: keepText, lost: map[loss]int{}}, warned: map[string]bool{},
		warnings: make(chan string, 16), // more than there are kinds
	}
}

func (t *tally) change(change func(s *Summary)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.s)
}

func (t *tally) warn(kind, text string) {
	t.change(func(*Summary) {
		if !t.warned[kind] {
			t.warned[kind] = true
			t.warnings <- text
		}
	})
}

func (t *tally) seen() { t.change(func(*Summary) { t.waiting++ }) }

func (t *tally) passed() { t.change(func(s *Summary) { s.passed++ }) }

func (t *tally) lose(why loss, cause error) {
	t.change(func(s *Summary) {
		t.waiting--
		s.lost[why]++
	})
	text := "a request was forwarded but not recorded, since " + string(why)
	if cause != nil {
		text += ": " + cause.Error()
	}
	t.warn(string(why), text)
}

func (t *tally) lostSoFar() (n int) {
	t.change(func(s *Summary) { n = s.Lost() })
	return n
}

func (t *tally) add(r *row) {
	t.change(func(s *Summary) {
		t.waiting--
		if r.Input == 0 {
			s.unsent++
			return
		}
		s.requests++
		s.sessions += int64(bit(r.Session != "" && r.After == nil))
		s.children += int64(bit(r.Agent > 0))
		s.calls += int64(bit(r.Outcome == calledTool))
		s.estimated += int64(bit(r.Estimated != nil))
		s.input, s.output = s.input+int64(r.Input), s.output+int64(r.Output)
		if r.Cached != nil {
			s.cached, s.told = s.cached+int64(*r.Cached), s.told+int64(r.Input)
		}
	})
	if r.Estimated != nil && r.Outcome != hungUp {
		t.warn("usage", "a reply had no usage, so its lengths are estimated; a chat stream has usage if the request sets stream_options.include_usage")
	}
}

// summary counts what is still waiting as lost.
func (t *tally) summary() (sum Summary) {
	t.change(func(s *Summary) {
		sum = *s
		sum.lost = maps.Clone(s.lost)
		if t.waiting > 0 {
			sum.lost[lostBehind] += t.waiting
		}
	})
	return sum
}
