package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/loadgen/record"
)

// watch counts four records into a stage that lasts for d, and returns what was printed.
func watch(p *Printer, d time.Duration) string {
	var out strings.Builder
	p.w = &out
	stage := p.Begin("cold\x1b", new(int64(10)), 0, func() int { return 2 })
	stage.Add(&record.Record{Status: record.OK, ChunksUS: []int64{900_000}})
	stage.Add(&record.Record{Measured: true, Status: record.OK, ChunksUS: []int64{12_000, 20_000}})
	stage.Add(&record.Record{Measured: true, Status: record.CutStream, ChunksUS: []int64{900_000}})
	stage.Add(&record.Record{Measured: true, Status: record.Cancelled})
	time.Sleep(d)
	stage.End()
	return out.String()
}

func TestALogGetsAPlainLineNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := watch(New(nil), 11*time.Second)
		if strings.Count(got, "\n") != 2 || strings.ContainsAny(got, "\r\x1b") ||
			!strings.HasSuffix(got, ": 3/10 done, 10s, 1 failed, 2 in flight, mean TTFT 12.0 ms\n") {
			t.Errorf("got %q", got)
		}
	})
}

func TestATerminalsLineNeverWrapsAndIsErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := watch(&Printer{terminal: true, columns: func() int { return 30 }}, 1200*time.Millisecond)
		parts := strings.Split(got, "\r")
		if len(parts) != 5 || len([]rune(parts[1])) != 29 || !strings.Contains(parts[2], "3/10") || parts[3] != strings.Repeat(" ", 29) {
			t.Errorf("got %q", got)
		}
	})
}
