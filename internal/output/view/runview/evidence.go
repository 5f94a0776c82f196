package runview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/probe"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
)

// Evidence lays out the gist of a run's evidence, to follow its report. unread, if not nil, says what
// could not be read.
func Evidence(e evidence.Evidence, unread error) *doc.Document {
	d := doc.New("", doc.Section("Telemetry", telemetryGist(e.Telemetry)))
	if e.Config != nil {
		d.Add(doc.Section("Configuration", ConfigGist(e.Config, "Engine"), doc.Note("assay config DIR lists every setting.")))
	}
	d.Add(Probes(e.Probes), unreadBanner(unread))
	return d
}

func unreadBanner(unread error) doc.Block {
	if unread == nil {
		return nil
	}
	return doc.Warn.Banner("Some evidence cannot be read: " + unread.Error())
}

// Config lays out every recorded setting.
func Config(c *setup.Config) *doc.Document {
	origins := map[string]string{setup.FromEngine: "by the engine's word", setup.FromLocal: "as seen there", setup.FromAttached: "as attached"}
	d := doc.New("Assay configuration")
	for _, s := range c.Sections {
		t := doc.NewTable("Setting", "value")
		for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
			t.Add(name, s.Settings[name])
		}
		d.Add(doc.Section(phrase.Join(", ", "The "+string(s.Host), origins[s.From]), t))
	}
	return d
}

// settings are those of one host.
type settings map[string]string

// say puts the value of the first of the names that is set into a pattern with one %s.
func (s settings) say(pattern string, names ...string) string {
	for _, name := range names {
		if s[name] != "" {
			return fmt.Sprintf(pattern, s[name])
		}
	}
	return ""
}

// ConfigGist has a line for the engine, under the given label, and one for each machine.
func ConfigGist(c *setup.Config, engineLabel string) (p doc.Pairs) {
	server := settings(c.Of(telemetry.Server))
	p.Add(engineLabel, phrase.Join(", ",
		server.say("quantization %s", "engine.model.quantization_level", "engine.quantization", "process.--quantization"),
		server.say("%s by the name of its weights", "engine.quantization_by_name"),
		server.say("prefix caching %s", "engine.cache.enable_prefix_caching"),
		server.say("blocks of %s tokens", "engine.cache.block_size"),
		server.say("KV type %s", "engine.cache.cache_dtype", "engine.kv_cache_dtype")))
	p.Add("Server", cmp.Or(machineGist(server), "not recorded: run assay config there, and give the file to --attach"))
	p.Add("Storage", machineGist(c.Of(telemetry.Storage)))
	return p
}

func machineGist(s settings) string {
	gpus := map[string]int{}
	for name, value := range s {
		if strings.HasPrefix(name, "gpu.") && strings.HasSuffix(name, ".name") {
			gpus[value]++
		}
	}
	return phrase.Join(", ", s.say("%s", "os.name", "os.platform"), s.say("kernel %s", "kernel.release"), s["cpu.model"], s.say("%s GiB", "memory.gib"),
		phrase.Each(", ", slices.Sorted(maps.Keys(gpus)), func(name string) string { return fmt.Sprint(gpus[name], " x ", name) }),
		s.say("driver %s", "gpu.0.driver_version"))
}

// Probes has a section for each storage probe that was attached to a run.
func Probes(results []*probe.Result) (blocks doc.Blocks) {
	for _, r := range results {
		blocks = append(blocks, doc.Section(phrase.Join(" of ", "Storage probe", figure.Date(r.Started)), Probe(r).Blocks))
	}
	return blocks
}

// Probe lays out the result of a storage probe.
func Probe(r *probe.Result) *doc.Document {
	var (
		about    doc.Pairs
		marks    figure.Marks
		inMemory []string
	)
	t := doc.NewTable("Direct reads").WithFigures("reads", "per s", "MiB/s", "p50, ms", "p99, ms")
	for i, p := range r.Paths {
		letter := string(rune('A' + i))
		about.Add("Path "+letter, phrase.Join(", ", p.Path, phrase.Join(" on ", p.Filesystem, strings.Join(p.Disks, " ")),
			phrase.If(p.Transport != "", "NVMe over "+p.Transport)))
		if p.Filesystem == "tmpfs" || p.Filesystem == "ramfs" {
			inMemory = append(inMemory, letter)
		}
		for _, test := range p.Tests {
			t.Add(fmt.Sprintf("%s: %s, %s", letter, test.Name, test.BlockBytes), words.Count(test.Reads), words.Number(test.IOPS),
				words.Number(test.BytesPerSecond/(1<<20)), words.Number(test.P50MS), marks.Mark(words.Number(test.P99MS), test.Reads < probe.FewReads, false))
		}
	}
	for _, ratio := range r.Ratios {
		t.Add("B over A: "+ratio.Test, "", "", "", figure.Factor(ratio.P50), figure.Factor(ratio.P99))
	}
	about.Add("Method", fmt.Sprintf("%s, %s a test, depth %d, on a file of %s", r.Fio, words.Span(r.DurationUS), r.Paths[0].Tests[0].Depth, r.FileBytes))
	warning := phrase.If(len(inMemory) > 0, "Path "+words.List(inMemory, "and")+": the filesystem is in memory, so its figures are of no drive.")
	return doc.New("Assay storage probe", doc.Warn.Banner(warning), about, t, marks.Note())
}
