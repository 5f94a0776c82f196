package collect

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/evidence/telemetry"
)

// A rig is a recorder, and the folder that it writes.
type rig struct {
	*Recorder
	t   testing.TB
	dir string
	// codes holds the findings, once the rig is finished.
	codes string
}

func newRig(t testing.TB, o Options) *rig {
	r := &rig{Recorder: newRecorder(t.Context(), time.Now(), o, new(secret.Set).Redact), t: t, dir: t.TempDir()}
	r.create(r.dir)
	t.Cleanup(func() { r.Close() })
	return r
}

// pages is a source whose page depends on the seconds since the start.
func (r *rig) pages(page func(ctx context.Context, second int) (string, error)) func(context.Context) (io.ReadCloser, error) {
	return func(ctx context.Context) (io.ReadCloser, error) {
		text, err := page(ctx, int(r.now()/1e6))
		return io.NopCloser(strings.NewReader(text)), err
	}
}

func (r *rig) follow(page func(context.Context, int) (string, error)) {
	r.scrape(telemetry.Source{Name: "x", Kind: unrecognised, Host: telemetry.Server}, new(secret.Set), r.pages(page)).run()
}

// load plays a stretch of the phase p.
func (r *rig) load(d time.Duration) Load {
	w := r.Begin(r.t.Context(), "p", 0, false)
	time.Sleep(d)
	return w.End(r.t.Context())
}

func (r *rig) finish() *telemetry.Timeline {
	r.t.Helper()
	for _, f := range r.Close() {
		r.codes += f.Code + " "
	}
	timeline, err := telemetry.Read(r.dir, 1000)
	if err != nil {
		r.t.Fatal(err)
	}
	return timeline
}

// expect checks the means of the phase p. The keys are a signal and its device, and NaN means no series.
func expect(t *testing.T, timeline *telemetry.Timeline, want map[string]float64) {
	t.Helper()
	got := map[string]float64{}
	for _, s := range timeline.Series {
		if sum, ok := s.Phases["p"]; ok {
			got[strings.TrimSpace(string(s.Signal)+" "+s.Device)] = sum.Mean
		}
	}
	for name, value := range want {
		if mean, ok := got[name]; ok == math.IsNaN(value) || math.Abs(mean-value) > 1e-4*value {
			t.Errorf("%s is %v (present: %v), want %v", name, mean, ok, value)
		}
	}
}

// plant writes files under root. A content that starts with "->" makes a link.
func plant(t testing.TB, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, link := strings.CutPrefix(content, "->"); link {
			_ = os.Remove(path)
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
