package progress

import (
	"bytes"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rivo/uniseg"

	"github.com/assay/assay/loadgen/record"
)

// watch ends a request each second for ten seconds, of which the last fails, and returns what was written.
func watch(t *testing.T, s *screen) (text, last string) {
	synctest.Test(t, func(*testing.T) {
		var out bytes.Buffer
		stage := (&Printer{w: &out, screen: s}).Begin("cold\x1b[2J", new(int64(40)), 0, func() int { return 7 })
		time.Sleep(-100*time.Millisecond + time.Second)
		for i := range 10 {
			r := &record.Record{Measured: true, Status: record.OK, ChunksUS: []int64{250_000, 290_000}, ChunkTokens: []int{1, 2}}
			if i == 9 {
				r = &record.Record{Measured: true, Status: record.HTTPError, Error: "\x1b]0;owned\a" + strings.Repeat("界", 100)}
			}
			stage.Add(r)
			time.Sleep(time.Second)
		}
		last = stage.End()
		text = out.String()
	})
	return text, last
}

func TestALogGetsPlainLines(t *testing.T) {
	text, last := watch(t, nil)
	want := `cold\x1b[2J: 5/40 done, 0 failed, 7 in flight, TTFT 250 ms, ITL 20.0 ms, 5s, 36s left
cold\x1b[2J: 10/40 done, 1 failed, 7 in flight, TTFT 250 ms, ITL 20.0 ms, 10s, 30s left
`
	if text != want || last != `cold\x1b[2J: 10/40 done, 1 failed, 7 in flight, 11s` {
		t.Errorf("got\n%s%s", text, last)
	}
}

func TestTheLiveViewFitsAndKeepsTextInert(t *testing.T) {
	text, _ := watch(t, &screen{width: func() int { return 80 }})
	if !strings.HasSuffix(text, "\r\x1b[5A\x1b[J") {
		t.Errorf("the view was not erased: %q", text[len(text)-20:])
	}
	frames := strings.Split(strings.TrimSuffix(text, "\r\x1b[5A\x1b[J"), "A\x1b[J")
	frame := frames[len(frames)-1]
	for _, want := range []string{"10/40 done", "7 in flight", "1 failed", "32s left", "250 ms", "20.0 ms", "http-error"} {
		if !strings.Contains(frame, want) {
			t.Errorf("no %q in\n%s", want, frame)
		}
	}
	for line := range strings.Lines(frame) {
		if strings.ContainsAny(line, "\x1b\a") || uniseg.StringWidth(line) > 79 {
			t.Errorf("without colour, a line is %q", line)
		}
	}
	if coloured, _ := watch(t, &screen{colour: true, width: func() int { return 80 }}); !strings.Contains(coloured, "\x1b[31m   1 failed\x1b[0m") {
		t.Error("failures are not red")
	}
}
