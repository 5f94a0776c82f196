package workfile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/base/words"
)

// This file holds what the readers of agents' traces share. All of them end in one form: a row whose turns have Links.

// A part is what joining needs of a record, beyond its turns. It passes through the sorter as JSON.
type part struct {
	Kind     partKind `json:",omitempty"`
	Branches []branch `json:",omitempty"`
	// Place orders the messages of a conversation, and numbers the turns of a recording.
	Place int `json:",omitempty"`
	// These describe a span.
	Took       time.Duration `json:",omitempty"`
	ID, Within string        `json:",omitempty"`
}

type partKind int

const (
	linkedRow   partKind = iota // a row that names its session's parent
	dagSession                  // a whole session, which may name its children
	messageRow                  // one message of a conversation
	modelSpan                   // one call of a model
	recordedRow                 // one request that assay record saw
)

// agentReader returns the name and the reader of a record's format, if it is one that only agents' traces have.
func (b *builder) agentReader(v *values) (string, func(*record, *values) error) {
	switch {
	case v.isRecorded():
		return recordingFormat, b.recorded
	case v.isSpan():
		return "otel", b.span
	case v.isWeka():
		return "weka", b.weka
	case v.isMessageRow():
		return "mlperf", b.messageRow
	case v.isOrchestrator():
		return dagFormat, b.orchestrator
	}
	return "", nil
}

// setLinks gives each turn its link, unless it only follows the turn before it.
func setLinks(turns []Turn, links []Link) {
	agent := 0
	for i, l := range links {
		turns[i].Link = nil
		if l.After != i-1 || l.Agent != agent || len(l.Awaits) > 0 {
			turns[i].Link = &l
		}
		agent = l.Agent
	}
}

var errTooManyTurns = fmt.Errorf("the session has more than the limit of %d turns, with those of its sub-agents", maxTurns)

var errTooDeep = fmt.Errorf("sub-agents are nested deeper than the limit of %d", maxDepth)

// find returns the cell of the first of some keys that has a value, whatever meaning its name has elsewhere, or nil.
func (v *values) find(keys ...string) *cell {
	for _, key := range keys {
		for i := range v.rest {
			if c := &v.rest[i]; len(c.b) > 0 && spells(c.key, key) {
				return c
			}
		}
		if name := aliases[key]; name != nil {
			if c := &v.cell[name.field]; len(c.b) > 0 && spells(c.key, key) {
				return c
			}
		}
	}
	return nil
}

// spells reports whether a key is a name in small letters, whatever its case and what parts its words. Unlike fold it allocates nothing.
func spells(key []byte, name string) bool {
	for _, c := range key {
		if c == '_' || c == ' ' || c == '-' {
			continue
		}
		if name = strings.TrimPrefix(name, "_"); name == "" || rune(name[0]) != unicode.ToLower(rune(c)) {
			return false
		}
		name = name[1:]
	}
	return name == ""
}

// use takes the cell that find returns. It has no name if there is none.
func (v *values) use(keys ...string) cell {
	c := v.find(keys...)
	if c == nil {
		return cell{}
	}
	c.taken = true
	return cell{b: c.b, key: c.key, name: &alias{name: string(c.key), unit: time.Second}, nested: c.nested, quoted: c.quoted}
}

// eachObject visits the objects of a list. It is quicker than items, and v is valid only during its visit.
func (c cell) eachObject(visit func(i int, v *values) error) error {
	var v values
	var fault error
	i := 0
	err := jx.DecodeBytes(c.b).Arr(func(d *jx.Decoder) error {
		raw, err := d.Raw()
		if err != nil {
			return err
		}
		if fault = v.parse(raw); fault == nil {
			fault = visit(i, &v)
		}
		i++
		return fault
	})
	switch {
	case fault != nil:
		return fmt.Errorf("item %d of %s: %w", i, c.key, fault)
	case err != nil:
		return fmt.Errorf("%s is %s; it must be a list of objects, in JSON", c.key, words.Quote(c.b))
	}
	return nil
}

// turnNumber reads the place of a turn, or of a message.
func turnNumber(c cell, least int) (int, error) {
	n, err := strconv.ParseFloat(string(c.b), 64) // A table's column with gaps has fractions.
	if err != nil || !(n >= float64(least) && n <= maxTokens) || n != float64(int(n)) {
		return 0, c.fault(fmt.Errorf("it must be a whole number from %d", least))
	}
	return int(n), nil
}

// withTools returns a turn's further fields with an earlier turn's tools, unless they have their own.
func withTools(extra, earlier json.RawMessage) (json.RawMessage, error) {
	tools := Tools(earlier)
	if tools == nil || Tools(extra) != nil {
		return extra, nil
	}
	return merged(slices.Concat([]byte(`{"tools":`), tools, []byte("}")), extra)
}
