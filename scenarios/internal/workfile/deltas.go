package workfile

// rememberedSessions is how many sessions' last rows are compared with their next.
const rememberedSessions = 4096

// deltaEvidence tells whether the later rows of sessions with block ids give only their new tokens, as
// AIPerf's generator of agents' traces writes them. Nothing in such a file says so.
type deltaEvidence struct {
	last map[string]firstBlock
	// whole says that some row starts as the one before it does, or states that it is whole. added says that one is
	// too short to hold the one before, or has the generator's group_id.
	whole, added bool
	later        bool
}

type firstBlock struct {
	id     uint64
	blocks int
}

func (e *deltaEvidence) add(r *record) {
	if e.whole || r.session == "" || len(r.turns) != 1 || r.turns[0].Blocks == nil {
		return
	}
	if e.last == nil || len(e.last) == rememberedSessions {
		e.last = map[string]firstBlock{}
	}
	ids := r.turns[0].Blocks
	before, later := e.last[r.session]
	e.last[r.session] = firstBlock{ids[0], len(ids)}
	e.later = e.later || later
	e.whole = r.standsAlone || r.blockSize != 0 || r.part != nil || later && before.id == ids[0]
	e.added = e.added || r.grouped || later && len(ids) < before.blocks
}

func (e *deltaEvidence) holds() bool { return e.later && e.added && !e.whole }

// asDeltas makes a session's later turns add to its history, and reports whether it had any with ids.
func asDeltas(turns []Turn) (changed bool) {
	for i := 1; i < len(turns); i++ {
		if t := &turns[i]; t.Blocks != nil && t.Messages == nil {
			t.Whole, t.Blocks, changed = false, nil, true
		}
	}
	return changed
}
