package workfile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
)

// This file joins the records of each session, which may lie anywhere in the file, into a row.

var errSessionSize = fmt.Errorf("the session's prompts have more than the limit of %d MiB", maxSession>>20)

// sortBySession files a record with each session that it is part of: its own, or those that start its own.
func (s *settings) sortBySession(bySession *sorter, r *record, encoded []byte, seq uint64) error {
	roots := s.roots[r.session]
	if roots == nil {
		roots = []string{r.session}
	}
	for _, root := range roots {
		id := sha256.Sum256([]byte(root))
		if err := bySession.add(sortKey{binary.BigEndian.Uint64(id[:]), binary.BigEndian.Uint64(id[8:]), seq}, encoded); err != nil {
			return err
		}
	}
	return nil
}

// joinSessions emits each session's records, and its descendants', as one row with the place of the first.
func (s *settings) joinSessions(ctx context.Context, bySession *sorter, lost losses, emit func(Row, uint64) error) error {
	var open sortKey
	var members []*session
	var size int
	byName := map[string]*session{}
	err := bySession.each(ctx, func(key sortKey, b []byte) error {
		if key[0] != open[0] || key[1] != open[1] {
			if err := s.emitFamily(members, lost, emit); err != nil {
				return err
			}
			for _, se := range members {
				delete(byName, se.name)
			}
			open, members, size = key, members[:0], 0
		}
		d := decoder{b}
		r := d.record()
		if size += len(b); size > maxSession {
			return textfile.At(r.line, errSessionSize)
		}
		se := byName[r.session]
		if se == nil {
			se = &session{name: r.session, seq: key[2]}
			byName[se.name], members = se, append(members, se)
		}
		return se.add(s, r, len(b))
	})
	bySession.data, bySession.entries = nil, nil // The rows that take its place need the memory.
	if err != nil {
		return err
	}
	return s.emitFamily(members, lost, emit)
}

// session is one agent's turns, being joined from its records.
type session struct {
	name  string
	seq   uint64
	first record
	kind  partKind
	// pieces holds the records that are single messages or spans, which become turns only together.
	pieces        []record
	branches      []branch
	times         []stamp // of its records
	records, size int
	skip          string
}

func (se *session) add(s *settings, r record, size int) error {
	se.records++
	se.size += size
	if err := se.addPart(s, &r); err != nil {
		return textfile.At(r.line, err)
	}
	switch {
	case se.skip != "":
		return nil
	case r.skip != "":
		// Later turns build on this one, so the whole session goes.
		se.skip = "in a session with " + r.skip
		return nil
	case len(se.first.turns)+len(r.turns) > maxTurns || len(se.pieces) > 2*maxTurns:
		return textfile.Errorf(r.line, "the session has more than the limit of %d turns", maxTurns)
	}
	if n := len(se.times); n > 0 && se.kind != modelSpan && len(r.turns) > 0 && !r.delayed && r.at.kind != noTime && se.times[n-1].kind != noTime {
		var ok bool
		if r.turns[0].Delay, ok = between(se.times[n-1].decimal, r.at.decimal, s.unit); !ok {
			return textfile.At(r.line, errBackwards)
		}
	}
	se.times = append(se.times, r.at)
	switch n := len(se.first.turns); {
	case (se.kind == modelSpan || se.kind == recordedRow) && se.records > 1:
		shareText(se.pieces[len(se.pieces)-1].turns[0].Messages, r.turns[0].Messages)
		se.pieces = append(se.pieces, r)
	case se.kind > dagSession:
		se.pieces = append(se.pieces, r)
	case se.records > 1 && n > 0 && len(r.turns) > 0:
		shareText(se.first.turns[n-1].Messages, r.turns[0].Messages)
		se.first.turns = append(se.first.turns, r.turns...)
	}
	if se.records == 1 {
		se.first = r
	}
	return nil
}

