package merge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

// open returns the shards by index, if they are trusted and make exactly one run.
func open(ctx context.Context, dirs []string, signer *keys.Signer) ([]*shard, error) {
	if signer.Fingerprint() == "" {
		return nil, errors.New("a merge trusts the key that it signs with, so it cannot be keyless\nhint: merge with --key, then add a keyless signature with assay sign")
	}
	var shards []*shard
	var unread []error
	for _, dir := range dirs {
		run, err := folder.OpenRun(ctx, dir, signer.Policy())
		switch {
		case folder.NotTrusted(err):
			return nil, fmt.Errorf("%s: %w\nhint: a shard must be intact, and signed by the key that signs the merged run", dir, err)
		case err != nil:
			unread = append(unread, err)
		case !isShard(run.Report):
			unread = append(unread, fmt.Errorf("%s is not a shard: it was not made by assay run --shard", dir))
		default:
			shards = append(shards, &shard{dir: dir, digest: run.Digest, Report: run.Report})
		}
	}
	if err := errors.Join(unread...); err != nil {
		return nil, err
	}
	if err := checkSameRun(shards); err != nil {
		return nil, err
	}
	slices.SortStableFunc(shards, func(a, b *shard) int { return a.Run.Shard.Index - b.Run.Shard.Index })
	return shards, checkSet(shards)
}

func isShard(r *report.Report) bool {
	s := r.Run.Shard
	return s != nil && 0 <= s.Index && s.Index < s.Count && r.Run.StartAt != nil &&
		!slices.ContainsFunc(r.Phases, func(p report.Phase) bool { return p.Plan.Shard == nil })
}

// unchanged checks that what was merged is what was verified, since shards often lie on a shared volume.
func unchanged(ctx context.Context, shards []*shard, signer *keys.Signer) error {
	for _, s := range shards {
		digest, _, err := folder.CheckSignatures(ctx, s.dir, signer.Policy())
		if err != nil {
			return fmt.Errorf("%s changed during the merge: %w", s.dir, err)
		} else if digest != s.digest {
			return fmt.Errorf("%s changed during the merge: %w", s.dir, signing.ErrNotTrusted)
		}
	}
	return nil
}

// A trait is something that shards are compared by.
type trait struct {
	name string
	of   func(*shard) any
}

func (t trait) text(s *shard) string {
	text, _ := json.Marshal(t.of(s)) // it was read from JSON
	return string(text)
}

// commonTraits lists what the shards of one run have in common.
var commonTraits = []trait{
	{"plan digest", func(s *shard) any { return s.Run.Digest }},
	{"number of shards", func(s *shard) any { return s.Run.Shard.Count }},
	{"start time", func(s *shard) any { return s.Run.StartAt.UTC() }},
	{"model", func(s *shard) any { return s.Run.Target.Model }},
	{"target", func(s *shard) any { return s.Run.Target.URL }},
	{"list of routes", func(s *shard) any { return s.Run.Target.Routes }},
	{"API", func(s *shard) any { return s.Run.Target.API }},
	{"extra body", func(s *shard) any { return s.Run.Target.ExtraBody }},
	{"price", func(s *shard) any { return s.Run.Price }},
	{"number of GPUs", func(s *shard) any { return s.Run.GPUs }},
	{"price of a GPU", func(s *shard) any { return s.Run.GPUHourPrice }},
	{"phase gap in microseconds", func(s *shard) any { return s.Run.Shard.PhaseGapUS }},
	{"plan, as fitted to the model's context,", func(s *shard) any {
		var phases []any
		for _, p := range s.Phases {
			phases = append(phases, p.Plan.Shard.Whole)
		}
		return phases
	}},
}

// checkSameRun holds the shards against the largest group that agrees, so that the odd one is named.
func checkSameRun(shards []*shard) error {
	groups, usual := map[string][]*shard{}, []*shard(nil)
	for _, s := range shards {
		var key string
		for _, t := range commonTraits {
			key += t.text(s) + "\n"
		}
		groups[key] = append(groups[key], s)
		if len(groups[key]) > len(usual) {
			usual = groups[key]
		}
	}
	var foreign []error
	for _, s := range shards {
		if i := slices.IndexFunc(commonTraits, func(t trait) bool { return t.text(s) != t.text(usual[0]) }); i >= 0 {
			t := commonTraits[i]
			foreign = append(foreign, fmt.Errorf("%s is foreign: its %s is %.300s, and that of %s is %.300s", s.dir, t.name, t.text(s), usual[0].dir, t.text(usual[0])))
		}
	}
	return errors.Join(foreign...)
}

// checkSet wants each index once, in shards that are sorted by it.
func checkSet(shards []*shard) error {
	count, next := shards[0].Run.Shard.Count, 0
	var faults []error
	var missing []string
	skipTo := func(index int) {
		if index == next+1 {
			missing = append(missing, fmt.Sprintf("%d/%d", next, count))
		} else if index > next {
			missing = append(missing, fmt.Sprintf("%d/%d to %d/%d", next, count, index-1, count))
		}
		next = index + 1
	}
	for i, s := range shards {
		if s.Run.Shard.Index < next {
			faults = append(faults, fmt.Errorf("%s is repeated: in %s and in %s", s, shards[i-1].dir, s.dir))
		}
		skipTo(s.Run.Shard.Index)
	}
	skipTo(count)
	if len(missing) > 0 {
		faults = append(faults, fmt.Errorf("missing: shard %s", strings.Join(missing, ", ")))
	}
	return errors.Join(faults...)
}
