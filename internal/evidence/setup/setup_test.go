package setup

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/assay/assay/internal/evidence/telemetry"
)

func same(text string) string { return text }

func TestChanges(t *testing.T) {
	base := map[string]string{"engine.name": "vllm", "engine.cache.num_gpu_blocks": "1000", "kernel.release": "6.8", "nic.eth0.mtu": "9000"}
	for want, edit := range map[string]map[string]string{
		"[]":                                                {"engine.cache.num_gpu_blocks": "1003"},
		"[{server.nic.eth0.mtu [9000 1500]}]":               {"nic.eth0.mtu": "1500"},
		"[{server.kernel.release [6.8 6.9]}]":               {"engine.name": "sglang", "engine.page_size": "1", "kernel.release": "6.9"},
		"[{server.process [not recorded recorded]}]":        {"process.command": "vllm", "process.--seed": "1"},
		"[{server.engine.cache.num_gpu_blocks [1000 500]}]": {"engine.cache.num_gpu_blocks": "500"},
	} {
		other := maps.Clone(base)
		maps.Copy(other, edit)
		if got := fmt.Sprint(Changes(New(Section{telemetry.Server, FromLocal, base}), New(Section{telemetry.Server, FromAttached, other}))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if changes := Changes(nil, nil); changes != nil {
		t.Error(changes)
	}
}

func FuzzClean(f *testing.F) {
	f.Add(`a=1 {"b":"c"} http://d/`, "e")
	f.Fuzz(func(t *testing.T, text, name string) {
		s := map[string]string{"process.--api-key": "THE-REAL-KEY", "x" + name: text + " THE-REAL-KEY"}
		if got := fmt.Sprint(NewSection(telemetry.Server, FromLocal, s, same).Settings); strings.Contains(got, "THE-REAL-KEY") && !strings.Contains(text+name, "REAL") {
			t.Fatal(got)
		}
	})
}
