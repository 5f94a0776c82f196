package setup

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
)

// A Change is a setting that is not the same in every run.
type Change struct {
	// Name starts with the host, as in server.disk.nvme0n1.scheduler.
	Name string
	// Values is by run, and empty where a run has no such setting.
	Values []string
}

// partOf names the part of a host that a setting belongs to. A part is recorded whole, or not at all.
func partOf(name string) string {
	if group, _, _ := strings.Cut(name, "."); group == "engine" || group+"." == ProcessPrefix {
		return group
	}
	return "machine"
}

// Changes lists what differs between configurations, of which any may be nil. A part that some run
// did not see is one change, and not one for each of its settings. The settings of different engines
// are not compared.
func Changes(configs ...*Config) (changes []Change) {
	for _, host := range []telemetry.Host{telemetry.Server, telemetry.Storage, telemetry.Client} {
		var sides []map[string]string
		for _, c := range configs {
			sides = append(sides, c.Of(host))
		}
		engines := slices.DeleteFunc(valuesOf(sides, EngineName), func(name string) bool { return name == "" })
		for _, part := range []string{"engine", "process", "machine"} {
			if part == "machine" || !differ(engines) {
				changes = append(changes, changesIn(string(host), part, sides)...)
			}
		}
	}
	return changes
}

func changesIn(host, part string, sides []map[string]string) (changes []Change) {
	names, recorded := map[string]bool{}, slices.Repeat([]string{"not recorded"}, len(sides))
	var recordedSides []map[string]string
	for i, side := range sides {
		for name := range side {
			if partOf(name) == part {
				names[name] = true
				recorded[i] = "recorded"
			}
		}
		if recorded[i] == "recorded" {
			recordedSides = append(recordedSides, side)
		}
	}
	if differ(recorded) {
		changes = append(changes, Change{host + "." + part, recorded})
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		values := valuesOf(recordedSides, name)
		if name == ModelBytes || name == ModelParameters {
			values = slices.DeleteFunc(values, func(v string) bool { return v == "" })
		}
		if differ(values) && (!variesByStart.MatchString(name) || !near(values)) {
			changes = append(changes, Change{host + "." + name, valuesOf(sides, name)})
		}
	}
	return changes
}

func valuesOf(sides []map[string]string, name string) []string {
	return words.Each(sides, func(side map[string]string) string { return side[name] })
}

func differ(values []string) bool {
	return slices.ContainsFunc(values, func(v string) bool { return v != values[0] })
}

// variesByStart matches the sizes that an engine works out at each start from the memory that happens to be free.
var variesByStart = regexp.MustCompile(`^engine\.(cache\.)?(num_gpu_blocks|kv_cache_size_tokens|kv_cache_max_concurrency|max_total_num_tokens|max_req_input_len)$`)

func near(values []string) bool {
	const tolerance = 1.02
	var numbers []float64
	for _, value := range values {
		n, err := strconv.ParseFloat(value, 64)
		if err != nil {
			return false
		}
		numbers = append(numbers, n)
	}
	return slices.Max(numbers) <= tolerance*slices.Min(numbers)
}
