package main

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/pflag"
)

func TestAFlagGivenTwiceIsUsedTwiceOrRefused(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"run --model a --model=b":                         "--model is given twice",
		"plan --concurrency 1 --concurrency 2":            "for a sweep write them with commas",
		"plan --together --together=false":                "--together is given twice",
		"plan --set seed=1 --set seed=2":                  "--set seed is given twice",
		"plan --label a=1 --label a=2":                    "--label a is given twice",
		"plan --extra-body {} --extra-body {\"k\":1}":     "--extra-body is given twice",
		"gate a --policy x --policy y":                    "--policy is given twice",
		"sign a --key x --key y":                          "--key is given twice",
		"show a --format csv --format json":               "--format is given twice",
		"sim --port 1 --port 2":                           "--port is given twice",
		"plan --set seed=1 --set requests=70":             "",
		"plan --label a=1 --label b=2":                    "",
		"plan --header A:1 --header B:2":                  "",
		"plan --requests 60 --requests 70":                "warning: --requests is given twice",
		"plan --requests 70 --requests 70":                "",
		"plan --model --requests --requests 70 --seed 70": "",
	} {
		var stderr bytes.Buffer
		status := assay(t.Context(), strings.Fields(line), io.Discard, &stderr)
		if (status == exitDone) != (want == "" || strings.HasPrefix(want, "warning")) || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: status %d and %q, want %q", line, status, &stderr, want)
		}
	}
}

func TestEveryFlagThatHelpCallsRepeatableIs(t *testing.T) {
	t.Parallel()
	for _, cmd := range rootCommand(nil).Commands() {
		if cmd.PersistentPreRunE != nil || cmd.PersistentPreRun != nil {
			t.Errorf("%s replaces the check for repeated flags", cmd.Name())
		}
		cmd.SetErr(io.Discard)
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			err := refuseRepeats(cmd, []string{"--" + f.Name + "=a=1", "--" + f.Name + "=b=2"})
			if err != nil && strings.Contains(f.Usage, "repeatable") {
				t.Errorf("%s: %v", cmd.Name(), err)
			}
		})
	}
}

func TestCommandsThatStartTogetherGetFoldersOfTheirOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	var taken sync.Map
	var all sync.WaitGroup
	for i := range 32 {
		all.Go(func() {
			name, err := claimFolder("run")
			if err != nil || !regexp.MustCompile(`-\d{6}-run(-\d+)?$`).MatchString(name) {
				t.Errorf("%q, %v", name, err)
			} else if i%2 == 0 {
				releaseFolder(name)
			} else if _, twice := taken.LoadOrStore(name, true); twice {
				t.Errorf("%s was given out twice", name)
			}
		})
	}
	all.Wait()
}
