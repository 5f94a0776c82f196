package spec

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/base/words"
)

// An Error says what is wrong with a scenario, where, and what to try.
type Error struct {
	// Place is "file:line", a file, or an override's Source.
	Place, Cause, Hint string
}

func (e *Error) Error() string {
	return printable(e.Place+": "+e.Cause) + "\nhint: " + printable(e.Hint)
}

// printable keeps a file's text from steering the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, s)
}

// A layer is a source of settings. Each beats those before it.
type layer int

const (
	inDefaults layer = iota
	inPhase
	forAllPhases
	forOnePhase
)

func (l layer) inFile() bool { return l <= inPhase }

// An origin is where a setting was written.
type origin struct {
	source string
	line   int // 0 in an override
	layer  layer
	index  int // of the phase or the override, so that no two of them share an origin
}

func (o origin) String() string {
	if o.line == 0 {
		return o.source
	}
	return o.source + ":" + strconv.Itoa(o.line)
}

func (o origin) errorf(hint, format string, args ...any) *Error {
	return &Error{Place: o.String(), Cause: fmt.Sprintf(format, args...), Hint: hint}
}

// quote shows a user's text in a message, however long it is.
func quote(s string) string {
	const most = 60
	if r := []rune(s); len(r) > most {
		s = string(r[:most]) + "..."
	}
	return strconv.Quote(s)
}

// choose is the hint for a word that is not among the choices.
func choose(word, what string, choices []string) string {
	all := what + " are " + strings.Join(choices, ", ")
	if near := words.Nearest(word, choices); near != "" {
		return fmt.Sprintf("did you mean %q? (%s)", near, all)
	}
	return all
}
