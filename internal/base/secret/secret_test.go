package secret

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"strings"
	"testing"
)

func wantRedacted(t *testing.T, s *Set, text, want string) {
	t.Helper()
	if got := s.Redact(text); got != strings.ReplaceAll(want, "#", Mask) {
		t.Errorf("%q became %q, want %q", text, got, want)
	}
}

func TestEverySpellingOfAKeyIsMasked(t *testing.T) {
	const key = `sk-a/b+c d&"e`
	var s Set
	s.Add(" " + key + "\n")
	quoted, _ := json.Marshal(key)
	for _, echo := range []string{
		key, url.QueryEscape(key), url.PathEscape(key), strings.Trim(string(quoted), `"`), html.EscapeString(key),
		strings.ReplaceAll(key, "/", `\/`), base64.StdEncoding.EncodeToString([]byte(key)),
	} {
		wantRedacted(t, &s, "bad key"+echo+"!", "bad key#!")
	}
}

func TestAKeyThatContainsAnotherIsMaskedWhole(t *testing.T) {
	var s Set
	s.Add("abc-123")
	s.Add("abc-123-and-more")
	wantRedacted(t, &s, "abc-123-and-more abc-123", "# #")
}

func TestAShortWordIsMaskedOnlyWhereItStandsAlone(t *testing.T) {
	var s Set
	s.Add("test")
	s.Add("x")
	wantRedacted(t, &s, "llama3:latest x", "llama3:latest x")
	wantRedacted(t, &s, `test test "test" Bearer%20test key:\ntest \u003ctest`, `# # "#" Bearer%20# key:\n# \u003c#`)
}

func TestHeaders(t *testing.T) {
	for _, c := range []struct{ name, value, text, want string }{
		{"Authorization", "Token abc123", "abc123", "#"},
		{"X-Api-Key", "k3y5", "got k3y5", "got #"},
		{"Cookie", "theme=dark; sid=0123456789", "dark 0123456789", "dark #"},
		{"X-Tenant", "0123456789", "0123456789", "#"},
		{"X-Team", "search", "search", "search"},
		{"X-Gateway-Model-Name", "meta/llama-3", "meta/llama-3", "meta/llama-3"},
		{"X-Model-Key", "0123456789", "0123456789", "#"},
	} {
		var s Set
		s.AddHeader(c.name, c.value)
		wantRedacted(t, &s, c.text, c.want)
	}
}

func TestAQueryIsMaskedAsItIsSpelt(t *testing.T) {
	var s Set
	const query = "key=a%2fb%2Dc&sig=p;q%zz&0123456789&api-version=2024-10-21&n=1"
	s.AddQuery(query)
	wantRedacted(t, &s, query+" a/b-c", "key=#&sig=#&#&api-version=2024-10-21&n=1 #")
}

func TestCredentialsOfAURL(t *testing.T) {
	var s Set
	s.AddUser(nil)
	s.AddUser(url.UserPassword("alice", "p@ss-1"))
	s.AddUser(url.User("token-2"))
	wantRedacted(t, &s, "alice p@ss-1 token-2 Basic "+base64.StdEncoding.EncodeToString([]byte("alice:p@ss-1")), "alice # # Basic #")
}

func TestMaskJSON(t *testing.T) {
	var s Set
	s.Add("known-1")
	got := s.MaskJSON([]byte(`{"auth":{"all":["inner-1"]},"min_tokens":9007199254740993,"note":"is known-1","stop":null,"user":"bob"}`))
	want := `{"auth":{"all":["#"]},"min_tokens":9007199254740993,"note":"is #","stop":null,"user":"bob"}`
	if string(got) != strings.ReplaceAll(want, "#", Mask) {
		t.Errorf("got %s", got)
	}
	wantRedacted(t, &s, "inner-1", "#")
}

func TestScrub(t *testing.T) {
	for text, want := range map[string]string{
		"sk-abcdef123: no such file":        "#: no such file",
		`invalid argument "hf_AbCdEf123"`:   `invalid argument "#"`,
		"bob:hunter2@host:80":               "bob:#@host:80",
		"task-description runs/sk-baseline": "task-description runs/sk-baseline",
		"http://host:80/@cf/llama":          "http://host:80/@cf/llama",
	} {
		if got := Scrub(text); got != strings.ReplaceAll(want, "#", Mask) {
			t.Errorf("%q became %q", text, got)
		}
	}
}
