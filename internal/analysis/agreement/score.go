package agreement

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// score returns the share of a prompt's answers that hold what was expected of them.
func (p *prompt) score() (share float64, scored bool) {
	right, judged := 0, 0
	for _, a := range p.answers {
		if strings.TrimSpace(a.expected) == "" {
			continue
		}
		judged++
		if contains(a.text, a.expected) {
			right++
		}
	}
	if judged == 0 {
		return 0, false
	}
	return float64(right) / float64(judged), true
}

// contains reports whether the words of expected appear in text, together and in order.
func contains(text, expected string) bool {
	want := words(expected)
	if want == "" { // Nothing but punctuation.
		return strings.Contains(text, strings.TrimSpace(expected))
	}
	return strings.Contains(" "+words(text)+" ", " "+want+" ")
}

// words folds case and width, drops punctuation, and puts one space between words. A number is one
// word, with its sign and decimal point and without its thousands separators, so that neither 3.14
// nor -3 passes for 3. A symbol, and a character of a script that has no spaces, is a word by itself.
func words(s string) string {
	runes := []rune(strings.ReplaceAll(cases.Fold().String(norm.NFKC.String(s)), "\u2212", "-"))
	at := func(i int) rune {
		if i < 0 || i >= len(runes) {
			return ' '
		}
		return runes[i]
	}
	digit := func(i int) bool { return unicode.IsDigit(at(i)) }
	var b strings.Builder
	for i, r := range runes {
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar),
			unicode.IsSymbol(r) && r != '`':
			b.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark),
			r == '.' && digit(i-1) && digit(i+1),
			r == '-' && digit(i+1) && !digit(i-1) && !unicode.In(at(i-1), unicode.Latin, unicode.Greek, unicode.Cyrillic):
			b.WriteRune(r)
		case r == ',' && digit(i-1) && digit(i+1) && digit(i+2) && digit(i+3) && !digit(i+4):
		default:
			b.WriteByte(' ')
		}
	}
	return strings.Join(strings.Fields(b.String()), " ")
}
