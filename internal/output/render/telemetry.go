package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
)

// Telemetry writes every signal of every phase. As JSON it has the series too.
func Telemetry(w io.Writer, format Format, t *telemetry.Timeline) error {
	return write(w, format, t, func() *document {
		d := &document{title: "Assay telemetry"}
		var sources pairs
		for _, s := range t.Sources {
			sources.add(s.Name, join(", ", when(s.Kind != s.Name, s.Kind), s.Address, "host: "+string(s.Host)+" ("+s.Basis+")"))
		}
		d.add(sources, flawList(t))
		for _, phase := range sampledPhases(t) {
			d.add(section("Phase "+phase, signalTables(t, phase)...)...)
		}
		var events pairs
		for _, e := range t.Events {
			events.add(eventTime(e), e.Name)
		}
		d.add(section("Events, from the start of the run", events)...)
		return d
	})
}

func eventTime(e telemetry.Event) string {
	seconds := func(us int64) string { return fmt.Sprintf("%.1f", float64(us)/1e6) }
	return seconds(e.FromUS) + when(e.ToUS > e.FromUS, " to "+seconds(e.ToUS)) + " s"
}

func sampledPhases(t *telemetry.Timeline) (phases []string) {
	seen := map[string]bool{}
	for _, s := range t.Stretches {
		if !seen[s.Phase] {
			phases, seen[s.Phase] = append(phases, s.Phase), true
		}
	}
	return phases
}

func flawList(t *telemetry.Timeline) (list findings) {
	type key struct {
		source string
		kind   telemetry.FlawKind
	}
	var order []key
	all := map[key][]telemetry.Flaw{}
	for _, f := range t.Flaws {
		k := key{f.Source, f.Kind}
		if all[k] = append(all[k], f); len(all[k]) == 1 {
			order = append(order, k)
		}
	}
	for _, k := range order {
		var us int64
		for _, f := range all[k] {
			us += f.ToUS - f.FromUS
		}
		list = append(list, finding{k.source, k.kind.Describe(len(all[k]), us, all[k][0].Message)})
	}
	return list
}

func signalTables(t *telemetry.Timeline, phase string) (blocks []block) {
	for _, source := range t.Sources {
		table := figures(fmt.Sprintf("%s (host: %s)", source.Name, source.Host), "samples", "mean", "highest")
		for _, s := range t.Series {
			sum, ok := s.Phases[phase]
			if !ok || s.Source != source.Name {
				continue
			}
			name := join(" ", string(s.Signal), s.Device)
			table.add(name, words.Count(sum.Samples), signalValue(s.Unit, sum.Mean), signalValue(s.Unit, sum.Max))
			if sum.P50 != nil && sum.P99 != nil {
				table.add(name+", p50", words.Count(int64(sum.Weight)), signalValue(s.Unit, *sum.P50))
				table.add(name+", p99", words.Count(int64(sum.Weight)), signalValue(s.Unit, *sum.P99))
			}
		}
		blocks = append(blocks, table)
	}
	return blocks
}

func signalValue(unit telemetry.Unit, v float64) string {
	switch unit {
	case telemetry.Share:
		return words.Percent(v)
	case telemetry.PerSecond:
		return words.Number(v) + "/s"
	case telemetry.Bytes, telemetry.BytesPerSec:
		prefix := 0
		for ; v >= 1024 && prefix < 4; prefix++ {
			v /= 1024
		}
		return words.Number(v) + " " + []string{"", "Ki", "Mi", "Gi", "Ti"}[prefix] + string(unit)
	}
	return join(" ", words.Number(v), string(unit))
}

// gistSignals are those that a report mentions. The ones that are trouble are left out while they are 0.
var gistSignals = []struct {
	signal  telemetry.Signal
	words   string
	trouble bool
}{
	{telemetry.KVUse, "KV memory %s", false},
	{telemetry.Preemptions, "preemptions %s", true},
	{telemetry.SpecAcceptance, "drafts accepted %s", false},
	{telemetry.TierReadTime, "KV tier reads %s", false},
	{telemetry.GPUUse, "GPU %s busy", false},
	{telemetry.GPUThrottlePower, "GPU held by power %s of the time", true},
	{telemetry.GPUThrottleThermal, "GPU held by heat %s of the time", true},
	{telemetry.CPUBusy, "CPU %s busy", false},
	{telemetry.CPUEngine, "the engine on %s", false},
	{telemetry.DiskReads, "disk reads %s", true},
	{telemetry.DiskReadLatency, "a read %s", true},
	{telemetry.RAIDRebuild, "RAID rebuilding %s of the time", true},
	{telemetry.RAIDScrub, "RAID scrubbing %s of the time", true},
	{telemetry.DriveWarning, "a SMART warning %s of the time", true},
	{telemetry.RDMARetransmits, "RDMA retransmits %s", true},
}

// telemetryGist gives a line to each phase, from the server's signals alone.
func telemetryGist(t *telemetry.Timeline) []block {
	if t == nil {
		return nil
	}
	var p pairs
	for _, phase := range sampledPhases(t) {
		var parts []string
		for _, g := range gistSignals {
			var highest *float64
			for _, s := range t.OfServer(g.signal) {
				if sum, ok := s.Phases[phase]; ok && s.Host == telemetry.Server && (highest == nil || sum.Mean > *highest) {
					highest = &sum.Mean
				}
			}
			if highest != nil && (!g.trouble || *highest > 0) {
				parts = append(parts, fmt.Sprintf(g.words, signalValue(g.signal.Info().Unit, *highest)))
			}
		}
		p.add(phase, strings.Join(parts, ", "))
	}
	var sources []string
	for _, s := range t.Sources {
		if slices.ContainsFunc(t.Series, func(series *telemetry.Series) bool { return series.Source == s.Name }) {
			sources = append(sources, s.Name+" ("+string(s.Host)+")")
		}
	}
	about := when(len(p) > 0, "Means on the server, for its highest device. ") + "Sources: " + cmp.Or(join(", ", sources...), "none gave figures") +
		when(len(t.Events) > 0, "; "+words.Plural(len(t.Events), "event")) + ". assay telemetry DIR shows every signal."
	return []block{p, note(about)}
}
