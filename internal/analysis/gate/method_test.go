package gate

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/assay/assay/internal/analysis/gate/gatetest"
	"github.com/assay/assay/report"
)

func failedVerdict(t *testing.T) []byte {
	t.Helper()
	text, err := json.Marshal(judged(t, "", Options{}, quiet(1), quiet(2, times(gatetest.TTFT, 2))))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestDecode(t *testing.T) {
	text := failedVerdict(t)
	for _, c := range []struct {
		old, with string
		want      error
	}{
		{`"method":"assay.gate/1",`, ``, nil},
		{`"rules":`, `"later":{"a":[1]},"rules":`, nil},
		{`assay.gate/1`, `assay.gate/99`, report.ErrLaterFormat},
		{`"assay.verdict/v1"`, `"assay.verdict/v2","rules":7`, report.ErrLaterFormat},
		{`assay.gate/1`, `assay/1`, report.ErrMismatch},
		{`assay.verdict/v1`, `assay.report/v1`, report.ErrMismatch},
		{`"verdict":"fail"`, `"verdict":"pass"`, report.ErrMismatch},
		{`"verdict":"fail"`, `"verdict":"inconclusive"`, report.ErrMismatch},
		{`"verdict":"fail"`, `"verdict":"pass","Verdict":"fail"`, report.ErrMismatch},
	} {
		edited := bytes.Replace(text, []byte(c.old), []byte(c.with), 1)
		if _, err := Decode("verdict.json", edited); bytes.Equal(edited, text) || !errors.Is(err, c.want) {
			t.Errorf("with %s for %s: got %v, want %v", c.with, c.old, err, c.want)
		}
	}
}

func TestAVerdictIsCheckedByItsOwnMethod(t *testing.T) {
	first := failedVerdict(t)
	released := methods.All
	t.Cleanup(func() { methods.All = released })
	methods.All = append(slices.Clone(released), method{
		needs: "assay/1",
		weigh: func(j *judge) error {
			j.reason(Fail, "further", "", "It fails them all.")
			return nil
		},
		check: func(v *Verdict) error {
			if v.Reasons[0].Code != "further" {
				return errors.New("it lacks the reason")
			}
			return nil
		},
	})
	further, err := json.Marshal(judged(t, "", Options{}, logged(1, nil), logged(2, nil)))
	if err != nil || !bytes.Contains(further, []byte(`"assay.gate/3"`)) {
		t.Fatalf("the latest method gives %s, %v", further, err)
	}
	for _, text := range [][]byte{first, further} {
		if _, err := Decode("verdict.json", text); err != nil {
			t.Error(err)
		}
	}
	relabelled := bytes.Replace(first, []byte("assay.gate/1"), []byte(methods.Latest()), 1)
	if _, err := Decode("verdict.json", relabelled); !errors.Is(err, report.ErrMismatch) {
		t.Errorf("under another method's name: %v", err)
	}
}
