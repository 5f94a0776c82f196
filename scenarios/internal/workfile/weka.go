package workfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/scenarios/internal/draw"
)

// This file reads Weka's traces of coding agents: an object for each session, with lengths and block ids but no text.

const (
	wekaBlock = 64
	// wekaRounding is the step of the times in the published traces.
	wekaRounding = time.Second
	// wekaLoose is how many of a prompt's last blocks change when a client moves its cache marks.
	wekaLoose = 2
)

var wekaKey = regexp.MustCompile(`"(in|t)"\s*:`)

func (v *values) isWeka() bool {
	c := v.other("requests")
	return c != nil && !v.hasText() && (c.opens("[{") && wekaKey.Match(c.b) || c.opens("[]") && v.other("block_size") != nil)
}

// A wekaSession is a session being read.
type wekaSession struct {
	*builder
	timeline
	blockSize int
	markers   []wekaMarker
	// salt makes the ids local to the session, or is 0 where they are global.
	salt draw.Key
	// common holds the ids that all sessions have, by the session's own. given holds the same the other way round.
	common map[draw.Key]draw.Key
	given  map[draw.Key]bool
}

// A wekaMarker is where a sub-agent is listed. Its calls are those from first to just before end.
type wekaMarker struct {
	*crew
	at, took   time.Duration
	first, end int
}

func (b *builder) weka(r *record, v *values) (err error) {
	b.wekaSessions++
	s := wekaSession{builder: b, timeline: timeline{loose: wekaLoose, slack: wekaRounding}, common: map[draw.Key]draw.Key{}, given: map[draw.Key]bool{}}
	switch scope := v.use("hash_id_scope"); fold(string(scope.b)) {
	case "", "local":
		s.salt = draw.Key(b.wekaSessions).Named("session")
	case "global":
	default:
		return scope.fault(errors.New("it must be local or global"))
	}
	size := v.use("block_size")
	if s.blockSize, err = b.tokens(size); err != nil {
		return err
	} else if size.name != nil && s.blockSize == 0 {
		return size.fault(errors.New("it must be at least 1"))
	}
	s.blockSize = cmp.Or(s.blockSize, wekaBlock)
	v.use("id")
	if err := s.readCrew(s.newCrew(nil), v, 0); err != nil {
		return err
	}
	if len(s.calls) == 0 {
		return skipEmpty
	}
	s.placeMarkers()
	r.turns, r.blockSize, r.sized = s.graph(), s.blockSize, true
	return nil
}

// readCrew reads the requests of the session, or of a sub-agent.
func (s *wekaSession) readCrew(c *crew, v *values, depth int) error {
	tools, err1 := s.tokens(v.use("tool_tokens"))
	system, err2 := s.tokens(v.use("system_tokens"))
	list := v.use("requests")
	switch {
	case err1 != nil || err2 != nil:
		return cmp.Or(err1, err2)
	case depth > maxDepth:
		return errTooDeep
	case len(s.crews) > maxTurns:
		return errTooManyTurns
	case list.empty():
		s.note(Altered, "a sub-agent without requests is left out")
		return nil
	}
	return list.eachObject(func(_ int, item *values) (err error) {
		s.leaveOutIgnored(item)
		switch kind := item.use("type"); fold(string(kind.b)) {
		case "subagent":
			err = s.readMarker(c, item, depth)
		case "n", "s", "":
			err = s.readCall(c, item, (tools+system)/s.blockSize)
		default:
			err = fmt.Errorf("the type is %s; it must be n, s or subagent", words.Quote(kind.b))
		}
		s.account(item, list.key)
		return err
	})
}

func (s *wekaSession) readMarker(parent *crew, v *values, depth int) (err error) {
	m := wekaMarker{crew: s.newCrew(parent), first: len(s.calls)}
	m.background = v.says("status", "async_launched")
	v.says("status", "completed")
	if m.at, err = s.elapsed(v.use("t"), time.Second); err != nil {
		return err
	}
	if m.took, err = s.elapsed(v.use("duration_ms"), time.Millisecond); err != nil {
		return err
	}
	err = s.readCrew(m.crew, v, depth+1)
	if m.end = len(s.calls); m.end > m.first {
		s.markers = append(s.markers, m)
	}
	return err
}

// elapsed reads a length of time; an absent cell is 0.
func (s *spelling) elapsed(c cell, unit time.Duration) (time.Duration, error) {
	if c.name == nil {
		return 0, nil
	}
	n, err := s.number(c.b)
	if err != nil {
		return 0, c.fault(err)
	}
	d, ok := between(decimal{}, n, unit)
	if !ok {
		return 0, c.fault(errors.New("the limit is 5 years from the session's start"))
	}
	return d, nil
}

