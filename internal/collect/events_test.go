package collect

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var runStart = time.Date(2026, 3, 1, 14, 0, 0, 0, time.UTC)

func TestEvents(t *testing.T) {
	for text, want := range map[string]string{
		"2026-03-01T15:00:05+01:00 snapshot of pool 2":                       "[{snapshot of pool 2 5000000 5000000}]",
		"start,end,name\n1772373601,1772373602.5,\"say \"\"hi\"\"\"\n,,\n":   `[{say "hi" 1000000 2500000}]`,
		"# note\n+1m\t+1m30s\tcompaction\n+1h later":                         "[{compaction 60000000 90000000}]",
		"2026-03-01 14:00:01,5 UTC;;scrub":                                   "[{scrub 1500000 1500000}]",
		"2026-03-01T10:00Z old\n2026-03-01T10:00Z 2026-03-01T18:00Z rebuild": "[{rebuild -14400000000 14400000000}]",
		"+1s fine\n2026-03-01T14:00:05 local":                                "2: 2026-03-01T14:00:05 is no time with a zone",
		"1772373601000 milliseconds":                                         "1: 1772373601000 is too large",
		"+5s +1s backwards":                                                  "1: the event ends before it starts",
		"+5s,01/03/2026 14:00,odd end":                                       "1: write START [END] NAME",
		"+5s":                                                                "1: write START [END] NAME",
	} {
		events, err := parseEvents(text, runStart, 100e6)
		got := fmt.Sprint(events)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestEventsWrittenDuringTheRunAreKeptBesideABadLine(t *testing.T) {
	dir := t.TempDir()
	o := Options{Events: dir + "/events"}
	if err := o.Check(); err != nil {
		t.Fatal(err)
	}
	r := newRig(t, o)
	plant(t, dir, map[string]string{"events": "\ufeff+0s +1h snapshot password=SECRET\nnonsense"})
	if events := r.finish().Events; len(events) != 1 || events[0].Name != "snapshot password=[redacted]" || r.codes != "telemetry-events " {
		t.Errorf("events %v, findings %s", events, r.codes)
	}
}

func TestAnEventThatDoesNotDecodeIsKeptWithAFinding(t *testing.T) {
	dir := t.TempDir()
	plant(t, dir, map[string]string{"events": "start,end,name\r\n+0s,+1h,caf\xe9\r\n"})
	o := Options{Events: dir + "/events"}
	if err := o.Check(); err != nil {
		t.Fatal(err)
	}
	r := newRig(t, o)
	if events := r.finish().Events; len(events) != 1 || events[0].Name != "caf\ufffd" || r.codes != "telemetry-events " {
		t.Errorf("events %v, findings %s", events, r.codes)
	}
}

func FuzzEvents(f *testing.F) {
	f.Add("2026-03-01T14:00:05Z,1772373609.5,\"a\"\n+1s b")
	f.Fuzz(func(t *testing.T, text string) {
		events, _ := parseEvents(text, runStart, 100e6)
		for _, e := range events {
			if e.Name == "" || e.ToUS < e.FromUS {
				t.Fatalf("%+v", e)
			}
		}
	})
}
