package main

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEveryHelpHasExamplesAndFitsTheScreen(t *testing.T) {
	help := func(args ...string) string {
		var out strings.Builder
		if status := assay(t.Context(), append(args, "--help"), &out, &out); status != exitDone {
			t.Fatalf("%v: exit status %d", args, status)
		}
		for line := range strings.Lines(out.String()) {
			// A command line may be long, since it is there to be copied.
			if utf8.RuneCountInString(line) > 81 && !strings.HasPrefix(line, "  assay ") {
				t.Errorf("%v: a line is too long: %s", args, line)
			}
		}
		return out.String()
	}
	_, listed, _ := strings.Cut(help(), "Available Commands:")
	commands := regexp.MustCompile(`(?m)^  ([a-z]+) `).FindAllStringSubmatch(listed, -1)
	if len(commands) < 10 {
		t.Fatalf("only %d commands are listed", len(commands))
	}
	for _, match := range commands {
		if name := match[1]; name != "help" && name != "completion" && !strings.Contains(help(name), "Examples:") {
			t.Errorf("%s has no examples", name)
		}
	}
}
