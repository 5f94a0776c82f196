package gate

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/report"
)

func reread(t *testing.T, v *Verdict) (*Verdict, error) {
	t.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return Decode("verdict.json", text)
}

func TestAnEditedVerdictContradictsItself(t *testing.T) {
	runs := []analysis.Run{logged(1, nil), logged(2, slower(1.5, 1))}
	passAll := func(v *Verdict) {
		v.Verdict, v.Reasons = Pass, nil
		for i := range v.Rules {
			v.Rules[i].Verdict, v.Rules[i].Code = Pass, "within"
		}
	}
	for name, edit := range map[string]func(*Verdict){
		"the outcome":          func(v *Verdict) { v.Verdict = Pass },
		"and the reasons":      func(v *Verdict) { v.Verdict, v.Reasons = Pass, nil },
		"and each rule":        passAll,
		"and the first method": func(v *Verdict) { v.Verdict, v.Reasons, v.Method = Pass, nil, "" },
		"with no rules at all": func(v *Verdict) { v.Verdict, v.Reasons, v.Rules = Pass, nil, nil },
		"which rules count": func(v *Verdict) {
			v.Verdict, v.Reasons = Pass, nil
			for i, r := range v.Rules {
				v.Rules[i].Advisory = r.Verdict != Pass
			}
		},
		"a figure":              func(v *Verdict) { *v.Rules[0].Candidate /= 2 },
		"the policy":            func(v *Verdict) { v.Policy.Text = "tolerance: 90%" },
		"what it has ruled out": func(v *Verdict) { v.RuledOut = "Typical latency is within 1%." },
	} {
		v, err := reread(t, judged(t, "tolerance: 10%", Options{}, runs...))
		if err != nil || v.Verdict != Fail {
			t.Fatal(v, err)
		}
		edit(v)
		if _, err := reread(t, v); !errors.Is(err, report.ErrMismatch) {
			t.Errorf("with an edit of %s, it gives %v", name, err)
		}
	}
}

func TestAVerdictHoldsAPolicyInUTF16(t *testing.T) {
	text := []byte{0xff, 0xfe}
	for _, c := range []byte("tolerance: 60%") {
		text = append(text, c, 0)
	}
	v, err := reread(t, judged(t, string(text), Options{}, logged(1, nil), logged(2, slower(1.3, 1))))
	if err != nil || v.Verdict != Pass || !CanRecompute(v) {
		t.Errorf("got %+v, %v", v, err)
	}
}
