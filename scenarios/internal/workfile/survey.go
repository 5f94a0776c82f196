package workfile

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/base/textfile"
)

// settings are needed to read any row, but only the whole file settles them.
type settings struct {
	locale
	ignoreTimes bool
	ignored     []string
	inputsAPI   string
	oneAPI      bool
	apart       bool
	timed       bool
	unit        time.Duration
	origin      decimal // the first arrival
	blockSize   int
	unsorted    bool
	sessions    bool // records with one session id are the turns of one row
	agents      bool
	deltas      bool // a session's later rows hold only new tokens
	// roots holds, for each session that another starts, the sessions whose rows it is part of.
	roots map[string][]string
}

// sameRows reports whether s gives the rows that a guess, which knew neither order nor sessions, gave.
func (s settings) sameRows(guess settings) bool {
	return !s.unsorted && !s.sessions && s.timed == guess.timed &&
		(!s.timed || s.unit == guess.unit && s.origin == guess.origin) &&
		(guess.blockSize == 0 || guess.blockSize == s.blockSize)
}

// survey gathers, in constant memory, the evidence that settles a file's settings.
type survey struct {
	Options
	format, api string
	records     int64
	guessFailed bool

	kind                stampKind
	firstTimed          int // line
	earliest, latest    decimal
	earlyLine, lateLine int
	stated              time.Duration // by the format or a field's name
	fractions           bool
	dialect             bool // AIPerf's or AISim's, whose times are milliseconds
	unsorted, sessions  bool
	untimed             int // the first line with no time and no session to follow
	blocks              blockEvidence
	statedBlock         int
	agents              bool
	deltas              deltaEvidence
	lineage             lineage
	// ties counts the rows with the time of the row before. seconds says that some date has any.
	last    decimal
	ties    int
	seconds bool
}

func newSurvey(o Options) *survey {
	all := sizes{low: 1, high: maxTokens}
	return &survey{Options: o, blocks: blockEvidence{partial: all, full: all}}
}

func (s *survey) add(r *record) error {
	if r.part != nil {
		s.sessions = true
		if err := s.lineage.add(r); err != nil {
			return err
		}
	}
	if r.skip != "" {
		return nil
	}
	s.records++
	if s.records == 1 || r.format == dagFormat {
		s.format, s.api = r.format, r.api
	}
	if s.OneAPI && kindOf(r.api, s.InputsAPI) != kindOf(s.api, s.InputsAPI) {
		return errSeveralKinds
	}
	s.agents = s.agents || r.agents
	s.deltas.add(r)
	if len(r.turns) > maxTurns {
		return textfile.Errorf(r.line, "the session has more than the limit of %d turns", maxTurns)
	}
	for i := range r.turns {
		if t := &r.turns[i]; r.sized {
			s.blocks.seen = s.blocks.seen || t.Blocks != nil
		} else {
			s.blocks.add(r.line, t)
		}
	}
	if r.sized && s.BlockSize != 0 && s.BlockSize != r.blockSize {
		return textfile.Errorf(r.line, "--block-size is %d, but the trace has blocks of %d tokens; leave it out, or correct block_size", s.BlockSize, r.blockSize)
	}
	if s.statedBlock = cmp.Or(s.statedBlock, r.blockSize); r.blockSize != 0 && r.blockSize != s.statedBlock {
		return textfile.Errorf(r.line, "blocks of %d tokens, where the rows above have %d; give each size a file of its own", r.blockSize, s.statedBlock)
	}
	if r.session == "" {
		if err := checkFirstDelay(r.line, &r.turns[0], s.IgnoreTimes); err != nil {
			return err
		}
	} else if r.delayed || r.at.kind == noTime || r.turns[0].Messages != nil && !r.turns[0].Whole {
		s.sessions = true
	}
	s.dialect = s.dialect || r.delayed || r.format == "aiperf"
	if r.at.kind != noTime {
		return s.addTime(r)
	}
	if r.session == "" && s.untimed == 0 {
		s.untimed = r.line
	}
	return nil
}

func checkFirstDelay(line int, first *Turn, ignoreTimes bool) error {
	if first.Delay == 0 || ignoreTimes {
		return nil
	}
	return textfile.Errorf(line, "a delay with no earlier turn to follow; give a timestamp instead, or the session_id of the turn before, or use --dataset to ignore it")
}

func (s *survey) addTime(r *record) error {
	at := r.at.decimal
	if s.kind != noTime && at == s.last {
		if r.rounded && !s.IgnoreTimes {
			return textfile.Errorf(r.line, "the time is that of the row before, and has only its first digits, as a spreadsheet saves long numbers; "+
				"format the column as a number without an exponent, and save the original again")
		}
		s.ties++
	}
	s.last = at
	s.seconds = s.seconds || at.whole%60 != 0 || at.billionths != 0
	switch {
	case s.kind == noTime:
		s.kind, s.stated, s.firstTimed = r.at.kind, r.unit, r.line
		s.earliest, s.earlyLine = at, r.line
		s.latest, s.lateLine = at, r.line
	case s.kind != r.at.kind:
		return textfile.Errorf(r.line, "the time is %v, but on line %d it is %v; write them all one way", r.at.kind, s.firstTimed, s.kind)
	case s.stated != r.unit && s.kind == bareNumber:
		return textfile.Errorf(r.line, "the time is under another name than on line %d, so its unit may differ; write them all one way", s.firstTimed)
	case !at.less(s.latest):
		s.latest, s.lateLine = at, r.line
	default:
		s.unsorted = true
		if at.less(s.earliest) {
			s.earliest, s.earlyLine = at, r.line
		}
	}
	s.fractions = s.fractions || at.billionths != 0
	return nil
}

