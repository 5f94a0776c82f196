package report

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/assay/assay/internal/evidence/telemetry"
)

// A card gives a GPU's power at each second, or 0 for no reading.
type card struct {
	source string
	use    float64
	watts  func(second int) float64
}

func drawing(watts float64) func(int) float64 { return func(int) float64 { return watts } }

func writeCards(t *testing.T, dir string, cards []card) {
	t.Helper()
	lines := []telemetry.Line{
		{Schema: telemetry.Schema},
		{Source: &telemetry.Source{Name: "dcgm", Kind: "dcgm-exporter", Host: telemetry.Server}},
		{Source: &telemetry.Source{Name: "smi", Kind: "nvidia-smi", Host: telemetry.Server}},
		{Source: &telemetry.Source{Name: "other", Kind: "dcgm-exporter", Host: telemetry.Client}},
	}
	for i, c := range cards {
		for k, signal := range []telemetry.Signal{telemetry.GPUPower, telemetry.GPUUse} {
			lines = append(lines, telemetry.Line{Series: &telemetry.Declaration{ID: 2*i + k, Signal: signal, Source: c.source, Device: strconv.Itoa(i)}})
		}
		for s := -1; s <= 22; s++ {
			values := [][]float64{{float64(2 * i), c.watts(s)}, {float64(2*i + 1), c.use}}
			lines = append(lines, telemetry.Line{Sample: &telemetry.Sample{FromUS: int64(s-1) * second, ToUS: int64(s) * second, Values: values}})
		}
	}
	var text []byte
	for _, l := range lines {
		line, err := json.Marshal(l)
		must(t, err)
		text = append(append(text, line...), '\n')
	}
	must(t, os.WriteFile(filepath.Join(dir, telemetry.File), text, 0o666))
}

// Each run has 20 s of 4 output and 1,000 input tokens a second.
func TestEconomics(t *testing.T) {
	ramp := func(s int) float64 { return 100 + 10*float64(s) } // 200 W on average
	gap := func(from, to int) func(int) float64 {
		return func(s int) float64 { return 300 * float64(1-one(from <= s && s < to)) }
	}
	busy, idle := card{"dcgm", 0.9, ramp}, card{"dcgm", 0, drawing(50)}
	for name, c := range map[string]struct {
		stated      float64
		cards       []card
		gpus, watts float64
		finding     string
	}{
		"no telemetry":               {2, nil, 2, 0, ""},
		"nothing known":              {0, nil, 0, 0, "gpus-unknown"},
		"a known curve":              {2, []card{busy, {"dcgm", 1, drawing(300)}}, 2, 500, ""},
		"an idle neighbour":          {0, []card{busy, idle}, 1, 200, "gpus-counted"},
		"an idle GPU of its own":     {2, []card{busy, idle}, 2, 250, ""},
		"one GPU from two sources":   {0, []card{busy, {"smi", 0.9, ramp}}, 1, 200, "gpus-counted"},
		"another host's GPU":         {1, []card{{"other", 1, ramp}}, 1, 0, ""},
		"fewer sampled than stated":  {4, []card{busy}, 4, 0, "power-unsafe"},
		"a short gap":                {1, []card{{"smi", 1, gap(5, 6)}}, 1, 300, ""},
		"a long gap":                 {1, []card{{"smi", 1, gap(5, 9)}}, 1, 0, "power-unsafe"},
		"one GPU that gave no power": {2, []card{busy, {"dcgm", 1, drawing(0)}}, 2, 0, "power-unsafe"},
	} {
		t.Run(name, func(t *testing.T) {
			run, plan, records, s := testRun(), closedLoop("p", 1), steady(20, nil), spans{}
			run.GPUs, run.GPUHourPrice = c.stated, 1.8
			for _, r := range records {
				s.add(r)
			}
			tally := newRunTally(methods.All[2], run, []PhaseLog{plan}, s.windows)
			tally.dir = t.TempDir()
			writeCards(t, tally.dir, c.cards)
			for _, r := range records {
				must(t, tally.add(r))
			}
			rep, err := tally.result(options{fingerprints: true})
			must(t, err)
			for _, code := range []string{"gpus-unknown", "gpus-counted", "power-unsafe"} {
				if slices.ContainsFunc(rep.Findings, func(f Finding) bool { return f.Code == code }) != (code == c.finding) {
					t.Errorf("wanted only the finding %q, got %v", c.finding, rep.Findings)
				}
			}
			e := rep.Phases[0].Economics
			if e == nil || c.gpus == 0 {
				if e != nil || c.gpus != 0 {
					t.Fatalf("got %+v for %v GPUs", e, c.gpus)
				}
				return
			}
			for name, pair := range map[string]struct {
				got  *float64
				want float64
			}{
				"output": {e.OutputTokensPerGPU, 4 / c.gpus}, "total": {e.TotalTokensPerGPU, 1004 / c.gpus},
				"cost": {e.CostPerMillionOutput, 125 * c.gpus}, "total cost": {e.CostPerMillionTotal, 500 * c.gpus / 1004},
				"watts": {e.Watts, c.watts}, "joules": {e.JoulesPerOutput, c.watts / 4}, "total joules": {e.JoulesPerTotal, c.watts / 1004},
			} {
				if (pair.got == nil) != (pair.want == 0) || pair.got != nil && math.Abs(*pair.got/pair.want-1) > 1e-9 {
					t.Errorf("%s is %v, not %v", name, jsonText(t, pair.got), pair.want)
				}
			}
		})
	}
}

func jsonText(t *testing.T, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	must(t, err)
	return string(text)
}

func TestJoulesAreRecomputedFromTheSamples(t *testing.T) {
	w, dir := start(t, testRun(), []PhaseLog{closedLoop("p", 1)}, steady(10, nil))
	writeCards(t, dir, []card{{"dcgm", 1, drawing(300)}})
	_, err := w.Finish("")
	must(t, err)
	_, err = Check(dir)
	must(t, err)
	writeCards(t, dir, []card{{"dcgm", 1, drawing(301)}})
	if _, err := Check(dir); !errors.Is(err, ErrMismatch) {
		t.Errorf("other samples gave %v", err)
	}
}
