// Package phrase builds sentences from parts that may be missing. A missing part is the empty string.
package phrase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
)

// If returns the text if the condition holds.
func If(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// Of puts a value into a pattern with one %s, unless the value is missing.
func Of[T any](pattern string, v *T, format func(T) string) string {
	if v == nil {
		return ""
	}
	return fmt.Sprintf(pattern, format(*v))
}

// Some counts something, as in "3 failed", unless there is none of it.
func Some[T int | int64](n T, what string) string { return If(n > 0, words.Count(n)+" "+what) }

// Join joins the parts that are not missing.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

// Each describes every item, and joins the descriptions that are not missing.
func Each[T any](separator string, items []T, describe func(T) string) string {
	return Join(separator, words.Each(items, describe)...)
}

// LongestMessage is how much of a server's message, or of a list of unknown length, is shown.
const LongestMessage = 200

// Shorten cuts text after so many characters, and shows that it did.
func Shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return text
}

// Few joins the first so many items, and counts the others.
func Few(items []string, most int) string {
	if len(items) > most {
		return strings.Join(items[:most], ", ") + " and " + words.Plural(len(items)-most, "other")
	}
	return strings.Join(items, ", ")
}