func (s *wekaSession) readCall(to *crew, v *values, commonBlocks int) error {
	in, out, think := v.use("in", "input_length"), v.use("out", "output_length"), v.use("think_time")
	if in.name == nil || out.name == nil {
		return errors.New("a request needs in and out, its lengths in tokens")
	}
	var c call
	var took, pause time.Duration
	var errs [6]error
	c.InputTokens, errs[0] = s.tokens(in)
	c.OutputTokens, errs[1] = s.tokens(out)
	c.start, errs[2] = s.elapsed(v.use("t"), time.Second)
	took, errs[3] = s.elapsed(v.use("api_time"), time.Second)
	if len(think.b) > 0 && think.b[0] != '-' { // Rounded times can make it negative.
		pause, errs[4] = s.elapsed(think, time.Second)
		c.think = &pause
	}
	c.Blocks, errs[5] = blockIDs(v.take(fBlocks))
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	c.end, c.Model = c.start+took, v.text(fModel)
	c.kin = c.Model
	if c.start%wekaRounding != 0 {
		s.slack = 0
	}
	if c.InputTokens == 0 {
		s.lost(skipNoInput)
		return nil
	}
	if c.OutputTokens == 0 {
		c.OutputTokens = 1
		s.note(Altered, "a request that got no answer asks for one token")
	}
	if v.find("api_time") == nil && len(to.calls) > 0 && c.think == nil {
		s.note(Altered, "without api_time or think_time, a pause is the whole time from one request to the next")
	}
	switch most := (c.InputTokens + s.blockSize - 1) / s.blockSize; {
	case len(c.Blocks) > most+1:
		return fmt.Errorf("%d hash_ids are too many for %d tokens in blocks of %d; correct block_size", len(c.Blocks), c.InputTokens, s.blockSize)
	case len(c.Blocks) > most:
		c.Blocks = c.Blocks[:most]
	case len(c.Blocks) < most-1:
		s.note(Altered, "hash_ids cover only the start of a prompt, and the rest is shared with no other")
	}
	if len(to.calls) > 0 {
		commonBlocks = 0
	}
	s.rename(&c, commonBlocks, to.parent != nil)
	return s.addCall(to, c)
}

// rename gives a call ids that are equal, in any two sessions, exactly where the prompts are. An agent's first call
// starts with so many blocks of tools and system prompt, which it shares with the agents of other sessions.
func (s *wekaSession) rename(c *call, commonBlocks int, subAgent bool) {
	own, common, inCommon := s.salt, draw.Key(bit(subAgent)).Named("common"), s.salt != 0
	for i, id := range c.Blocks {
		own = own.At(int64(id))
		if (i+1)*s.blockSize > c.InputTokens {
			own = own.At(int64(c.InputTokens)) // A partial block is not the full one that it grows into.
		}
		c.Blocks[i] = uint64(own)
		if !inCommon {
			continue
		}
		next, known := s.common[own]
		if !known {
			next = common.At(int64(i))
		}
		// Where the session's own ids differ, its prompts must too.
		if inCommon = known || i < min(commonBlocks, c.InputTokens/s.blockSize) && !s.given[next]; inCommon {
			common, c.Blocks[i] = next, uint64(next)
		}
		if inCommon && !known {
			s.common[own], s.given[next] = next, true
		}
	}
	c.ids = c.Blocks
}

// placeMarkers counts sub-agents' times from the session's start, where they count from their own. Inner markers come first.
func (s *wekaSession) placeMarkers() {
	atEnd := s.markersAreEnds()
	if atEnd {
		s.note(Altered, "a sub-agent's t is taken for its end, as its duration and its parent's times show")
	}
	for _, m := range s.markers {
		if s.isRelative(m) {
			if atEnd {
				m.at -= m.took
			}
			for i := m.first; i < m.end; i++ {
				s.calls[i].start += m.at
				s.calls[i].end += m.at
			}
		}
		if last := &s.calls[m.end-1]; last.end == last.start { // It has no api_time.
			last.end = max(last.end, m.at+m.took)
		}
	}
}

func (s *wekaSession) isRelative(m wekaMarker) bool {
	return s.calls[m.first].start < m.at.Truncate(s.slack) || s.calls[m.first].start == 0
}

// markersAreEnds reports whether sub-agents were stamped when they returned, as in kv-cache-tester's own traces. Then
// one would otherwise outlast its parent's wait for it, or a long one began just as a call of the parent ended.
func (s *wekaSession) markersAreEnds() (shown bool) {
	const near, long = 2 * wekaRounding, 10 * wekaRounding
	for _, m := range s.markers {
		if m.took == 0 || m.listedAt == 0 || !s.isRelative(m) {
			continue
		}
		parents, began := m.parent.calls, m.at-m.took
		if began+wekaRounding < s.calls[parents[0]].end {
			return false
		}
		if m.listedAt < len(parents) && !m.background {
			next := s.calls[parents[m.listedAt]].start
			shown = shown || m.at <= next+wekaRounding && m.at+m.took > next+near
		}
		shown = shown || m.took > long && (began-s.calls[parents[m.listedAt-1]].end).Abs() < near
	}
	return shown
}
