package words

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// List joins items as a sentence does: "a, b and c", where the last word is "and".
func List(items []string, last string) string {
	if n := len(items) - 1; n > 0 {
		return strings.Join(items[:n], ", ") + " " + last + " " + items[n]
	}
	return strings.Join(items, "")
}

// longestSlip bounds the work on a word, which comes from a user.
const longestSlip = 100

var separators = strings.NewReplacer("-", "_", " ", "_")

// Nearest returns the choice that word is most likely a slip for, or "". A slip is another letter
// case or separator, about one wrong letter in three, or a part of the choice, or it with more.
func Nearest(word string, choices []string) string {
	if len(word) > longestSlip {
		return ""
	}
	word = separators.Replace(strings.ToLower(word))
	best, least := "", 0
	for _, choice := range choices {
		plain := separators.Replace(choice)
		distance := levenshtein.ComputeDistance(word, plain)
		part := min(len(word), len(plain)) >= 4 && (strings.Contains(plain, word) || strings.Contains(word, plain))
		if (distance <= (len(plain)+2)/3 || part) && (best == "" || distance < least) {
			best, least = choice, distance
		}
	}
	return best
}
