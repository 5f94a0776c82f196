package words

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// List joins items as a sentence does: "a, b and c", where the last word is "and".
func List(items []string, last string) string {
	if n := len(items) - 1; n > 0 {
		return strings.Join(items[:n], ", ") + " " + last + " " + items[n]
	}
	return strings.Join(items, "")
}

// Each describes every item.
func Each[T any](items []T, describe func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = describe(item)
	}
	return all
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

// DidYouMean offers the name that a word was probably a slip for.
func DidYouMean(name string) string { return "did you mean " + name + "?" }

// Suggest is the hint for a word that is not among the choices. Reports name times as in itl_ms,
// and settings never do, so that ending is a slip too.
func Suggest(word string, choices []string) string {
	all := "choose from " + strings.Join(choices, ", ")
	if near := Nearest(strings.TrimSuffix(word, "_ms"), choices); near != "" {
		return DidYouMean(near) + " (" + all + ")"
	}
	return all
}

// Quote quotes a user's text for a message, cut short if it is long.
func Quote[T string | []byte](text T) string {
	quoted := fmt.Sprintf("%.60q", text)
	if utf8.RuneCountInString(string(text)) > 60 {
		quoted += "..."
	}
	return quoted
}

// Clip cuts text after so many characters, and shows that it did. It also makes the text valid UTF-8.
func Clip(text string, most int) string {
	runes := []rune(text)
	if len(runes) > most {
		runes = append(runes[:most], '…')
	}
	return string(runes)
}
