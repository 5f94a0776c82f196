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

func TestTheFlagsOfRunStandUnderHeadings(t *testing.T) {
	var out strings.Builder
	assay(t.Context(), []string{"run", "--help"}, &out, &out)
	_, flags, _ := strings.Cut(out.String(), "\nFlags:\n")
	ungrouped, rest, _ := strings.Cut(flags, "\n\n")
	names := regexp.MustCompile(`(?m)^(?:      |  -\w, )--[\w-]+`)
	if got := strings.Fields(strings.Join(names.FindAllString(ungrouped, -1), " ")); strings.Join(got, " ") != "--out --label --format --full --resume -h, --help" {
		t.Errorf("these have no heading: %v", got)
	}
	if n := len(names.FindAllString(rest, -1)); n < 70 || !strings.HasPrefix(rest, "Server:\n      --url") {
		t.Errorf("%d flags stand under headings:\n%s", n, rest)
	}
}