// addPart notes a record's kind and its branches.
func (se *session) addPart(s *settings, r *record) error {
	p := cmp.Or(r.part, &part{})
	if se.records == 1 {
		se.kind = p.Kind
	}
	switch linked := len(p.Branches)+len(se.branches) > 0 || s.roots[se.name] != nil; {
	case se.records == 1 || r.skip != "" || se.skip != "":
	case linked && (p.Kind == dagSession || se.kind == dagSession), p.Kind != se.kind && max(p.Kind, se.kind) > dagSession:
		return fmt.Errorf("the session_id %s is given twice; give each session its own", words.Quote(se.name))
	case len(p.Branches) > 0 && len(se.branches) > 0:
		if p.Branches[0].line = se.branches[0].line; p.Branches[0] != se.branches[0] {
			return fmt.Errorf("the rows of session %s differ in their parent_session_id, parent_turn, join_turn or fork", words.Quote(se.name))
		}
		return nil
	}
	for _, b := range p.Branches {
		b.line = r.line
		se.branches = append(se.branches, b)
	}
	return nil
}

// settle turns the session's records into its turns.
func (se *session) settle(s *settings, lost losses) (err error) {
	r := &se.first
	switch se.kind {
	case modelSpan:
		r.turns, r.at, err = graphOfSpans(se.pieces, lost)
	case recordedRow:
		r.turns, err = graphOfRecording(se.pieces, lost)
		return err
	case messageRow:
		r.turns, err = conversationOf(se.pieces, lost)
	}
	if se.pieces != nil {
		if slices.ContainsFunc(r.turns, func(t Turn) bool { return t.Whole && slices.ContainsFunc(t.Messages, isAnswer) }) {
			lost.notes[Altered].add("later prompts hold the recorded answers, not the server's, so a cache cannot serve those", se.records)
		}
		return err
	}
	asked, lone := foldAnswers(r.turns)
	if lone > 0 {
		lost.skip(string(skipLoneAnswer), lone)
	}
	if r.turns = foldSystem(asked); len(r.turns) != len(se.times) {
		se.times = nil
	}
	var corrections []string
	if se.kind != dagSession {
		corrections = joinTurns(r.turns)
	}
	if s.deltas && asDeltas(r.turns) {
		corrections = append(corrections, "a session's later rows share no block with the one before, so they are read as only its new tokens")
	}
	for _, how := range corrections {
		lost.notes[Altered].add(how, se.records)
		lost.notes[Corrected].add(how, se.records)
	}
	return nil
}

// emitFamily emits a session, with those that it starts, as one row.
func (s *settings) emitFamily(members []*session, lost losses, emit func(Row, uint64) error) (err error) {
	if i := slices.IndexFunc(members, func(se *session) bool { return se.skip != "" }); i >= 0 {
		for _, se := range members {
			lost.skip(members[i].skip, se.records)
		}
		return nil
	}
	var root *session
	for _, se := range members {
		if err := se.settle(s, lost); err != nil {
			return err
		}
		if s.roots[se.name] == nil {
			root = se
		}
	}
	if root == nil {
		return missingParent(members)
	}
	r := &root.first
	if len(members) > 1 || root.branches != nil || root.kind == dagSession {
		if r.turns, err = s.graphOf(root, members); err != nil {
			return err
		}
	}
	switch {
	case len(r.turns) == 0:
		return nil
	case s.timed && r.at.kind == noTime:
		return errUntimed(r.line)
	}
	if err := checkFirstDelay(r.line, &r.turns[0], !s.timed || s.agents); err != nil {
		return err
	}
	if r.turns[0].Delay > 0 {
		lost.notes[Altered].add("a delay before a session's first turn is left out", 1)
	}
	r.agents = root.kind != linkedRow || len(members) > 1
	row, err := s.row(r)
	if err != nil {
		return err
	}
	return emit(row, root.seq)
}

// missingParent names the session that a family's root should have been. There is none in an empty family.
func missingParent(members []*session) error {
	for _, se := range members {
		for _, b := range se.branches {
			if !slices.ContainsFunc(members, func(other *session) bool { return other.name == b.Parent }) {
				return textfile.Errorf(b.line, "the parent_session_id is %s, but no row has that session_id", words.Quote(b.Parent))
			}
		}
	}
	return nil
}
