// Package sanitize keeps text from a server or a user from acting on a terminal or a CI log.
package sanitize

import (
	"fmt"
	"strings"
	"unicode"
)

// Line makes text from a server or a user safe to print as one line. Line breaks and tabs become
// spaces. Other controls, among them the ESC that opens a terminal sequence and the bidirectional
// overrides, are spelt out as in Go, so that nothing is hidden and nothing acts.
func Line(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\n' || r == '\r' || r == '\t' || r == '\u2028' || r == '\u2029':
			b.WriteByte(' ')
		case !Hidden(r):
			b.WriteRune(r)
		case r < 0x80:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	return b.String()
}

// Lines is Line for a message of several lines, which it keeps apart.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Disarm(Line(strings.TrimSuffix(line, "\r")))
	}
	return strings.Join(lines, "\n")
}

// Hidden reports whether a character acts on the display instead of showing. The two joiners are
// let through, because Persian, Indic scripts and emoji are spelt with them.
func Hidden(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Cf, r) && r != '\u200c' && r != '\u200d'
}

// Disarm keeps a CI runner from taking a line of its log for a command, such as ::error::.
func Disarm(line string) string {
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		return strings.Replace(line, "::", `\:`+":", 1)
	}
	return line
}
