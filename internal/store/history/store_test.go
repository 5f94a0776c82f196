package history

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func writeRun(t *testing.T, dir, id string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Join(dir, "signatures"), 0o777))
	must(t, os.WriteFile(filepath.Join(dir, runFile), []byte(`{"schema":"assay.run/v1","id":"`+id+`"}`), 0o644))
}

func add(t *testing.T, s *Store, outcome Outcome, at time.Time) Check {
	t.Helper()
	c, err := s.Begin(Subject{URL: "a"}, at)
	must(t, err)
	c.Outcome = outcome
	if outcome == OK {
		writeRun(t, s.Path(c.Name), c.Name)
		c.LastSuccess = at
	}
	must(t, s.End(c))
	return c
}

func wantKept(t *testing.T, dir string, want ...int) {
	t.Helper()
	h, err := ReadLog(dir)
	must(t, err)
	var got []int
	for _, c := range h.Checks {
		got = append(got, c.Number)
	}
	if !slices.Equal(got, want) {
		t.Errorf("kept %v, want %v", got, want)
	}
}

func there(path string) bool { _, err := os.Lstat(path); return err == nil }

func TestAnOutageKeepsTheRunsFromBeforeIt(t *testing.T) {
	dir := t.TempDir()
	s := opened(t, dir)
	for i, outcome := range []Outcome{OK, OK, OK, Failed, Failed, Failed} {
		add(t, s, outcome, noon.Add(-time.Duration(i)*time.Hour)) // the clock runs backwards
		must(t, s.Prune(2, unsaved))
	}
	wantKept(t, dir, 2, 3, 5, 6)
	if runs, _ := filepath.Glob(filepath.Join(dir, "*Z")); len(runs) != 2 {
		t.Errorf("the runs are %v", runs)
	}
	must(t, s.Close())
	s = opened(t, dir)
	if c := add(t, s, Failed, noon); c.Number != 7 || !c.LastSuccess.Equal(noon.Add(-2*time.Hour)) {
		t.Errorf("after a restart: %+v", c)
	}
	if at := s.LastSuccess(Subject{URL: "b"}); !at.IsZero() {
		t.Errorf("another target has a success at %v", at)
	}
}

func TestPruningDeletesOnlyTheWatchsOwnRuns(t *testing.T) {
	dir := t.TempDir()
	s := opened(t, dir)
	own, replaced, damaged, moved := add(t, s, OK, noon), add(t, s, OK, noon), add(t, s, OK, noon), add(t, s, OK, noon)
	killed, err := s.Begin(Subject{}, noon)
	must(t, err)
	writeRun(t, s.Path(killed.Name), "killed")
	must(t, s.Close())

	lookalike, misled := "000006-20260301T120000Z", "000007-20260301T120000Z.json"
	writeRun(t, s.Path(replaced.Name), "the user's")
	writeRun(t, s.Path(lookalike), "the user's")
	must(t, os.WriteFile(s.Path(damaged.Name)+noteSuffix, []byte("{"), 0o644))
	must(t, os.Rename(s.Path(moved.Name), s.Path("saved")))
	_ = os.Symlink(s.Path("saved"), s.Path(moved.Name)) // Windows may not allow it
	must(t, os.WriteFile(s.Path(misled), []byte(`{"schema":"assay.check/v1","name":"saved","number":7,"run":"`+moved.Name+`"}`), 0o644))

	s = opened(t, dir)
	add(t, s, OK, noon)
	must(t, s.Prune(1, unsaved))
	wantKept(t, dir, 8)
	for name, want := range map[string]bool{own.Name: false, killed.Name: false, replaced.Name: true, damaged.Name: true, lookalike: true, "saved": true} {
		if got := there(filepath.Join(dir, name, "signatures")); got != want {
			t.Errorf("%s is there: %v, want %v", name, got, want)
		}
	}
	if len(s.Unread) != 2 {
		t.Errorf("unread: %q", s.Unread)
	}
}

func TestAFolderTakesOneWatchAtATime(t *testing.T) {
	dir := t.TempDir()
	first := opened(t, dir)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "another watch is using "+dir) {
		t.Fatalf("the second watch got %v", err)
	}
	must(t, first.Close())
	opened(t, dir)
}

func TestTheTypicalCheckIsTheMiddleOfItsPeers(t *testing.T) {
	var earlier []Check
	for i, ms := range []float64{30, 10, 900, 1, 2, 3} {
		c := Check{Number: i, Outcome: OK, Phases: make([]Phase, 1)}
		c.Phases[0].TTFT.P50 = &ms
		earlier = append(earlier, c)
	}
	earlier[3].Outcome, earlier[4].Model, earlier[5].Digest = Invalid, "other", "other"
	if got := Typical(new(Check).Peers(earlier)); got == nil || got.Number != 0 {
		t.Errorf("got %+v", got)
	}
}

func unsaved(Check) (bool, error) { return false, nil }
