package runview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/disturbance"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// A weight says how much a finding changes what the figures mean.
type weight int

const (
	aside    weight = iota - 1 // they mean what they say
	colours                    // they need a caveat
	explains                   // it says why they are as they are
	misleads                   // they are not of what was asked for
	spoils                     // they leave requests out, or are not the server's
)

// findingKinds puts the codes in words. One that is not here colours the figures, and is read as it is spelt.
var findingKinds = map[string]struct {
	weight weight
	title  string
}{
	"invalid":         {spoils, "the client disturbed its measurement"},
	"shard-invalid":   {spoils, "a shard is invalid"},
	"failures":        {spoils, "requests failed"},
	"outage":          {spoils, "the server was out for a time"},
	"client-limit":    {spoils, "the client ran out of files, ports or memory"},
	"records-lost":    {spoils, "records were lost"},
	"no-report":       {spoils, "the run was killed"},
	"drain-cancelled": {spoils, "the slowest requests were cut off"},
	"unsent":          {spoils, "requests were never sent"},

	"partial":                {misleads, "the run ended early"},
	"cache-refuted":          {misleads, "the cache was not in the state intended"},
	"prompt-cut":             {misleads, "the server may have cut prompts"},
	"buffered":               {misleads, "answers came all at once"},
	"one-chunk":              {misleads, "answers came in one chunk"},
	"throttled":              {misleads, "a rate limit held requests back"},
	"rate-not-held":          {misleads, "the rate was not held"},
	"concurrency-not-held":   {misleads, "fewer requests were in flight than asked"},
	"output-short":           {misleads, "answers were shorter than asked"},
	"output-long":            {misleads, "answers were longer than asked"},
	"usage-doubted":          {misleads, "the server's token counts are in doubt"},
	"client-paused":          {misleads, "the client was paused"},
	"phase-skipped":          {misleads, "a phase was left out"},
	"reset-failed":           {misleads, "the cache could not be reset"},
	"preparation-failed":     {misleads, "the cache could not be prepared"},
	"search-ended-by-client": {misleads, "the client ended the search"},
	"model-not-listed":       {misleads, "the server may be serving another model"},
	"sizing-failed":          {misleads, "prompts could not be sized"},
	"late-start":             {misleads, "a phase began late"},
	"objectives-unjudged":    {misleads, "an objective could not be judged"},
	"resumed":                {misleads, "it went on after an interruption"},
	"shard":                  {misleads, "this is one shard of a load"},

	"route-not-served": {misleads, "requests were left out for want of their route"},
	"servers-differ":   {misleads, "the target's servers differ"},
	"several-urls":     {aside, "telemetry is of the first server"},

	"overload":      {explains, "the server was overloaded"},
	"tier-end":      {explains, "a cache tier ends"},
	"low-hit-rate":  {explains, "the cache hit less than it could"},
	"stream-paused": {explains, "answers stood still for a second or more"},

	"cache-unverified":     {colours, "the cache's state could not be checked"},
	"reset-unproven":       {colours, "the cache's reset could not be checked"},
	"no-cached-count":      {colours, "the server does not count cached tokens"},
	"client-lag":           {colours, "the client sent late"},
	"merged-reads":         {colours, "the client read late"},
	"no-usage":             {colours, "the server gave no token counts"},
	"usage-mended":         {colours, "the server's token counts were mended"},
	"no-text":              {colours, "some answers had no text"},
	"odd-finish":           {colours, "some answers had an odd finish reason"},
	"prompt-length":        {colours, "prompts missed their length"},
	"prompts-clipped":      {colours, "long prompts were clipped"},
	"prompts-skipped":      {colours, "long prompts were skipped"},
	"refused-fields":       {colours, "the server refused some fields"},
	"cap-wait":             {colours, "requests waited under the cap"},
	"connect-wait":         {colours, "requests waited for a connection"},
	"late-end":             {colours, "streams stayed open after their answers"},
	"hidden-reasoning":     {colours, "reasoning was billed and not streamed"},
	"gpus-counted":         {colours, "the GPUs were counted from telemetry"},
	"gpus-unknown":         {colours, "no cost, for want of a number of GPUs"},
	"power-unsafe":         {colours, "the power's samples cannot give joules"},
	"sessions-unfinished":  {colours, "some sessions did not finish"},
	"length-not-forced":    {colours, "the answers' length was not forced"},
	"no-finish-reason":     {colours, "some answers had no finish reason"},
	"file-rows-unsent":     {colours, "some of the file's rows were not sent"},
	"file-models":          {colours, "the file's rows name other models"},
	"file-models-replaced": {colours, "the file's models were replaced"},
	"file-route":           {colours, "the file was made for another route"},
	"tight-start":          {colours, "a phase began with less load than planned"},
	"torn-line":            {colours, "a file's last line was cut short"},
	"no-tier-end":          {colours, "no cache tier ends in this sweep"},

	"simulated":            {aside, "the engine is simulated"},
	"few-samples":          {aside, "too few requests for the tails"},
	"capacity-not-met":     {aside, "no step met the objectives"},
	"capacity-not-reached": {aside, "no step missed the objectives"},
	"itl-estimated":        {aside, "ITL is an estimate"},
	"batched-chunks":       {aside, "chunks came in batches"},
	"user-clock":           {aside, "times were taken in user space"},
	"resent":               {aside, "requests were sent again"},
	"queue-unmeasured":     {aside, "the server gave no queue time"},
	"stage-coverage":       {aside, "stages cover only some requests"},
	"stages-inconsistent":  {aside, "some stages do not add up"},
	"stages-conflicting":   {aside, "some stages came twice"},
}

