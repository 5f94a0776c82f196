package runview

import (
	"fmt"
	"math"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

func forecast(p *scenarios.Plan) *gate.Forecast {
	var sizes []gate.Size
	for _, phase := range p.Phases {
		if phase.Search != nil || phase.Agreement || phase.Cache == record.EngineCold {
			continue
		}
		if phase.Estimate.Requests == nil {
			return nil
		}
		sizes = append(sizes, gate.Size{Requests: int(*phase.Estimate.Requests), Rounds: phase.Load.Rounds})
	}
	return gate.ForecastOf(sizes)
}

func forecastSection(f *gate.Forecast) doc.Blocks {
	if f == nil {
		return nil
	}
	var p doc.Pairs
	p.Add("Two runs", powerWords(f.Runs))
	p.Add("A duel", fmt.Sprintf("in up to %s, %s", words.Plural(f.Duel.Rounds, "round"), powerWords(f.Duel)))
	return doc.Blocks{doc.Section("What a gate could detect", p,
		doc.Note(fmt.Sprintf("Roughly, by the default policy, if requests vary by %s, and rounds and separate runs by %s.", words.Percent(f.RequestNoise), words.Percent(f.RoundNoise))))}
}

func powerWords(p gate.Power) string {
	if p.FailsSlowdown == nil {
		return "no verdict on speed: that needs at least two rounds"
	}
	fails := fmt.Sprintf("a typical slowdown of %s%% fails", words.Count(int(math.Ceil(100**p.FailsSlowdown))))
	if p.RulesOutSlowShare == nil {
		return fmt.Sprintf("%s; no pass is possible with %s", fails, words.Plural(p.Requests, "request"))
	}
	pass := "a pass needs a steadier server, and"
	if p.PassLikely {
		pass = "a pass is likely with no change, and"
	}
	return fmt.Sprintf("%s; %s shows that slow requests grew by at most %.0f in 100", fails, pass, math.Ceil(100**p.RulesOutSlowShare-1e-9))
}
