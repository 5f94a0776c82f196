package report

import (
	"fmt"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
)

// Media sums up the images and audio of the measured requests that succeeded, and holds the phase's
// cache state against the server's cache of those.
type Media struct {
	Images       int64   `json:"images"`
	AudioClips   int64   `json:"audio_clips"`
	AudioSeconds float64 `json:"audio_seconds"`
	// HitRate is the share of the images and clips that the server looked up and found.
	HitRate *float64 `json:"hit_rate"`
	// Verdict is empty in an evicted phase, whose working set is text and says nothing of this cache.
	Verdict Verdict `json:"verdict,omitempty"`
}

// AllAudio reports whether the phase had audio for each request that succeeded, so that its work is best counted in that.
func (p *Phase) AllAudio() bool { return p.Media != nil && p.Media.AudioClips >= p.Requests.OK }

// A mediaTally gathers a phase's images and audio.
type mediaTally struct {
	plan                   *PhaseLog
	images, clips, audioUS int64
	hasText                bool
	// These count the items of the load that the server's counters cover: all that were written, those of them that
	// the plan had sent before, and the same two for the requests that succeeded.
	sent, repeated, served, servedAgain int64
}

func newMediaTally(_ *Run, plan *PhaseLog) statistic { return &mediaTally{plan: plan} }

func (t *mediaTally) add(r *record.Record, _ *sample) {
	m, ok := r.Media, r.Status == record.OK
	if r.Measured && ok {
		t.images, t.clips, t.audioUS = t.images+int64(m.Images), t.clips+int64(m.Clips), t.audioUS+m.AudioUS
		t.hasText = t.hasText || r.PromptChars > 0
	}
	leadsIn := r.Purpose == record.Prime && (m.Repeated > 0 || t.plan.Agreement)
	if items := int64(m.Images + m.Clips); !r.Unwritten && (inLoad(r) || leadsIn) {
		t.sent, t.repeated = t.sent+items, t.repeated+int64(m.Repeated)
		t.served, t.servedAgain = t.served+items*one(ok), t.servedAgain+int64(m.Repeated)*one(ok)
	}
}

// fill corrects the verdict on the cache, which holds only if it does for the text and for the media.
func (t *mediaTally) fill(p *Phase, _ *summarizer) {
	if t.images+t.clips == 0 {
		return
	}
	p.Media = &Media{Images: t.images, AudioClips: t.clips, AudioSeconds: float64(t.audioUS) / million}
	k := t.counters()
	if k != nil {
		p.Media.HitRate = exact.Ratio(k.Hits, k.Queries)
	}
	if t.plan.Cache == record.Evicted {
		return
	}
	verdict, reason := t.verdict(k)
	p.Media.Verdict = verdict
	switch text := &p.Cache; {
	case !t.hasText, verdict == Refuted && text.Verdict != Refuted, verdict == Unverified && text.Verdict == Confirmed:
		text.Verdict, text.Reason = verdict, reason
	case verdict == text.Verdict:
		text.Reason += "; " + reason
	}
}

// counters returns nil where the server has none, or they saw under half of the load.
func (t *mediaTally) counters() *CacheCounters {
	if k := t.plan.MediaCounters; k != nil && 0 <= k.Hits && k.Hits <= k.Queries && k.Queries < 1<<53 && k.Queries > 0 && k.Queries*2 >= t.served {
		return k
	}
	return nil
}

func (t *mediaTally) verdict(k *CacheCounters) (Verdict, string) {
	what := "images"
	if t.images == 0 {
		what = "audio"
	} else if t.clips > 0 {
		what = "images and audio"
	}
	if k == nil {
		return Unverified, "the server gave no count of the " + what + " that it found in its cache"
	}
	seen := fmt.Sprintf("the server's cache of %s shows %s in %s", what, words.Plural(k.Hits, "hit"), words.Plural(k.Queries, "lookup"))
	ours := k.Hits - max(k.Queries-t.sent, 0) // the others may belong to other clients
	need := map[record.Cache]int64{record.Warm: warmShare, record.Replay: replayShare}[t.plan.Cache]
	switch reuses := need > 0 && t.servedAgain > 0; {
	case reuses && ours*100 >= t.servedAgain*need, !reuses && k.Hits <= t.repeated:
		return Confirmed, seen
	case reuses && k.Hits*100 < t.servedAgain*need && k.Queries >= t.served, !reuses && ours > t.repeated:
		return Refuted, fmt.Sprintf("%s, where the plan sent %s again", seen, words.Count(t.repeated))
	}
	return Unverified, seen + ", and the plan sent another number"
}