// guess returns the settings that the first record suggests.
func (s *survey) guess() settings {
	g := settings{ignoreTimes: s.IgnoreTimes, inputsAPI: s.InputsAPI, oneAPI: s.OneAPI, apart: s.apart, timed: s.kind != noTime && !s.IgnoreTimes, origin: s.earliest, blockSize: s.BlockSize}
	g.unit = time.Second
	if s.kind == bareNumber {
		g.unit = cmp.Or(s.stated, s.TimeUnit, epochUnit(s.earliest), time.Millisecond)
	}
	g.blockSize = cmp.Or(g.blockSize, s.statedBlock)
	if s.format == "qwen" {
		g.blockSize = qwenBlock
	}
	return g
}

func (s *survey) settle() (set settings, err error) {
	set = s.guess()
	set.sessions, set.deltas = s.sessions, s.sessions && s.deltas.holds()
	set.agents = s.agents || set.deltas
	if set.roots, err = s.lineage.roots(); err != nil {
		return set, err
	}
	set.unsorted = s.unsorted && set.timed
	if set.timed && s.untimed != 0 {
		return set, errUntimed(s.untimed)
	}
	if set.blockSize, err = s.blocks.settle(s.BlockSize, s.statedBlock, s.format == "qwen"); err != nil {
		return set, err
	}
	if s.kind == noTime || !set.timed && !set.sessions {
		return set, nil
	}
	if set.unit, err = s.timeUnit(set.blockSize); err != nil {
		return set, err
	}
	span, ok := between(s.earliest, s.latest, set.unit)
	switch {
	case !ok:
		return set, textfile.Errorf(s.lateLine, "the time is more than the limit of 5 years after that on line %d; correct the row, or --time-unit", s.earlyLine)
	case s.kind == timeOfDay && s.unsorted && span > 12*time.Hour:
		return set, textfile.Errorf(s.earlyLine, "the times of day may cross midnight; add the date to them")
	}
	return set, nil
}

// addNotes completes the notes with what only the whole file shows.
func (s *survey) addNotes(notes *Notes, set settings) {
	if !set.sessions {
		for key, n := range notes[sessionKey] {
			notes[Unused].add(key, n)
		}
	}
	notes[sessionKey] = nil
	switch {
	case !set.timed || s.ties == 0:
	case s.earliest == s.latest:
		notes[Altered].add("all have one time, so they are sent in one burst", s.ties+1)
	case s.kind != bareNumber && !s.seconds:
		notes[Altered].add("the times have no seconds, as a spreadsheet saves dates, so each minute's rows are sent in one burst", int(s.records))
	}
}

func errUntimed(line int) error {
	return textfile.Errorf(line, "the row has no time, though others have; give it one, or use --dataset to ignore times")
}

// timeUnit takes what the file states, then the flag, then what the file's dialect implies.
func (s *survey) timeUnit(blockSize int) (time.Duration, error) {
	switch {
	case s.kind != bareNumber && s.TimeUnit != 0:
		return 0, errors.New("--time-unit is for times written as bare numbers, and these are dates or clock times; leave it out")
	case s.kind != bareNumber:
		return time.Second, nil
	case s.stated != 0 && s.TimeUnit != 0 && s.stated != s.TimeUnit:
		return 0, fmt.Errorf("--time-unit is %s, but this file's format or header puts its times in %s; leave it out", unitNames[s.TimeUnit], unitNames[s.stated])
	case s.stated != 0 || s.TimeUnit != 0:
		return cmp.Or(s.stated, s.TimeUnit), nil
	case s.earliest == s.latest:
		return time.Millisecond, nil // Any unit gives the same rows.
	}
	epoch := epochUnit(s.earliest)
	milliseconds := s.dialect || blockSize == 512 && !s.fractions
	switch {
	case milliseconds && (epoch == 0 || epoch == time.Millisecond):
		return time.Millisecond, nil
	case !milliseconds && epoch != 0:
		return epoch, nil
	}
	span := float64(s.latest.whole-s.earliest.whole) + float64(s.latest.billionths-s.earliest.billionths)/billion
	return 0, fmt.Errorf("the file does not state the unit of its times, which span %.10g; give --time-unit s, ms, us or ns", span)
}

// epochUnit returns the unit in which a number is a Unix time from 2017 to 2039, or 0.
func epochUnit(d decimal) time.Duration {
	for unit := range unitNames {
		if seconds := d.whole / int64(time.Second/unit); seconds >= 1.5e9 && seconds < 2.2e9 {
			return unit
		}
	}
	return 0
}
