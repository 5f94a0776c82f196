package compareview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// meanings says what it does to the figures if a condition differs, and if it is unknown for some run.
var meanings = map[string]struct{ differs, unknown string }{
	"input_tokens":  {"A longer prompt raises TTFT.", "Its prompts may be longer or shorter, which moves TTFT."},
	"output_tokens": {"A shorter answer ends sooner, so TTFT and ITL compare better than E2E and throughput.", "Its answers may be shorter, which would flatter its E2E."},
	"cache_verdict": {"Where the state is refuted, TTFT is not that of the cache which was planned.",
		"Its cache was prepared in the same way, but nothing confirms the state, on which TTFT depends."},
	"temperature":      {"Answers, and so their lengths, may differ.", "It used its own default, so its answers may differ."},
	"throttled":        {differs: "A throttled run shows its rate limit, not what its server can do."},
	"api":              {differs: "Each route has its own template and overhead, which are in TTFT."},
	"streamed":         {differs: "A reply that is not streamed has no TTFT or ITL."},
	"protocol":         {differs: "A server may take longer over one than over another, and streams that share a connection wait for each other."},
	"clock":            {differs: "In user space a busy client reads late."},
	"proxy":            {differs: "A proxy's delay is in the latencies."},
	"refused_fields":   {differs: "A server that refused a field used its own default."},
	"timeout_us":       {differs: "A shorter limit turns the slowest requests into failures."},
	"stall_timeout_us": {differs: "A shorter limit turns the slowest requests into failures."},
	"shard":            {differs: "A shard has only a part of the throughput."},
	"plan_digest":      {differs: "The servers did not get the same requests."},
	"extra_body":       {differs: "Further fields may change what a server does."},
}

func topic(d compare.Difference) string {
	name, _, _ := strings.Cut(d.Setting, ".")
	return name
}

// topics groups the differences of a kind that bear on the figures. A run's status has a banner of its own.
func (v View) topics(kind compare.Kind) [][]compare.Difference {
	return group.By(slices.DeleteFunc(slices.Clone(v.Differences), func(d compare.Difference) bool {
		return d.Kind != kind || d.Setting == "status" || kind == compare.Unknown && meanings[topic(d)].unknown == ""
	}), topic)
}

func topicName(d compare.Difference) string {
	return cmp.Or(map[string]string{"cache_verdict": "cache state", "plan_digest": "plan", "timeout_us": "time-out", "stall_timeout_us": "stall time-out"}[topic(d)],
		runview.InWords(topic(d)))
}

// unlike is the banner for conditions that are known to differ. What is only unknown raises none.
func (v View) unlike() doc.Banner {
	names := words.Each(v.topics(compare.Conditions), func(same []compare.Difference) string { return topicName(same[0]) })
	return doc.Warn.Banner(phrase.If(len(names) > 0, "NOT LIKE FOR LIKE. The runs differ in: "+strings.Join(names, ", ")+"."))
}

// fairness says what differs and what is unknown, and what each means for the figures.
func (v View) fairness() (list doc.List) {
	for _, same := range v.topics(compare.Conditions) {
		if d := same[0]; meanings[topic(d)].differs != "" {
			list.Add("Differs", phrase.Join(" ", topicName(d)+v.sides(d)+".", meanings[topic(d)].differs))
		}
	}
	if models := group.Names(v.Runs, func(s compare.Side) string { return s.Model }); len(models) > 1 {
		list.Add("Differs", "the model's name ("+listed(models)+"). If the models differ, so may their tokens: compare characters a second, not tokens a second or ITL."+
			phrase.If(v.ranked() && v.goal() == metric.CharRate, " For one model, give --goal throughput."))
	}
	if kinds := group.Names(v.Runs, func(s compare.Side) string { return cmp.Or(s.Setup, &compare.Setup{}).Quantization }); len(kinds) > 1 {
		list.Add("Differs", "quantization ("+listed(kinds)+"), which changes both the speed and the answers.")
	}
	list = append(list, v.coldShare()...)
	for _, same := range v.topics(compare.Unknown) {
		if lacking := v.lacking(same); len(lacking) > 0 {
			list.Add("Unknown", fmt.Sprintf("the %s of %s%s. %s", topicName(same[0]), listed(lacking),
				phrase.If(same[0].Phase != "" && len(same) < len(v.Matches), " in "+listed(group.Names(same, func(d compare.Difference) string { return d.Phase }))),
				meanings[topic(same[0])].unknown))
		}
	}
	return list
}

// sides gives the values of a difference, by the runs that share them.
func (v View) sides(d compare.Difference) string {
	if d.Setting == "plan_digest" || d.Setting != topic(d) {
		return ""
	}
	type side struct{ run, value string }
	var all []side
	for run, value := range Values(d, 40) {
		if n, err := strconv.ParseFloat(value, 64); err == nil && d.Phase != "" {
			value = figure.MeanCount(n)
		}
		if d.Values[run] != nil || d.Phase == "" {
			all = append(all, side{v.Runs[run].Name, cmp.Or(phrase.If(d.Values[run] == nil, "none"), value)})
		}
	}
	values := words.Each(group.By(all, func(s side) string { return s.value }), func(same []side) string {
		return same[0].value + " for " + listed(words.Each(same, func(s side) string { return s.run }))
	})
	return phrase.If(d.Phase != "", " in "+d.Phase) + " (" + phrase.Few(values, mostNames) + ")"
}

