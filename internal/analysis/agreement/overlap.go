package agreement

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// An Overlap says how far the answers to one prompt run together, as means over pairs of answers.
type Overlap struct {
	// Chars counts the characters before the answers first part, and Share is that over the longer one's.
	Chars float64 `json:"common_chars"`
	Share float64 `json:"common_share"`
	// Exact is the share of pairs that never part.
	Exact float64 `json:"exact"`
}

// An Agreement sums overlaps up. Each prompt counts once, however often it was answered.
type Agreement struct {
	Prompts     int     `json:"prompts"`
	MeanShare   float64 `json:"mean_common_share"`
	MedianShare float64 `json:"median_common_share"`
	MedianChars float64 `json:"median_common_chars"`
	// Exact is the chance that two answers to a prompt are the same.
	Exact float64 `json:"exact"`
}

// A Difference is the mean of a paired difference over prompts. StdErr is nil for a single prompt.
type Difference struct {
	Prompts int      `json:"prompts"`
	Mean    float64  `json:"mean"`
	StdErr  *float64 `json:"std_err"`
}

// commonPrefix returns the length in bytes of the whole characters with which both texts begin.
func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	for n > 0 && (n < len(a) && !utf8.RuneStart(a[n]) || n < len(b) && !utf8.RuneStart(b[n])) {
		n--
	}
	return n
}

// pairSum adds up the overlaps of pairs.
type pairSum struct {
	sum   Overlap
	pairs float64
}

func (s *pairSum) add(a, b answer) {
	s.pairs++
	if a.text == b.text {
		s.sum.Chars += float64(a.chars)
		s.sum.Share++
		s.sum.Exact++
		return
	}
	chars := float64(utf8.RuneCountInString(a.text[:commonPrefix(a.text, b.text)]))
	s.sum.Chars += chars
	s.sum.Share += chars / float64(max(a.chars, b.chars))
}

func (s *pairSum) mean() Overlap {
	return Overlap{s.sum.Chars / s.pairs, s.sum.Share / s.pairs, s.sum.Exact / s.pairs}
}

// against pairs every answer with every one of the other side. Where both sides draw their answers
// alike, it therefore has the same expectation as self.
func (p *prompt) against(other *prompt) Overlap {
	var s pairSum
	for _, a := range p.answers {
		for _, b := range other.answers {
			s.add(a, b)
		}
	}
	return s.mean()
}

func (p *prompt) self() (o Overlap, repeated bool) {
	if len(p.answers) < 2 {
		return o, false
	}
	var s pairSum
	for i, a := range p.answers {
		for _, b := range p.answers[:i] {
			s.add(a, b)
		}
	}
	return s.mean(), true
}

func summarise(overlaps []Overlap) *Agreement {
	if len(overlaps) == 0 {
		return nil
	}
	var chars, shares, exact []float64
	for _, o := range overlaps {
		chars, shares, exact = append(chars, o.Chars), append(shares, o.Share), append(exact, o.Exact)
	}
	return &Agreement{len(overlaps), mean(shares), median(shares), median(chars), mean(exact)}
}

func difference(values []float64) *Difference {
	if len(values) == 0 {
		return nil
	}
	d := &Difference{Prompts: len(values), Mean: mean(values)}
	if n := float64(len(values)); n > 1 {
		squares := 0.0
		for _, v := range values {
			squares += float64((v - d.Mean) * (v - d.Mean)) // The conversion forbids fusing, which CPUs do differently.
		}
		d.StdErr = new(math.Sqrt(squares / (n - 1) / n))
	}
	return d
}

func mean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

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
