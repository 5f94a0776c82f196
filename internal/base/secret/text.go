package secret

import (
	"cmp"
	"encoding/json"
	"os"
	"regexp"
	"strings"
)

// A form finds secrets in text. Its pattern's last group is the value, and holds says whether that is
// one, given all the groups. With nil it always is.
type form struct {
	pattern *regexp.Regexp
	holds   func(groups []string) bool
}

func byName(groups []string) bool      { return Holds(groups[1], groups[len(groups)-1]) }
func notOrdinary(groups []string) bool { return !ordinary(groups[len(groups)-1]) }

const quoted = `"(?:\\.|[^"\\\n])*"|'[^'\n]*'`

var (
	// keyForms are secrets wherever they stand.
	keyForms = []form{
		{regexp.MustCompile("(?:^|[\\s\"'`=:,(\\[{<])" + `((sk-|hf_|gsk_|nvapi-|xai-|AIza|gh[opsu]_|github_pat_|glpat-|AKIA)([\w-]{6,}))`), func(groups []string) bool {
			return groups[2] == "sk-" || !ordinary(groups[3]) // as hf_overrides and xai-grok-4 are
		}},
		{regexp.MustCompile(`(eyJ[\w-]{6,}\.[\w-]{6,}\.[\w-]*)`), nil},
		{regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$))`), nil},
		{regexp.MustCompile(`(?:\w|//):([^\s:/@]+)@`), nil},
	}
	// placeForms are secrets by what stands before them.
	placeForms = []form{
		{regexp.MustCompile(`://([^\s/"']*)@`), nil},
		{regexp.MustCompile(`(?i)\b(?:bearer|basic) +([\w.~+/=-]{8,})`), notOrdinary},
		{regexp.MustCompile(`(?i)authorization *[=:] *([^\s"'][^\n"']*)`), nil}, // a scheme, and then the secret
		{regexp.MustCompile(`(?:^|[\s"'])(--?[A-Za-z][\w.-]*) +(` + quoted + `|[^\s-]\S*)`), byName},
		{regexp.MustCompile(`["'](--?[A-Za-z][\w.-]*)["'], *(` + quoted + `)`), byName},
		{regexp.MustCompile(`(?:^|\s)(?:-u|--user) +["']?[^\s:"']+:([^\s"']+)`), notOrdinary},
		{regexp.MustCompile(`[?&]([\w.-]+)=([^\s&"']+)`), notOrdinary},
		{regexp.MustCompile(`([\w.-]+)\\?["']?[ \t]*[=:][ \t]*((?:(?i:basic|bearer|token) +)?(?:` + quoted + `|\[[^\]\n]*\]|(?:,,|[^\s,;&}])+))`), byName},
	}
)

// mask tells found of each value that it masks.
func (f form) mask(text string, found func(string)) string {
	var out strings.Builder
	for at := f.pattern.FindStringSubmatchIndex(text); at != nil; at = f.pattern.FindStringSubmatchIndex(text) {
		groups := make([]string, len(at)/2)
		for i := range groups {
			groups[i] = text[at[2*i]:at[2*i+1]]
		}
		from, to := at[len(at)-2], at[len(at)-1]
		if at[3] == at[1] { // The first group is the whole secret, and any others are its parts.
			from, to = at[2], at[3]
		}
		out.WriteString(text[:from])
		if value := text[from:to]; value != Mask && (f.holds == nil || f.holds(groups)) {
			found(value)
			out.WriteString(Mask)
			from = to
		} else if from == 0 {
			out.WriteString(value)
			from = to
		}
		text = text[from:] // A value that is no secret may hold one.
	}
	return out.String() + text
}

func maskForms(text string, forms []form, found func(string)) string {
	for _, f := range forms {
		text = f.mask(text, found)
	}
	return text
}

// Scrub masks what looks like a provider's key or a URL's password. It is for messages, in which a
// secret may belong to no Set, and words such as "key:" are followed by an explanation.
func Scrub(text string) string { return maskForms(text, keyForms, func(string) {}) }

// MaskText masks what is a secret by its form, or by the name that it is given to.
func MaskText(text string) string { return new(Set).MaskText(text) }

// MaskText is the function of that name, and adds what it finds to the set.
func (s *Set) MaskText(text string) string {
	if strings.HasPrefix(text, "{") && json.Valid([]byte(text)) {
		if masked := string(s.MaskJSON([]byte(text))); strings.Contains(masked, Mask) {
			return masked
		}
		return text
	}
	return s.Redact(maskForms(maskForms(text, placeForms, s.addFound), keyForms, s.addFound))
}

// shortestSought is the length below which a guessed secret is masked only where it was found.
const shortestSought = 8

// addFound adds a value as it is, and each word of it, which leaves out quotes, a scheme or a user.
func (s *Set) addFound(value string) {
	parts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`"' ,:[]`, r) })
	for _, part := range append(parts, strings.Trim(value, `"'`)) {
		if len(part) >= shortestSought && !strings.Contains(Mask, part) {
			s.Add(part)
		}
	}
}

// CommandOutput masks the secrets in what a shell command printed: those in the command, those in the
// environment that it ran in, and those that the output itself gives away.
func CommandOutput(command, output string) string {
	var s Set
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if _, err := os.Stat(value); err != nil && Holds(name, value) { // PWD and SSH_AUTH_SOCK are paths
			s.addFound(value)
		}
	}
	s.MaskText(command)
	s.MaskText(os.Expand(command, func(name string) string { return cmp.Or(os.Getenv(name), "$"+name) }))
	return s.MaskText(s.Redact(output))
}
