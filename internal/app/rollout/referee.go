package rollout

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app/interleave"
	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/save"
	"github.com/assay/assay/signing"
)

const revisionLabel = "revision"

// A referee gives the verdict on a revision. All that it remembers is on its shelf, so a restart forgets nothing.
type referee struct {
	duel     interleave.Duel
	shelf    *shelf
	notes    *progress.Printer
	verdicts io.Writer
}

func (r *referee) decide(ctx context.Context, revision string) (Answer, error) {
	dir, v, err := r.standing(ctx, revision)
	if err == nil && v == nil {
		dir, v, err = r.fight(ctx, revision)
	}
	if err != nil {
		cause := fmt.Sprintf("no verdict on revision %s: %s", revision, sanitize.Lines(secret.Scrub(err.Error())))
		r.notes.Note("%s", cause)
		return Answer{}, errors.New(inOneLine(cause))
	}
	return answerOf(revision, dir, v), nil
}

// standing returns the stored verdict that still holds for a revision, if one does. A pass may lead to
// a promotion, after which the stable service is no longer the one that earlier duels measured. So may
// any other answer, by hand, and a pass is therefore good only until the next duel.
func (r *referee) standing(ctx context.Context, revision string) (string, *gate.Verdict, error) {
	duels, err := r.shelf.list()
	if err != nil {
		return "", nil, err
	}
	subject := r.subject(revision)
	for i, d := range slices.Backward(duels) {
		v := r.stored(ctx, d)
		switch {
		case v == nil:
		case v.Verdict != gate.Pass && d.subject == subject:
			return d.dir, v, nil
		case v.Verdict != gate.Pass:
		case d.subject == subject && i == len(duels)-1 && v.Candidate.Labels[revisionLabel] == revision:
			return d.dir, v, nil
		default:
			return "", nil, nil
		}
	}
	return "", nil, nil
}

// stored is nil unless the duel has a verdict with the listener's own signature.
func (r *referee) stored(ctx context.Context, d keptDuel) (v *gate.Verdict) {
	if !d.judged() {
		return nil
	}
	dir := verdictIn(d.dir)
	_, err := signing.Verify(context.WithoutCancel(ctx), dir, folder.Verdict.Predicate(), r.duel.Signer.Policy())
	if err == nil {
		v, err = folder.ReadVerdict(dir)
	}
	if err != nil {
		r.notes.Note("warning: %s is left out: %v", dir, err)
		return nil
	}
	return v
}

// subject stands for a revision and the terms of its duel, so that other terms get another duel.
func (r *referee) subject(revision string) string {
	d := r.duel
	old, canary := d.Baseline.Endpoint, d.Candidate.Endpoint
	terms := fmt.Appendf(nil, "%q %q %d %d",
		[]string{revision, d.Plan.Digest, d.Gate.Policy.Digest, old.URL, old.Model, canary.URL, canary.Model},
		d.Gate.Options.Allow, d.MaxRounds, d.MaxTime)
	sum := sha256.Sum256(terms)
	return fmt.Sprintf("%x", sum[:subjectBytes])
}

func (r *referee) fight(ctx context.Context, revision string) (dir string, v *gate.Verdict, err error) {
	if ctx.Err() != nil {
		return "", nil, context.Cause(ctx)
	}
	if dir, err = r.shelf.add(r.subject(revision)); err != nil {
		return "", nil, err
	}
	r.notes.Note("revision %s: the duel begins, in %s", revision, dir)
	v, err = placed(r.duel, dir, revision).Decide(ctx)
	// The gate would call a stopped duel inconclusive, and that would stand.
	if ctx.Err() != nil {
		return "", nil, fmt.Errorf("the duel was stopped: %w", context.Cause(ctx))
	}
	if err == nil {
		err = save.Verdict(context.WithoutCancel(ctx), verdictIn(dir), v, r.duel.Signer)
	}
	if err != nil {
		return "", nil, err
	}
	fmt.Fprintln(r.verdicts, answerOf(revision, dir, v))
	return dir, v, nil
}

// placed returns the duel with its runs in dir, and labelled with the revision.
func placed(d interleave.Duel, dir, revision string) interleave.Duel {
	for name, t := range map[string]*interleave.Target{"baseline": &d.Baseline, "candidate": &d.Candidate} {
		labels := map[string]string{}
		maps.Copy(labels, t.Labels)
		labels[revisionLabel] = revision
		t.Dir, t.Labels = filepath.Join(dir, name), labels
	}
	return d
}
