package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"testing"

	"github.com/assay/assay/internal/app/selftest"
)

func TestSelftestStatus(t *testing.T) {
	for want, r := range map[string]selftest.Result{
		"<nil>":                {Steps: []selftest.Step{{Requests: 4}}, ErrorMS: new(0.1)},
		"exit status 3":        {Steps: []selftest.Step{{Requests: 4, Failed: 3}}},
		"no request succeeded": {Steps: []selftest.Step{{Requests: 4, Failed: 4}}},
	} {
		if got := fmt.Sprint(selftestStatus(&r)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// Whether a step holds is what the self-test finds out about this machine. Its status must say what it found.
func TestTheSelftestJoinsEveryRequestWithItsServersRecord(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "assay", "selftest", "--max-streams=2", "--max-rate=5", "--format=json")
	printed, _ := cmd.Output()
	var r selftest.Result
	if err := json.Unmarshal(printed, &r); err != nil || len(r.Steps) != 2 {
		t.Fatalf("%v, with %v, in:\n%s", err, cmd.ProcessState, printed)
	}
	status := exitNoVerdict
	for i, requests := range []int{4, 10} {
		if s := r.Steps[i]; s.Requests != requests || s.Failed != 0 || s.ErrorP50MS == nil {
			t.Errorf("step %d is %+v, want %d requests that were joined", i, s, requests)
		}
		if r.Steps[i].Limit == "" {
			status = exitDone
		}
	}
	if cmd.ProcessState.ExitCode() != status {
		t.Errorf("%v, want %d, for:\n%s", cmd.ProcessState, status, printed)
	}
}
