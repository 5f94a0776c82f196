package measure_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/sim/simtest"
)

func TestAKeyThatExpiresIsReadAgainAndKeptSecret(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		refresh time.Duration
		overlap int64 // how many of the earlier keys still hold
		failed  int64
	}{
		"in time":      {100 * time.Millisecond, 1, 0},
		"when refused": {time.Hour, 0, 3},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			key := func(n int64) string { return fmt.Sprint("Zq7-rotated-", n) }
			path := fileOf(t, "key", "\ufeff"+key(0)+"\r\n")
			var answered atomic.Int64
			o := hosted(t, func(call call) {
				n, given := answered.Load()/10, call.Header.Get("Authorization")
				if given != "Bearer "+key(n) && given != "Bearer "+key(n-c.overlap) {
					http.Error(call.w, "expired: "+given, http.StatusUnauthorized)
					return
				}
				call.send(`{"id":%q}`, given)
				call.answer()
				if call.limit == 5 {
					_ = os.WriteFile(path, []byte(key(answered.Add(1)/10)), 0o600)
				}
			})
			o.Endpoint.KeyFile, o.Endpoint.KeyRefresh = path, c.refresh
			r := measured(t, planOf(t, "", append(sized("36", "32", "5"), "warmup=0")...), o)
			if n := r.Phases[0].Requests; n.Failed != c.failed || n.Sent != 36 {
				t.Errorf("requests are %+v, want %d failed", n, c.failed)
			}
			r.wantFinding("key-not-renewed", false)
			files, _ := filepath.Glob(filepath.Join(r.dir, "*"))
			for _, file := range files {
				if data, _ := os.ReadFile(file); bytes.Contains(data, []byte("Zq7-rotated")) {
					t.Errorf("%s holds a key", file)
				}
			}
		})
	}
}

func TestAKeyThatCannotBeReadAgainIsKept(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		path := fileOf(t, "key", "the-only-key")
		o := hosted(t, func(c call) {
			_ = os.Remove(path)
			if c.Header.Get("X-Key") == "the-only-key" {
				c.answer()
			}
		})
		o.Endpoint.KeyFile, o.Endpoint.KeyHeader = path, "x-key"
		plan := planOf(t, "", sized("4", "32", "100")...)
		r := measured(t, plan, o)
		r.wantAllOK()
		r.wantFinding("key-not-renewed", true)
		refusal(t, plan, o, "cannot read the API key from its file")
	})
}
