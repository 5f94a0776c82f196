package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/probe"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
)

// Evidence writes the gist of a run's evidence, to follow its report. If there is none it writes nothing.
func Evidence(w io.Writer, format Format, e evidence.Evidence) error {
	d := &document{}
	d.add(section("Telemetry", telemetryGist(e.Telemetry)...)...)
	d.add(section("Configuration", configGist(e.Config)...)...)
	for _, r := range e.Probes {
		d.add(section("Storage probe of "+r.Started.UTC().Format("2006-01-02 15:04 UTC"), probeBlocks(r)...)...)
	}
	if len(d.blocks) == 0 {
		return nil
	}
	return write(w, format, nil, func() *document { return d })
}

// Configuration writes every recorded setting.
func Configuration(w io.Writer, format Format, c *setup.Config) error {
	return write(w, format, c, func() *document { return configDocument(c) })
}

func configDocument(c *setup.Config) *document {
	d := &document{title: "Assay configuration"}
	for _, s := range c.Sections {
		t := table{columns: []column{{name: "Setting"}, {name: "value"}}}
		for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
			t.add(name, s.Settings[name])
		}
		witness := map[string]string{setup.FromEngine: "by the engine's word", setup.FromLocal: "as seen there", setup.FromAttached: "as attached"}
		d.add(section(join(", ", "The "+string(s.Host), witness[s.From]), t)...)
	}
	return d
}

func configGist(c *setup.Config) []block {
	if c == nil {
		return nil
	}
	var p pairs
	server := c.Of(telemetry.Server)
	stated := func(pattern string, names ...string) string {
		for _, name := range names {
			if server[name] != "" {
				return fmt.Sprintf(pattern, server[name])
			}
		}
		return ""
	}
	p.add("Engine", join(", ",
		stated("quantization %s", "engine.model.quantization_level", "engine.quantization", "process.--quantization"),
		stated("%s by the name of its weights", "engine.quantization_by_name"),
		stated("prefix caching %s", "engine.cache.enable_prefix_caching"), stated("blocks of %s tokens", "engine.cache.block_size"),
		stated("KV type %s", "engine.cache.cache_dtype", "engine.kv_cache_dtype")))
	p.add("Server", cmp.Or(machineGist(server), "not recorded: run assay config there, and give the file to --attach"))
	p.add("Storage", machineGist(c.Of(telemetry.Storage)))
	return []block{p, note("assay config DIR lists every setting.")}
}

func machineGist(s map[string]string) string {
	gpus := map[string]int{}
	for name, value := range s {
		if strings.HasPrefix(name, "gpu.") && strings.HasSuffix(name, ".name") {
			gpus[value]++
		}
	}
	parts := []string{cmp.Or(s["os.name"], s["os.platform"]), when(s["kernel.release"] != "", "kernel "+s["kernel.release"]), s["cpu.model"],
		when(s["memory.gib"] != "", s["memory.gib"]+" GiB")}
	for _, name := range slices.Sorted(maps.Keys(gpus)) {
		parts = append(parts, fmt.Sprint(gpus[name], " x ", name))
	}
	return join(", ", append(parts, when(s["gpu.0.driver_version"] != "", "driver "+s["gpu.0.driver_version"]))...)
}

// Probe writes the result of a storage probe.
func Probe(w io.Writer, format Format, r *probe.Result) error {
	return write(w, format, r, func() *document { return &document{title: "Assay storage probe", blocks: probeBlocks(r)} })
}

func probeBlocks(r *probe.Result) []block {
	var (
		about    pairs
		marks    legend
		inMemory []string
	)
	t := figures("Direct reads", "reads", "per s", "MiB/s", "p50, ms", "p99, ms")
	for i, p := range r.Paths {
		letter := string(rune('A' + i))
		about.add("Path "+letter, join(", ", p.Path, join(" on ", p.Filesystem, strings.Join(p.Disks, " ")), when(p.Transport != "", "NVMe over "+p.Transport)))
		if p.Filesystem == "tmpfs" || p.Filesystem == "ramfs" {
			inMemory = append(inMemory, letter)
		}
		for _, test := range p.Tests {
			t.add(fmt.Sprintf("%s: %s, %s", letter, test.Name, new(probe.Size(test.BlockBytes))), words.Count(test.Reads), words.Number(test.IOPS),
				words.Number(test.BytesPerSecond/(1<<20)), words.Number(test.P50MS), marks.mark(&test.P99MS, test.Reads < probe.FewReads, false))
		}
	}
	for _, ratio := range r.Ratios {
		t.add("B over A: "+ratio.Test, "", "", "", factor(ratio.P50), factor(ratio.P99))
	}
	about.add("Method", fmt.Sprintf("%s, %s a test, depth %d, on a file of %s", r.Fio, words.Span(r.DurationUS), r.Paths[0].Tests[0].Depth, new(probe.Size(r.FileBytes))))
	warning := when(len(inMemory) > 0, "Path "+join(" and ", inMemory...)+": the filesystem is in memory, so its figures are of no drive.")
	return []block{banner{toneWarn, warning}, about, t, marks.note()}
}

// Unread writes that some of a run's evidence could not be read.
func Unread(w io.Writer, format Format, why error) error {
	return write(w, format, nil, func() *document {
		return &document{blocks: []block{banner{toneWarn, "Some evidence cannot be read: " + why.Error()}}}
	})
}