// lacking names the runs that answered, and of which something is unknown.
func (v View) lacking(same []compare.Difference) (names []string) {
	for run, s := range v.Runs {
		if slices.ContainsFunc(same, func(d compare.Difference) bool {
			at := slices.IndexFunc(v.Matches, func(m compare.Match) bool { return m.Name == d.Phase })
			if at >= 0 && (v.Matches[at].Phases[run] == nil || v.Matches[at].Phases[run].Requests.OK == 0) {
				return false
			}
			return d.Values[run] == nil || *d.Values[run] == string(report.Unverified) || d.Setting == "output_tokens" && fromChunks(s)
		}) {
			names = append(names, s.Name)
		}
	}
	return names
}

// coldShare tells of a run that found much of its cold prompts cached, where another found less or does not say.
func (v View) coldShare() (list doc.List) {
	const telling = 0.1
	most := telling
	for _, m := range v.Matches {
		for run, p := range m.Phases {
			if m.Cache != record.Cold || p == nil || p.HitRate == nil || *p.HitRate < most {
				continue
			}
			var unknown, less []string
			for other, q := range m.Phases {
				if q != nil && q.Requests.OK > 0 && q.HitRate == nil {
					unknown = append(unknown, v.Runs[other].Name)
				} else if q != nil && q.Requests.OK > 0 && *q.HitRate <= *p.HitRate-telling {
					less = append(less, v.Runs[other].Name+" "+words.Percent(*q.HitRate))
				}
			}
			if len(unknown)+len(less) == 0 {
				continue
			}
			most, list = *p.HitRate, nil
			list.Add(cmp.Or(phrase.If(len(less) > 0, "Differs"), "Unknown"), fmt.Sprintf(
				"%s served %s of each cold prompt from its %s%s%s. That %s its cold TTFT; longer prompts shrink the share.",
				v.Runs[run].Name, words.Percent(most), cmp.Or(phrase.If(p.CacheVerdict == report.Confirmed, "cached template"), "cache"),
				phrase.If(len(less) > 0, ", and "+listed(less)), phrase.If(len(unknown) > 0, ", and the share of "+listed(unknown)+" is unknown"),
				cmp.Or(phrase.If(len(less) > 0, "flatters"), "may flatter")))
		}
	}
	return list
}

// Turns says how far drift was evened out. It is good only where every figure that ranks had several turns.
func (v View) Turns() (tone doc.Tone, title, text string) {
	// A setting that a matrix dropped early has a caveat of its own.
	kept := slices.DeleteFunc(slices.Clone(v.Ranking), func(r compare.Rank) bool { return r.Value == nil || slices.Contains(r.Caveats, compare.ScreenedOut) })
	var apart []string
	for _, s := range v.Runs[1:] {
		if !s.Interleaved && (!v.ranked() || slices.Contains(rankNames(kept), s.Name)) {
			apart = append(apart, s.Name)
		}
	}
	if len(apart) > 0 {
		return doc.Warn, "Drift is unmeasured", listed(apart) + " did not take turns with " + v.Runs[0].Name + ", so a difference may be the machine's."
	} else if len(kept) == 0 {
		return doc.Neutral, "Measured in one sitting", "How many turns stand behind the figures is not recorded."
	}
	fewest := slices.MinFunc(kept, func(a, b compare.Rank) int { return cmp.Compare(a.Turns, b.Turns) }).Turns
	if fewest < 2 {
		return doc.Warn, "Drift is unmeasured", "The runs came one after another, once each, so a difference may be the machine's."
	}
	return doc.Good, "The runs took turns", "At least " + words.Plural(fewest, "turn") + " each" + phrase.If(len(kept) < len(v.Runs), " for the leaders") + " evened out drift."
}

// Requests sums those of every phase and step that is shown, for each run.
func (v View) Requests() []report.Counts {
	all := make([]report.Counts, len(v.Runs))
	for run, s := range v.Runs {
		phases := map[string]report.Counts{}
		for _, m := range v.Matches {
			if p := m.Phases[run]; p != nil {
				phases[p.Phase] = p.Requests
			}
		}
		for _, sweep := range v.Sweeps {
			for _, p := range sweep.Points {
				if p.Run == s.Name {
					phases[p.Phase] = p.Requests
				}
			}
		}
		all[run] = runview.Total(slices.Collect(maps.Values(phases)))
	}
	return all
}

// describe says what a run measured, but for its flags.
func describe(s compare.Side) string {
	setup := cmp.Or(s.Setup, &compare.Setup{})
	parameters := setup.Parameters
	if n, err := strconv.ParseFloat(parameters, 64); err == nil {
		parameters = scaled(n, "M", "B")
	}
	model := phrase.Join(", ", setup.Quantization, phrase.If(parameters != "", parameters+" parameters"), phrase.If(setup.Bytes > 0, scaled(float64(setup.Bytes), " MB", " GB")))
	return phrase.Join(" on ", s.Model+phrase.If(model != "", " ("+model+")"), runview.Engine(s.Engine, s.Version))
}

func scaled(n float64, millions, billions string) string {
	if n >= 1e9 {
		return words.Number(n/1e9) + billions
	}
	return words.Number(n/1e6) + millions
}

// RunList says what each run measured, on what, and with which flags.
func (v View) RunList() (list doc.Pairs) {
	for _, s := range v.Runs {
		setup := cmp.Or(s.Setup, &compare.Setup{})
		gpus := phrase.Each(", ", group.By(setup.GPUs, func(name string) string { return name }), func(same []string) string { return fmt.Sprint(len(same), " x ", same[0]) })
		list.Add(s.Name, phrase.Join(", ", describe(s), phrase.If(setup.Weights != "", "weights "+setup.Weights), gpus, setup.Processor,
			s.URL, phrase.Of("round trip %s", s.RoundTripUS, words.Span)))
		list.Add("", strings.Join(setup.Flags, " "))
	}
	return list
}
