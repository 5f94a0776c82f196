package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/report"
)

func (w world) serving(version, weights string, settings map[string]string) world {
	w.settings = settings
	return w.and(func(r *report.Report) {
		r.Run.Engine = report.Engine{Name: "llama.cpp", Version: version, Weights: weights}
	})
}

func TestChangesAreListedOnceWithTheEnginesFirst(t *testing.T) {
	before := world{}.serving("b1", "smol-Q8_0.gguf", map[string]string{
		"process.-m": "/models/smol-Q8_0.gguf", "engine.model_path": "/models/smol-Q8_0.gguf", quantizationByName: "Q8_0",
		"process.-t": "4", "process.-np": "4", "process.--log-file": "a.log", "cpu.online": "0-3",
	})
	after := world{}.serving("b2", "smol-Q4_0.gguf", map[string]string{
		"process.-m": "/models/smol-Q4_0.gguf", "engine.model_path": "/models/smol-Q4_0.gguf", quantizationByName: "Q4_0",
		"process.-t": "2", "process.-np": "2", "process.--log-file": "b.log", "cpu.online": "0-1", "process.-ub": "2",
	})
	want := []Change{{"version", "b1", "b2"}, {"weights", "smol-Q8_0.gguf", "smol-Q4_0.gguf"}, {"-np", "4", "2"}, {"-t", "4", "2"}, {"-ub", "", "2"}, {"cpu.online", "0-3", "0-1"}}
	if got := explained(t, after, &before, Options{}).Lead().Changes; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := explained(t, after, new(world{}.serving("", "", nil)), Options{}).Changes; len(got) > 0 {
		t.Errorf("against a run that recorded nothing: %v", got)
	}
}

func TestAdviceDoesNotRepeatAChange(t *testing.T) {
	const kept, dropped = "The advice.", ""
	for _, c := range []struct {
		remedy  remedy
		changes []Change
		want    string
	}{
		{precision.lower(kept), []Change{{quantizationByName, "Q8_0", "Q4_0"}}, dropped},
		{precision.lower(kept), []Change{{"--dtype", "float32", "bfloat16"}}, dropped},
		{precision.lower(kept), []Change{{"--quantization", "awq", "fp8"}}, kept},
		{places.raise(kept), []Change{{"--max-num-seqs", "4", "8"}}, dropped},
		{places.raise(kept), []Change{{"OLLAMA_NUM_PARALLEL", "8", "4"}}, kept},
		{places.raise(kept), []Change{{"-np", "", "8"}, {"slots", "4", "8"}}, dropped},
		{places.raise(kept), []Change{{"-t", "4", "8"}}, kept},
		{prefillChunk.lower(kept), []Change{{"-ub", "", "2"}}, "Try the baseline's -ub again (unset)."},
		{prefixCache.raise(kept), []Change{{"--no-cache-prompt", "", "true"}}, kept},
		{prefixCache.raise(kept), []Change{{"--disable-radix-cache", "true", ""}}, dropped},
		{drafting.raise(kept), []Change{{"-md", "", "tiny.gguf"}}, dropped},
		{firmware.change(kept), []Change{{"disk.nvme0n1.firmware", "1.1", "1.2"}}, "Try the baseline's disk.nvme0n1.firmware again (1.1)."},
	} {
		if got := strings.Join(advise([]remedy{c.remedy}, c.changes), " "); got != c.want {
			t.Errorf("after %v: got %q, want %q", c.changes, got, c.want)
		}
	}
}

func TestEveryFlagThatIsAdvisedIsOfItsRemedysLever(t *testing.T) {
	engineFlag := regexp.MustCompile(`--[a-z][a-z-]+`)
	for _, s := range suspects {
		for _, r := range s.remedies {
			for _, flag := range engineFlag.FindAllString(r.text, -1) {
				if flag != "--shard" && (r.lever == nil || !r.lever.names.MatchString(plainName(flag))) {
					t.Errorf("%s would advise %s to someone who has just set it", s.code, flag)
				}
			}
		}
	}
}

func TestLowerPrecisionIsNotAdvisedAtFourBits(t *testing.T) {
	at := func(w world, format string) world {
		return w.serving("b1", "smol-"+format+".gguf", map[string]string{quantizationByName: format})
	}
	for formats, advised := range map[[2]string]bool{{"Q8_0", "Q4_0"}: false, {"F16", "Q8_0"}: false, {"Q4_0", "Q4_0"}: false, {"Q8_0", "Q8_0"}: true, {"Q8_0", "F16"}: true} {
		d := explained(t, at(with(slowSteps), formats[1]), new(at(world{}, formats[0])), Options{})
		if remedies := strings.Join(d.Causes[0].Remedies, " "); strings.Contains(remedies, "lower precision") != advised {
			t.Errorf("from %s to %s: %s", formats[0], formats[1], remedies)
		}
	}
}
