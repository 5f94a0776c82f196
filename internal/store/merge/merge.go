// Package merge joins the shards of one run into a run like any other.
package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/save"
	"github.com/assay/assay/report"
)

// A shard is a verified run, and its place on the merged timeline.
type shard struct {
	dir, digest string
	*report.Report
	shiftUS int64
}

func (s *shard) String() string { return "shard " + s.Run.Shard.String() }

// Run verifies the shards in dirs against the signer's own key, and writes and signs the merged run.
// After an error there is no such run.
func Run(ctx context.Context, dirs []string, out string, signer *keys.Signer) (*report.Report, error) {
	if err := save.CheckOut(out, dirs...); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	shards, err := open(ctx, dirs, signer)
	if err != nil {
		return nil, err
	}
	var rep *report.Report
	err = save.Whole(out, func(draft string) (err error) {
		if rep, err = write(ctx, shards, draft); err != nil {
			return err
		}
		if err := unchanged(ctx, shards, signer); err != nil {
			return err
		}
		return save.Run(ctx, draft, rep, nil, signer)
	})
	return rep, err
}

func write(ctx context.Context, shards []*shard, dir string) (*report.Report, error) {
	// Times count from the earliest shard's start, so that its telemetry needs no change.
	lead := slices.MinFunc(shards, func(a, b *shard) int { return a.Run.Started.Compare(b.Run.Started) })
	for _, s := range shards {
		s.shiftUS = s.Run.Started.Sub(lead.Run.Started).Microseconds()
	}
	line, err := survey(ctx, shards)
	if err != nil {
		return nil, err
	}
	carried, err := carriedFindings(shards)
	if err != nil {
		return nil, err
	}
	w, err := report.Create(dir, describe(shards, lead))
	if err != nil {
		return nil, err
	}
	err = fill(ctx, w, shards, line)
	if err == nil {
		err = keepFiles(shards, lead, dir)
	}
	findings := slices.Concat([]report.Finding{summary(shards, lead), clockSkew(shards)}, differences(shards), line.overlaps(shards), carried)
	rep, finishing := w.Finish(stopped(shards), findings...)
	return rep, errors.Join(err, finishing)
}

func fill(ctx context.Context, w *report.Writer, shards []*shard, line *timeline) error {
	for i := range shards[0].Phases {
		if err := w.Phase(wholePhase(shards, i)); err != nil {
			return err
		}
	}
	if err := line.copyRecords(ctx, w, shards); err != nil {
		return err
	}
	return copyStages(ctx, w, shards)
}

func describe(shards []*shard, lead *shard) report.Run {
	run := lead.Run
	run.Shard, run.AttachedTo, run.Labels = nil, nil, maps.Clone(run.Labels)
	var ids []byte
	for _, s := range shards {
		ids = append(ids, s.Run.MeasuredAs()...)
		run.Merged = append(run.Merged, report.MergedShard{Shard: *s.Run.Shard, ID: s.Run.ID, Digest: s.digest, Status: s.Status, Started: s.Run.Started})
		maps.DeleteFunc(run.Labels, func(name, value string) bool { return s.Run.Labels[name] != value })
	}
	// Shards that are merged twice give one id, by which the gate knows that it is one measurement.
	run.ID = uuid.NewSHA1(uuid.Nil, ids).String()
	return run
}

// wholePhase returns the ith phase as it was before it was divided. The server's counters and gauges
// cover every shard's load, so they are not added up: the widest reading stands.
func wholePhase(shards []*shard, i int) report.PhaseLog {
	p := shards[0].Phases[i].Plan
	p.Phase, p.Shard = p.Shard.Whole, new(*p.Shard)
	if start := p.Shard.StartUS; start != nil {
		p.Shard.StartUS = new(*start + shards[0].shiftUS)
	}
	for _, s := range shards[1:] {
		own := s.Phases[i].Plan
		p.Shard.LateUS = max(p.Shard.LateUS, own.Shard.LateUS)
		p.Counters = widest(p.Counters, own.Counters, func(c *report.CacheCounters) int64 { return c.Queries })
		p.MediaCounters = widest(p.MediaCounters, own.MediaCounters, func(c *report.CacheCounters) int64 { return c.Queries })
		p.Sums = widest(p.Sums, own.Sums, func(s *report.ServerSums) int64 { return s.TTFT.Count })
		p.Server = widest(p.Server, own.Server, func(l *report.ServerLoad) int64 { return int64(l.Samples) })
		if p.Sizing != nil && own.Sizing != nil {
			p.Sizing = &report.Sizing{Method: p.Sizing.Method, Probes: p.Sizing.Probes + own.Sizing.Probes}
		}
	}
	return p
}

func widest[T any](a, b *T, width func(*T) int64) *T {
	if a == nil || b != nil && width(b) > width(a) {
		return b
	}
	return a
}

func stopped(shards []*shard) string {
	var reasons []string
	for _, s := range shards {
		if s.Status == report.Partial {
			reasons = append(reasons, fmt.Sprintf("%s is partial (%s)", s, cmp.Or(s.Stopped, "it stopped early")))
		}
	}
	return strings.Join(reasons, "; ")
}

var (
	// merged lists what the merged run has in whole, or makes anew.
	merged = []string{"requests.jsonl", "stages.jsonl", "stage-sources.json", "report.html", "signatures"}
	// own lists what describes one shard alone.
	own = []string{"run.json", "phases.jsonl", "report.json"}
)

// keepFiles copies each shard's further files, such as its telemetry, to shards/INDEX. Those of the lead
// are also the run's own, since they count from the same time and every shard watched one server.
func keepFiles(shards []*shard, lead *shard, dir string) error {
	for i, s := range shards {
		if err := folder.Copy(s.dir, filepath.Join(dir, "shards", strconv.Itoa(i)), merged, folder.RefuseExisting); err != nil {
			return err
		}
	}
	return folder.Copy(lead.dir, dir, slices.Concat(merged, own), folder.RefuseExisting)
}
