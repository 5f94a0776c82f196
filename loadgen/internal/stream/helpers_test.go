package stream

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

func TestMain(m *testing.M) {
	// These are defaults: -rapid.seed=0 on the command line draws a new seed.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

type receiver struct {
	unseen, gap  time.Duration
	user, merged bool
	behind       time.Duration
}

func (w *receiver) Stamped() bool             { return !w.user }
func (w *receiver) Merged() bool              { return w.merged }
func (w *receiver) Behind() pace.Lateness     { return pace.Lateness{Seen: w.behind, Unseen: w.unseen} }
func (w *receiver) NoteGap(gap time.Duration) { w.gap = gap }

var chat, _ = protocol.ForAPI(record.Chat)

// reused reads every stream of the tests, so that anything that survives Reset shows.
var reused Reader

// read feeds a whole body, all of it at one time, and returns its record with the answer's text.
func read(asked int, pieces ...string) record.Record { return readAs(chat, asked, pieces...) }

func readAs(p *protocol.Protocol, asked int, pieces ...string) record.Record {
	r := &reused
	r.Reset(Options{Protocol: p, AskedTokens: asked, KeepText: true, Labelled: true, Receiver: &receiver{}})
	var failure *Failure
	for _, p := range pieces {
		if failure == nil {
			failure = r.Feed([]byte(p), time.Millisecond)
		}
	}
	if failure == nil {
		failure = r.End(time.Millisecond)
	}
	rec := record.Record{Answer: &record.Answer{Text: r.Text()}}
	failure = cmp.Or(failure, r.Fill(&rec), &Failure{Status: record.OK})
	rec.Status, rec.Error = failure.Status, failure.Message
	return rec
}

func events(frames ...string) (body string) {
	for _, f := range frames {
		body += "data: " + f + "\n\n"
	}
	return body
}

func text(s string) string { return `{"choices":[{"delta":{"content":"` + s + `"}}]}` }
func ends(s string) string { return `{"choices":[{"delta":{},"finish_reason":"` + s + `"}]}` }

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func expectAll[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
