package secret

import (
	"strings"
	"testing"
)

func TestALabelIsJudgedWithItsName(t *testing.T) {
	for want, pairs := range map[bool]string{
		true: "api_keys=abc apiKeyValue=abc APIKey=abc x-api-key=abc apikey=abc passphrase=nightly password=123456 hf_token=abc token=abc -hft=abc " +
			"clientSecret=abc accessTokens=abc session=9f8e7d6c5b4a3f2e sig=Zq8xY7wV key=a1b2c3d4 prompt_cache_key=Zq8xY7wV first_token_secret=abc",
		false: "session=nightly session=2026-01-31 session_id=run-42 auth=oauth key=value signature=v2 monkey=see cache_key=v2 --first-token=20ms " +
			"--prefill-per-token=50us eos_token=<|end|> max_tokens=4096 token-budget=4096 tokenizer=/m/t.json author=Zq8xY7wV use_auth_token=true pass=2",
	} {
		for pair := range strings.FieldsSeq(pairs) {
			if name, value, _ := strings.Cut(pair, "="); (MaskLabel(name, value) == Mask) != want {
				t.Errorf("%s: a secret is %v", pair, !want)
			}
		}
	}
}

func TestMaskText(t *testing.T) {
	for text, want := range map[string]string{
		"Authorization: Basic SECRET":                   "Authorization: #",
		"-H 'Proxy-Authorization: NTLM SECRET' x":       "-H 'Proxy-Authorization: #' x",
		`Authorization: "Basic SECRET"`:                 "Authorization: #",
		"auth=Token SECRET n=1":                         "auth=# n=1",
		"backup --password SECRET --level 3":            "backup --password # --level 3",
		"error: args={'api_key': ['a1', 'b2'], 'n': 1}": "error: args={'api_key': #, 'n': 1}",
		"['serve', '--hf-token', 'abc', '--port', '1']": "['serve', '--hf-token', #, '--port', '1']",
		"redis://:p4ss@cache/0?code=Zq8xY7wV&db=2":      "redis://#@cache/0?code=#&db=2",
		"token=Zq8xY7wVu6 and Zq8xY7wVu6 again":         "token=# and # again",
		"(ghp_Zq8xY7wVu6) eyJhbGciOi.eyJzdWIiOi.c2ln":   "(#) #",
		"snapshot of pool 2, session=nightly":           "snapshot of pool 2, session=nightly",
		"hf_overrides xai-grok-4 --first-token 20ms":    "hf_overrides xai-grok-4 --first-token 20ms",
	} {
		if got := MaskText(text); got != strings.ReplaceAll(want, "#", Mask) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestNoSecretSurvivesInABody(t *testing.T) {
	const key = "Zq8xY7wVu6"
	for _, body := range []string{
		`{"a":[{"b":{"apiKeyValue":"#"}}]}`, `{"api_base":"https://bob:#@gw/v1"}`, `{"url":"https://gw/v1?code=#"}`, `{"note":"Bearer #"}`,
		`{"extra_headers":{"X-Tenant":"#"}}`, `{"env":[{"name":"HF_TOKEN","value":"#"}]}`, `{"h":[["x-api-key","#"]]}`, `{"args":["a","--token","#"]}`,
		`{"config":"{\"password\":\"#\"}"}`, `{"a":"#","secret":"#"}`, `{"dsn":"host=db password=#"}`, `{"pool":["sk-#"]}`,
	} {
		var s Set
		if got := string(s.MaskJSON([]byte(strings.ReplaceAll(body, "#", key)))); strings.Contains(got, key) {
			t.Errorf("%s gives %s", body, got)
		}
		if echo := strings.ReplaceAll(body, "#", key); strings.Contains(s.Redact(echo), key) {
			t.Errorf("an echo of %s is not masked", body)
		}
	}
}

func TestABodyWithoutSecretsIsStoredAsItIs(t *testing.T) {
	const body = `{"guided_json":"{\"b\": 1, \"a\": 2}","schema":{"properties":{"name":{"type":"string"},"password":{"type":"string"}}},` +
		`"session":"nightly","stop_token_ids":[128009],"thinking_token_budget":4096}`
	if got := string(new(Set).MaskJSON([]byte(body))); got != body {
		t.Errorf("got %s", got)
	}
}

func TestACommandsOutputLosesItsSecrets(t *testing.T) {
	t.Setenv("HF_TOKEN", "from-the-environment")
	t.Setenv("K", "under-a-plain-name")
	got := CommandOutput(`DB_PASSWORD="in the command" serve --api-key $K --port 80`,
		"no from-the-environment, under-a-plain-name or in the command\nunknown: --hf-token read-from-a-file on port 80")
	if want := "no #, # or #\nunknown: --hf-token # on port 80"; got != strings.ReplaceAll(want, "#", Mask) {
		t.Errorf("got %q", got)
	}
}

func FuzzMaskText(f *testing.F) {
	f.Add(`a=1 {"b":"c"} http://d/?e=f --g h`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := MaskText(text + "\n--api-key THE-REAL-KEY"); strings.Contains(got, "THE-REAL-KEY") && !strings.Contains(text, "REAL") {
			t.Fatal(got)
		}
	})
}