// FindingTitle says in a few words what a finding's code means.
func FindingTitle(code string) string {
	return cmp.Or(findingKinds[code].title, strings.ReplaceAll(code, "-", " "))
}

// ByWeight orders the codes of findings, the most telling first.
func ByWeight(a, b string) int { return cmp.Compare(findingKinds[b].weight, findingKinds[a].weight) }

// Findings lists those that no banner or phase has said already. A finding that several phases share,
// as the steps of a sweep often do, is listed once.
func Findings(r *report.Report) (list doc.List) {
	for _, same := range group.By(unsaid(r), func(f report.Finding) [2]string { return [2]string{f.Code, f.Message} }) {
		phases := phrase.Each(", ", same, func(f report.Finding) string { return f.Phase })
		list.Add(phrase.Join(" in ", same[0].Code, phases), message(same[0]))
	}
	return list
}

// message falls back on the title where publishing left the message out.
func message(f report.Finding) string {
	if f.Message == "(redacted)" {
		return FindingTitle(f.Code) + "; the rest was left out for publication."
	}
	return f.Message
}

func unsaid(r *report.Report) []report.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return saidAbove(r, f) })
}

func saidAbove(r *report.Report, f report.Finding) bool {
	switch f.Code {
	case "simulated":
		return r.Run.Engine.Simulated
	case "partial":
		return r.Status == report.Partial
	case "weights-in-page-cache":
		return slices.ContainsFunc(r.Phases, func(p report.Phase) bool { return p.Name == f.Phase && p.Plan.Series == nil && len(p.Starts) > 0 })
	}
	return false
}

// IsLateness reports whether a finding's code says that the client was late.
func IsLateness(code string) bool {
	return code == "client-lag" || code == "merged-reads" || code == "client-paused"
}

// Hindrance says what kept the engine from its processors or its GPU, in the phase where that was worst.
func Hindrance(t *telemetry.Timeline) string {
	phase, what := disturbance.Worst(t)
	return phrase.If(what != "", "In "+phase+", "+what+", so these figures understate the server.")
}

// tellingFindings gives the most telling findings in full, as far as there is room, and names the others.
func tellingFindings(r *report.Report, hindrance string) (list doc.List) {
	const room, mostNamed = 320, 4 // characters, and findings
	kinds := group.By(unsaid(r), func(f report.Finding) string { return f.Code })
	slices.SortStableFunc(kinds, func(a, b []report.Finding) int { return ByWeight(a[0].Code, b[0].Code) })
	used := len(hindrance)
	var others []string
	for _, same := range kinds {
		f := same[0]
		fits := len(others) == 0 && used+len(f.Message) <= room && findingKinds[f.Code].weight > aside
		if fits || len(list) == 0 && (hindrance == "" || findingKinds[f.Code].weight >= misleads) {
			list.Add(phrase.Join(" in ", f.Code, f.Phase)+phrase.If(len(same) > 1, " (1 of "+words.Count(len(same))+")"), message(f))
			used += len(f.Message)
		} else {
			others = append(others, FindingTitle(f.Code)+" ("+f.Code+")")
		}
	}
	if hindrance != "" {
		list = slices.Insert(list, 0, doc.Item{Text: hindrance})
	}
	if len(others) > 0 {
		list.Add("Also", phrase.Few(others, mostNamed)+".")
	}
	return list
}
