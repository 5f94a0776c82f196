package compareview

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
)

// How many rows each of the opening tables has, on a terminal's screen and in a whole document.
const (
	briefRows = 6
	FullRows  = 12
)

// Opening answers first: which run is best, by how much and at what load, then in every phase, and then how far to trust that.
func (v View) Opening(rows int) doc.Blocks {
	h := v.headToHead()
	return doc.Blocks{doc.Lead(phrase.Join(" ", v.winner(), v.unbounded(), h.sentences())), v.banners(), v.rankBlocks(rows), h.table(rows),
		v.unlike(), slices.Concat(v.rankNotes(), v.fairness())}
}

// Brief lays a comparison out on about one screen. dir is its folder, if it has one.
func Brief(c *compare.Comparison, dir string) *doc.Document {
	v := New(c)
	var facts doc.Pairs
	for _, same := range group.By(v.Runs, describe) {
		if len(facts) < mostNames {
			facts.Add(phrase.If(len(facts) == 0, "Measured"), phrase.If(len(same) < len(v.Runs), listed(words.Each(same, func(s compare.Side) string { return s.Name }))+": ")+describe(same[0]))
		}
	}
	if tone, _, text := v.Turns(); len(v.Runs) > 1 && tone != doc.Neutral {
		facts.Add("Drift", text)
	}
	facts.Add("Requests", runview.Shortfall(runview.Total(v.Requests())))
	var alone []string
	for _, u := range v.Unmatched {
		if u.Series == nil && len(v.Runs) > 1 {
			alone = append(alone, u.Phase+" of "+u.Run)
		}
	}
	facts.Add("Unmatched", phrase.Few(alone, mostNames))
	for _, a := range v.Agreement[:min(len(v.Agreement), mostNames)] {
		if a.Between != nil {
			facts.Add("Answers", words.Percent(a.Between.Exact)+" are identical between "+a.Run+" and "+v.Runs[0].Name)
		}
		if a.Vectors != nil {
			facts.Add("Vectors", "The least cosine is "+words.Percent(a.Vectors.Least)+" between "+a.Run+" and "+v.Runs[0].Name)
		}
		if a.Rankings != nil {
			facts.Add("Rankings", words.Percent(a.Rankings.Mean)+" of pairs are in the same order between "+a.Run+" and "+v.Runs[0].Name)
		}
	}
	facts.Add("Findings", v.tellingFindings())
	if dir == "" {
		facts.Add("In full", "add --full")
	} else {
		facts.Add("In full", words.Shell("assay", "show", dir, "--full"))
		facts.Add("Charts", filepath.Join(dir, "report.html"))
	}
	return doc.New("Assay comparison", v.Opening(briefRows), facts)
}

// findingsOf has the most telling first, and not those that have a banner.
func findingsOf(s compare.Side) []string {
	codes := slices.DeleteFunc(slices.Clone(s.Findings), func(code string) bool { return code == "simulated" || code == "partial" || code == "invalid" })
	slices.SortStableFunc(codes, runview.ByWeight)
	return codes
}

func (v View) tellingFindings() string {
	var codes []string
	for _, s := range v.Runs {
		codes = append(codes, findingsOf(s)...)
	}
	codes = slices.DeleteFunc(group.Names(codes, func(code string) string { return code }), runview.IsLateness) // That has a banner.
	slices.SortStableFunc(codes, runview.ByWeight)
	said := words.Each(codes[:min(len(codes), 2)], func(code string) string {
		return runview.FindingTitle(code) + " (" + v.names(func(s compare.Side) bool { return slices.Contains(s.Findings, code) }) + ")"
	})
	return strings.Join(said, "; ") + phrase.If(len(codes) > len(said), "; "+words.Count(len(codes)-len(said))+" more")
}

// Findings says in words what each run found.
func (v View) Findings() doc.Blocks {
	return doc.Section("Findings of the runs", v.eachRun(func(s compare.Side) string { return phrase.Each("; ", findingsOf(s), runview.FindingTitle) }))
}
