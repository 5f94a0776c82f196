package endpoint

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestWhereTheKeyGoes(t *testing.T) {
	const azure, token = "h/openai/deployments/d/chat/completions?api-version=1", "eyJa.eyJb.c"
	t.Setenv("KEY", "k")
	t.Setenv("TOKEN", token)
	for want, s := range map[string]Settings{
		"map[Api-Key:[k]]":                          {URL: azure, KeyEnv: "KEY"},
		"map[Authorization:[Bearer " + token + "]]": {URL: azure, KeyEnv: "TOKEN"},
		"map[Authorization:[Bearer k]]":             {URL: azure, KeyEnv: "KEY", KeyHeader: "authorization"},
		"map[X-Api-Key:[k]]":                        {URL: "h", KeyEnv: "KEY", KeyHeader: "x-api-key"},
		"map[Api-Key:[own]]":                        {URL: "h", KeyEnv: "KEY", KeyOptional: true, Headers: []string{"api-key: own"}},
		"map[Api-Key:[b] Authorization:[Bearer k]]": {URL: "h", KeyEnv: "KEY", Headers: []string{"api-key: b"}},
	} {
		if got := fmt.Sprint(open(t, s).headers()); got != want {
			t.Errorf("the headers are %s, want %s", got, want)
		}
	}
	for _, s := range []Settings{
		{KeyFile: "f", KeyCommand: "c"}, {KeyFile: "f", KeyEnv: "KEY"}, {KeyCommand: "c", Headers: []string{"Authorization: x"}},
		{KeyRefresh: 1}, {KeyHeader: "x: y"}, {SessionHeader: "x-api-key", API: "messages"}, {SessionHeader: "K", KeyHeader: "k"},
	} {
		s.URL = "h"
		if _, err := New(s); err == nil {
			t.Errorf("%+v was taken", s)
		}
	}
}

func TestAKeyFromACommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for sh")
	}
	for command, want := range map[string]string{
		"echo SECRET-1; echo a notice >&2":                 "Bearer [redacted]",
		"echo SECRET-1; echo 'lost SECRET-1' >&2; exit 3":  "exit status 3: lost [redacted]",
		"echo SECRET-1; echo SECRET-2":                     "on one line",
		"true SECRET-1":                                    "it is empty",
		"head -c 100000 /dev/zero | tr '\\0' a # SECRET-1": "more than 64 KiB",
	} {
		e := open(t, Settings{URL: "h", KeyCommand: command})
		stop, err := e.RenewKey(t.Context())
		got := fmt.Sprint(err)
		if err == nil {
			got = e.Secrets.Redact(e.headers().Get("Authorization"))
			err = stop()
			if err != nil {
				t.Error(err)
			}
		}
		if !strings.HasSuffix(got, want) || strings.Contains(got, "SECRET") {
			t.Errorf("%s gives %q, want %q", command, got, want)
		}
	}
}
