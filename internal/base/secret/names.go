package secret

import (
	"regexp"
	"slices"
	"strings"
)

// A suspicion is how strongly a name suggests that its value is a secret.
type suspicion int

const (
	plain suspicion = iota
	// A doubtful name, such as session, is as often given to ordinary words.
	doubtful
	// A likely name, such as key, is doubtful only in a label.
	likely
	sure
)

var (
	camelCase = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
	nonLetter = regexp.MustCompile(`[^a-z]+`)

	// These match names in the form that wordsOf gives. Here a token is mostly a piece of text.
	textToken = regexp.MustCompile(` (first|last|next|per|inter|max|min|num|bos|eos|eot|pad|unk|sep|stop|start|end|special|image|input|output|prompt) ?token |` +
		`token (ids?|count|limit|budget|rate|size|length|latency|usage|timeout|bias|healing|embd) `)
	lookupKey = regexp.MustCompile(` (cache|sort|routing|partition|primary|public|num|input|output|prompt) key `)
	// -hft is llama.cpp's short flag for a Hugging Face token.
	sureName = regexp.MustCompile(`(token|secrets?|passw(or)?ds?|passphrases?|passcode|credentials?|authorization|cookies?|jwt|bearer) |` +
		` (hft|pass|pwd?|pat|headers?|dsn|salt) |[a-z] key |(api|access|auth|secret|private|master|license) ?(keys?|tokens) `)
	likelyName   = regexp.MustCompile(` (keys?|auth|sig|signature) `)
	doubtfulName = regexp.MustCompile(`(keys?|auth|sig|signature|session|sessionid) `)

	// ordinaryPart is a short word, a number with any unit, or a name such as v2 or h100.
	ordinaryPart = regexp.MustCompile(`^([A-Za-z][a-z]{0,11}|[A-Z]{1,5}|\d{1,4}[a-zµ]{0,3}|20\d{6}|[A-Za-z]{1,2}\d{1,4})$`)
	partBreak    = regexp.MustCompile(`[-_.:/ ,]`)
	// notAValue matches switches, small numbers, times, and the types in a JSON schema.
	notAValue = regexp.MustCompile(`(?i)^(|true|false|none|null|\d{1,3}|[\d.]{1,6}[mnuµ]?s|string|integer|number|boolean|object|array)$`)
)

// wordsOf gives apiKey, API_KEY and --api-key alike as " api key ".
func wordsOf(name string) string {
	return nonLetter.ReplaceAllString(" "+strings.ToLower(camelCase.ReplaceAllString(name, "$1$3 $2$4"))+" ", " ")
}

func suspect(name string) suspicion {
	words := wordsOf(name)
	rest := lookupKey.ReplaceAllString(textToken.ReplaceAllString(words, " "), " ")
	switch {
	case sureName.MatchString(rest):
		return sure
	case likelyName.MatchString(rest):
		return likely
	case doubtfulName.MatchString(words):
		return doubtful
	}
	return plain
}

// ordinary reports whether a value reads as words that somebody chose, such as nightly-2.
func ordinary(value string) bool {
	const longest = 32
	return len(value) <= longest && !slices.ContainsFunc(partBreak.Split(value, -1), func(part string) bool {
		return part != "" && !ordinaryPart.MatchString(part)
	})
}

func (s suspicion) covers(value string) bool {
	value = strings.Trim(value, `"'`)
	return value != Mask && (s >= likely && !notAValue.MatchString(value) || s == doubtful && !ordinary(value))
}

// Named reports whether a header, field, flag or variable has a name that may be a secret's.
func Named(name string) bool { return suspect(name) > plain }

// Credential reports whether a name says that its value is a secret, whatever that looks like.
func Credential(name string) bool { return suspect(name) >= likely }

// Holds reports whether a value is to be taken for a secret under its name.
func Holds(name, value string) bool { return suspect(name).covers(value) }

// MaskLabel returns what may be stored of a label, which its author wrote to be read.
func MaskLabel(name, value string) string {
	s := suspect(name)
	if s == likely || strings.Trim(value, "0123456789") == "" {
		s = min(s, doubtful)
	}
	if s.covers(value) {
		return Mask
	}
	return MaskText(value)
}
