// Package secret keeps keys out of files and messages.
package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// shortest is the length below which a value cannot be told from ordinary text.
const shortest = 4

// shortWord matches placeholders such as "test" and "none", which are also parts of longer words.
var shortWord = regexp.MustCompile(`^[A-Za-z]{1,7}$`)

// letters matches a run of letters, or an escape that must not be taken for the start of one.
var letters = regexp.MustCompile(`\\u[0-9A-Fa-f]{4}|\\[nrt]|%[0-9A-Fa-f]{2}|[A-Za-z]+`)

// A Set is the secrets of one endpoint. The zero value is empty. It may grow while it is in use.
type Set struct {
	mu       sync.RWMutex
	forms    []string
	words    []string // masked only where they stand alone
	replacer *strings.Replacer
}

// Add adds a value, and the spellings in which a server might echo it.
func (s *Set) Add(value string) {
	value = strings.TrimSpace(value)
	if len(value) < shortest || slices.Contains(s.forms, value) || slices.Contains(s.words, value) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if shortWord.MatchString(value) {
		s.words = append(s.words, value)
		return
	}
	quoted, _ := json.Marshal(value)
	s.forms = append(s.forms, value, url.QueryEscape(value), url.PathEscape(value), string(quoted[1:len(quoted)-1]),
		strings.ReplaceAll(value, "/", `\/`), html.EscapeString(value), base64.StdEncoding.EncodeToString([]byte(value)))
	slices.SortFunc(s.forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	s.forms = slices.Compact(s.forms)
	var pairs []string
	for _, form := range s.forms {
		pairs = append(pairs, form, Mask)
	}
	s.replacer = strings.NewReplacer(pairs...)
}

// AddHeader adds a header's value and the credentials inside it, as in "Bearer X" or "a=X; b=Y".
// Any header may hold a secret, but a short value under a plain name is more likely a common word,
// and gateways route by headers that repeat the model's name.
func (s *Set) AddHeader(name, value string) {
	const shortestUnderPlainName = 8
	if !Named(name) && (len(value) < shortestUnderPlainName || strings.Contains(strings.ToLower(name), "model")) {
		return
	}
	s.Add(value)
	if scheme, credential, ok := strings.Cut(value, " "); ok && !strings.Contains(scheme, "=") && Named(name) {
		s.Add(credential)
	}
	for part := range strings.SplitSeq(value, ";") {
		if _, inner, ok := strings.Cut(part, "="); ok && len(inner) >= shortestUnderPlainName {
			s.Add(inner)
		}
	}
}

// AddQuery adds the values of a URL's query, both as they are spelt there and decoded.
func (s *Set) AddQuery(query string) {
	for part := range strings.SplitSeq(query, "&") {
		name, value, named := strings.Cut(part, "=")
		if !named {
			name, value = "", part
		} else if name == "api-version" {
			continue
		}
		s.AddHeader(name, value)
		if decoded, err := url.QueryUnescape(value); err == nil {
			s.AddHeader(name, decoded)
		}
	}
}

// AddUser adds the credentials of a URL. A name without a password is itself the token.
func (s *Set) AddUser(user *url.Userinfo) {
	if user == nil {
		return
	}
	password, _ := user.Password()
	s.Add(cmp.Or(password, user.Username()))
	s.Add(user.Username() + ":" + password)
}

// Redact masks every secret in text.
func (s *Set) Redact(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.replacer != nil {
		text = s.replacer.Replace(text)
	}
	if !slices.ContainsFunc(s.words, func(word string) bool { return strings.Contains(text, word) }) {
		return text
	}
	return letters.ReplaceAllStringFunc(text, func(word string) string {
		if slices.Contains(s.words, word) {
			return Mask
		}
		return word
	})
}
