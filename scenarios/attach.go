package scenarios

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"sync"

	"github.com/assay/assay/internal/base/media"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// This file makes the bytes of a request's images and audio. They are as new as its text, since they follow the same nonce.

// templateBytes is the memory for decoded media. Files are gone through in cycles, so the first ones are kept, not the latest.
const templateBytes = 128 << 20

// A mediaID is equal for items that one nonce makes the same bytes of.
type mediaID struct {
	sum   [sha256.Size]byte
	shape media.Shape
	look  uint64
}

func idOf(m workfile.Media) mediaID { return mediaID{m.Sum, m.Shape, m.Look} }

// templates holds what a plan's media are made from.
type templates struct {
	mu    sync.Mutex
	known map[mediaID]media.Template
	bytes int
}

func (c *templates) of(item media.Item) (media.Template, error) {
	id := mediaID{sum: item.Sum, shape: item.Shape}
	c.mu.Lock()
	t, ok := c.known[id]
	c.mu.Unlock()
	if ok {
		return t, nil
	}
	t, err := item.Template()
	if err == nil && (item.Generated() || !c.full()) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.known == nil {
			c.known = map[mediaID]media.Template{}
		}
		c.known[id], c.bytes = t, c.bytes+t.Bytes
	}
	return t, err
}

func (c *templates) full() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes >= templateBytes
}

// attach adds a turn's images and audio to its request, whose last messages are the turn's own.
func (w *Workload) attach(req *record.Request, s sessionPlan, turn int, purpose record.Purpose) {
	if !w.hasMedia {
		return
	}
	t := s.Turns[turn]
	req.Messages = slices.Clone(req.Messages)
	for i := range req.Messages {
		history := slices.Clone(req.Messages[i].Media)
		for j := range history {
			history[j].Repeated = true
		}
		req.Messages[i].Media = history
	}
	primed := turn == 0 && (req.ReusableTokens > 0 && !s.seed.common || s.seed.bare && purpose == record.Measure)
	if transcribes(t) {
		req.Messages, req.ReusableTokens = []record.Message{{Role: "user"}}, 0
	}
	copies := map[mediaID]int64{}
	add := func(to *record.Message, m workfile.Media, at int) {
		made, err := w.makeMedia(req, m, s.seed, copies[idOf(m)])
		if err != nil {
			w.fail(fmt.Errorf("%s%w", w.design.placeOf(s.row), err))
			return
		}
		copies[idOf(m)]++
		made.At, made.Repeated = at, primed || s.sentBefore(m, turn)
		to.Media = append(to.Media, made)
	}
	own := req.Messages[len(req.Messages)-len(t.Messages):]
	for i, message := range t.Messages {
		for _, m := range message.Media {
			add(&own[i], m, min(m.At, len(message.Content))+len(own[i].Content)-len(message.Content))
		}
	}
	for _, m := range t.Media {
		last := lastQuestion(req)
		add(last, m, len(last.Content))
	}
	w.addMediaTokens(req, t, primed)
}

// lastQuestion returns a request's last message from its user, which it adds if there is none.
func lastQuestion(req *record.Request) *record.Message {
	for i := len(req.Messages) - 1; i >= 0; i-- {
		if req.Messages[i].Role == "user" {
			return &req.Messages[i]
		}
	}
	req.Messages = append(req.Messages, record.Message{Role: "user"})
	return &req.Messages[len(req.Messages)-1]
}

// sentBefore reports whether an item of a turn was in an earlier one, or in an earlier row of a replay.
func (s sessionPlan) sentBefore(m workfile.Media, turn int) bool {
	same := func(other workfile.Media) bool { return idOf(other) == idOf(m) }
	return slices.Contains(s.replayedMedia, idOf(m)) ||
		slices.ContainsFunc(s.Turns[:turn], func(t workfile.Turn) bool { return slices.ContainsFunc(t.AllMedia(), same) })
}

// replayMedia remembers a row's own media, and returns those that were sent before.
func (a *assigner) replayMedia(r row) (again []mediaID) {
	var all []mediaID
	for _, t := range r.Turns {
		for _, m := range t.AllMedia() {
			if id := idOf(m); a.media[id] {
				again = append(again, id)
			} else if !m.Added && len(a.media) < rememberedBlocks {
				all = append(all, id)
			}
		}
	}
	for _, id := range all {
		a.media[id] = true
	}
	return again
}

// makeMedia makes the nth copy of an item in a request. A row's own repeats wherever its nonce does, and an
// added one only with its whole prompt. Without a nonce, the user's is sent as it is.
func (w *Workload) makeMedia(req *record.Request, m workfile.Media, seed promptSeed, nth int64) (made record.Media, err error) {
	made = record.Media{Type: m.Type, Width: m.Width, Height: m.Height, Duration: m.Duration, Detail: m.Detail}
	if err := w.checkRoute(req, m); err != nil {
		return made, err
	}
	if seed.bare && !m.Generated() && m.Type != media.FLAC { // which chat does not take
		made.Data, err = m.Read()
		return made, naming(m, err)
	}
	stamp := draw.Key(seed.nonce).At(nth).At(int64(m.Look))
	if seed.bare {
		stamp = draw.Key(m.Look)
	} else if m.Added {
		stamp = stamp.At(int64(seed.words))
	}
	t, err := w.templates.of(m.Item)
	if err == nil {
		made.Type, made.Data = t.Type, t.Make(m.Look, uint64(stamp))
	}
	return made, naming(m, err)
}

func naming(m workfile.Media, err error) error {
	if err == nil || m.Path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", filepath.Join(m.Root, m.Path), err)
}

// speaks returns the protocol of a request.
func (w *Workload) speaks(req *record.Request) *protocol.Protocol {
	p, _ := protocol.ForAPI(cmp.Or(req.API, w.binding.API, record.Chat))
	return cmp.Or(p, &protocol.Protocol{})
}

func (w *Workload) checkRoute(req *record.Request, m workfile.Media) error {
	switch p := w.speaks(req); {
	case m.IsImage() && !p.TakesImages:
		return fmt.Errorf("the %s route takes no images; use --api chat, or leave them out", p.API)
	case !m.IsImage() && !p.TakesAudio:
		return fmt.Errorf("the %s route takes no audio; use --api chat or transcriptions, or leave it out", p.API)
	}
	return nil
}

// decodeFirstMedia makes the first rows' templates, so that they cost the load nothing, and a damaged file is found now.
func (w *Workload) decodeFirstMedia(ctx context.Context) error {
	for _, r := range w.pass.head {
		for _, t := range r.Turns {
			req := w.withoutPrompt(t)
			for _, m := range t.AllMedia() {
				err := cmp.Or(ctx.Err(), w.checkRoute(&req, m))
				if err == nil && !w.templates.full() {
					_, err = w.templates.of(m.Item)
					err = naming(m, err)
				}
				if err != nil {
					return fmt.Errorf("%s%w", w.design.placeOf(r), err)
				}
			}
		}
	}
	return nil
}

// untilFailed ends some sessions before one whose media could not be made.
func (w *Workload) untilFailed(sessions iter.Seq[record.Session]) iter.Seq[record.Session] {
	return func(yield func(record.Session) bool) {
		for s := range sessions {
			if w.Err() != nil || !yield(s) {
				return
			}
		}
	}
}
