package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/report"
)

// verifiedRuns carries a command out in a process of its own, verifies the runs in these parts of its folder, and
// returns their phases, of which every request must have succeeded.
func verifiedRuns(t *testing.T, command string, parts ...string) (phases []report.Phase) {
	t.Helper()
	dir, home := filepath.Join(t.TempDir(), "out"), t.TempDir()
	do := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), "assay", args...)
		cmd.Env = append(os.Environ(), "ASSAY_HOME="+home)
		said, err := cmd.CombinedOutput()
		t.Logf("%s", said)
		if err != nil {
			t.Fatal(args[0], err)
		}
	}
	do(append(strings.Fields(command), "--out", dir)...)
	for _, part := range parts {
		do("verify", filepath.Join(dir, part))
		var rep report.Report
		text, err := os.ReadFile(filepath.Join(dir, part, "report.json"))
		if err != nil || json.Unmarshal(text, &rep) != nil {
			t.Fatal("no report:", err)
		}
		phases = append(phases, rep.Phases...)
	}
	for _, p := range phases {
		if p.Requests.OK == 0 || p.Requests.OK != p.Requests.Sent {
			t.Fatalf("%s: %+v", p.Name, p.Failures)
		}
	}
	return phases
}

// againstItself must pass. Its policy is wide, since it shows that a duel works here, and not how steady the machine is.
func againstItself(t *testing.T, url, flags string) []report.Phase {
	t.Helper()
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(policy, []byte("tolerance: 100%\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return verifiedRuns(t, "duel --baseline "+url+" --candidate "+url+" --policy "+policy+" --requests 50 "+flags, "baseline", "candidate")
}

func TestRealVLLMSeesColdAndWarmImages(t *testing.T) {
	url := enginetest.VLLMThatSees(t).URL
	const prompt = "--input-tokens 64 --images 1"
	const small = prompt + " --output-tokens 2"
	run := "run images --url " + url + " --requests 3 --concurrency 1 --pool 1 " + small
	phases := append(verifiedRuns(t, run, "."), verifiedRuns(t, run, ".")...)
	for _, api := range []string{"responses", "messages"} {
		phases = append(phases, verifiedRuns(t, "run --url "+url+" --requests 1 --api "+api+" "+prompt+" --output-tokens 16", ".")...)
	}
	for _, p := range append(phases, againstItself(t, url, small)...) {
		if p.Media.Verdict != report.Confirmed || p.Cache.Verdict != report.Confirmed || p.Tokens.InputOff > 0 {
			t.Errorf("%s is %s (%s), with %d prompts off their length", p.Name, p.Cache.Verdict, p.Cache.Reason, p.Tokens.InputOff)
		}
	}
}

func TestRealVLLMTranscribes(t *testing.T) {
	url := enginetest.VLLMThatHears(t).URL
	const speech = "--api transcriptions --output-tokens 8 --audio "
	phases := againstItself(t, url, speech+"5s")
	for _, form := range []string{"5s --no-stream", "45s"} { // vLLM cuts the longer into two
		phases = append(phases, verifiedRuns(t, "run --url "+url+" --requests 2 "+speech+form, ".")...)
	}
	for _, p := range phases {
		// One user hears one clip at a time.
		want := p.Media.AudioSeconds / float64(p.Requests.OK) / (*p.E2E.Mean / 1000)
		if got := *p.Throughput.AudioSeconds; got < 0.8*want || got > 1.2*want {
			t.Errorf("%.1f audio seconds a second, where the latency implies %.1f", got, want)
		}
	}
}
