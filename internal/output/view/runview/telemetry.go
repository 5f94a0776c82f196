package runview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
)

// Telemetry lays out every signal of every phase.
func Telemetry(t *telemetry.Timeline) *doc.Document {
	var sources, events doc.Pairs
	for _, s := range t.Sources {
		sources.Add(s.Name, phrase.Join(", ", phrase.If(s.Kind != s.Name, s.Kind), s.Address, "host: "+string(s.Host)+" ("+s.Basis+")"))
	}
	d := doc.New("Assay telemetry", sources, flawList(t))
	for _, phase := range sampledPhases(t) {
		d.Add(doc.Section("Phase "+phase, signalTables(t, phase)))
	}
	seconds := func(us int64) string { return fmt.Sprintf("%.1f", float64(us)/1e6) }
	for _, e := range t.Events {
		events.Add(seconds(e.FromUS)+phrase.If(e.ToUS > e.FromUS, " to "+seconds(e.ToUS))+" s", e.Name)
	}
	d.Add(doc.Section("Events, from the start of the run", events))
	return d
}

func sampledPhases(t *telemetry.Timeline) []string {
	return group.Names(t.Stretches, func(s telemetry.Stretch) string { return s.Phase })
}

func flawList(t *telemetry.Timeline) (list doc.List) {
	for _, same := range group.By(t.Flaws, func(f telemetry.Flaw) [2]string { return [2]string{f.Source, string(f.Kind)} }) {
		var us int64
		for _, f := range same {
			us += f.ToUS - f.FromUS
		}
		list.Add(same[0].Source, same[0].Kind.Describe(len(same), us, same[0].Message))
	}
	return list
}

func signalTables(t *telemetry.Timeline, phase string) (blocks doc.Blocks) {
	for _, source := range t.Sources {
		table := doc.NewTable(fmt.Sprintf("%s (host: %s)", source.Name, source.Host)).WithFigures("samples", "mean", "highest")
		for _, s := range t.Series {
			sum, ok := s.Phases[phase]
			if !ok || s.Source != source.Name {
				continue
			}
			name := phrase.Join(" ", string(s.Signal), s.Device)
			table.Add(name, words.Count(sum.Samples), signalValue(s.Unit, sum.Mean), signalValue(s.Unit, sum.Max))
			if sum.P50 != nil && sum.P99 != nil {
				table.Add(name+", p50", words.Count(int64(sum.Weight)), signalValue(s.Unit, *sum.P50))
				table.Add(name+", p99", words.Count(int64(sum.Weight)), signalValue(s.Unit, *sum.P99))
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
	return phrase.Join(" ", words.Number(v), string(unit))
}

// gistSignals are those that a report mentions. The ones that are trouble are left out while they are 0.
var gistSignals = []struct {
	signal  telemetry.Signal
	pattern string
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
func telemetryGist(t *telemetry.Timeline) doc.Blocks {
	if t == nil {
		return nil
	}
	var p doc.Pairs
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
				parts = append(parts, fmt.Sprintf(g.pattern, signalValue(g.signal.Info().Unit, *highest)))
			}
		}
		p.Add(phase, strings.Join(parts, ", "))
	}
	sources := phrase.Each(", ", t.Sources, func(s telemetry.Source) string {
		gaveFigures := slices.ContainsFunc(t.Series, func(series *telemetry.Series) bool { return series.Source == s.Name })
		return phrase.If(gaveFigures, s.Name+" ("+string(s.Host)+")")
	})
	about := phrase.If(len(p) > 0, "Means on the server, for its highest device. ") + "Sources: " + cmp.Or(sources, "none gave figures") +
		phrase.If(len(t.Events) > 0, "; "+words.Plural(len(t.Events), "event")) + ". assay telemetry DIR shows every signal."
	return doc.Blocks{p, doc.Paragraph(Hindrance(t)), doc.Note(about)}
}
