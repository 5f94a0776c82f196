package yamlfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func asJSON(text string) (string, error) {
	var out []byte
	err := Read("f.yaml", "a file", []byte(text), func(n Node) (err error) {
		out, err = json.Marshal(n)
		return err
	})
	return string(out), err
}

func TestValuesAsJSON(t *testing.T) {
	long := strings.Repeat("k", 2*maxKey)
	deep := strings.Repeat("[", 2*maxDepth) + strings.Repeat("]", 2*maxDepth)
	for text, want := range map[string]string{
		`{b: [1, "1", 1.50, true, ~, []], 50256: -100}`: `{"50256":-100,"b":[1,"1",1.5,true,null,[]]}`,
		"a: &x {p: 1, q: 1}\nb: {q: 2, <<: *x}":         `{"a":{"p":1,"q":1},"b":{"p":1,"q":2}}`,
		"- &x {p: 1}\n- &y {p: 2}\n- <<: [*y, *x]":      `[{"p":1},{"p":2},{"p":2}]`,
		"a: !!str 5\n? b\n: !!map {c: 1}":               `{"a":"5","b":{"c":1}}`,
		"a: |\n  \u00a0text\n":                          "{\"a\":\"\u00a0text\\n\"}",
		"a: |\n  text\n":                                `{"a":"text\n"}`,
		"{u: [http://a:80/v1, b:8:9, c: 1]}":            `{"u":["http://a:80/v1","b:8:9",{"c":1}]}`,
		"a:\n  \tb: 1":                                  `{"a":{"b":1}}`,
		long + ": " + deep:                              `{"` + long + `":` + deep + "}",
	} {
		if got, err := asJSON(text); got != want || err != nil {
			t.Errorf("%q: got %s and %v, want %s", text, got, err, want)
		}
	}
}

func TestAliasBombsAreRefused(t *testing.T) {
	bomb := func(first, item string) string {
		text := "a0: &a0 " + first + "\n"
		for i := 1; i < 30; i++ {
			text += fmt.Sprintf("a%d: &a%[1]d "+item+"\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
		}
		return text
	}
	big := strings.Repeat("x", 100_000)
	for _, c := range []struct {
		text string
		line int
	}{
		{bomb("x", "[%s]"), 6},
		{bomb("{k: x}", "{<<: [%s]}"), 6},
		{bomb("x", "!!seq [%s]"), 6},
		{bomb(big, "[%s]"), 3},
		{bomb("{"+big+": 1}", "[%s]"), 3},
	} {
		want := fmt.Sprintf("f.yaml:%d: the file has more than 50000 values", c.line)
		if _, err := asJSON(c.text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", c.text, err, want)
		}
	}
}

func TestAnErrorDoesNotQuoteAValueThatLooksLikeSyntax(t *testing.T) {
	for _, text := range []string{"token: *secret", "token: !secret x"} {
		err := Read("f.yaml", "a file", []byte(text), Keys{"token": Into(new(string), Plain)}.Read)
		if err == nil || strings.Contains(err.Error(), "secret") || !strings.Contains(err.Error(), "in quotes") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
