package evidence

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/assay/assay/internal/evidence/telemetry"
)

const (
	configText = `{"schema":"assay.config/v1","sections":[{"host":"server","from":"local","settings":{"nic.eth0.mtu":"9000","array.password":"typed by hand"}}]}`
	probeText  = `{"schema":"assay.probe/v1","paths":[{"path":"/mnt/gpu7","tests":[
{"name":"random","reads":9,"p50_ms":1,"p99_ms":2},{"name":"sequential","reads":9,"p50_ms":3,"p99_ms":4}]}]}`
)

func same(text string) string { return text }

func files(t testing.TB, texts ...string) (paths []string) {
	for _, text := range texts {
		path := filepath.Join(t.TempDir(), "given.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

func TestAttachAndPublish(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(configText)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	dir, public := t.TempDir(), t.TempDir()
	a, err := LoadAttachments(files(t, string(wide), "\ufeff"+probeText, probeText))
	if err == nil {
		err = Evidence{}.Store(dir, a, same)
	}
	if err != nil || Publish(dir, public, same) != nil {
		t.Fatal(err)
	}
	for place, path := range map[string]string{dir: "/mnt/gpu7", public: "path 1"} {
		e, err := Read(place, 0)
		if server := e.Config.Of(telemetry.Server); err != nil || server["nic.eth0.mtu"] != "9000" || server["array.password"] != "[redacted]" ||
			e.Config.Sections[0].From != "attached" || len(e.Probes) != 2 || e.Probes[1].Paths[0].Path != path {
			t.Errorf("%v, %+v, %v", server, e.Probes, err)
		}
	}
}

func TestBadAttachments(t *testing.T) {
	for text, want := range map[string]string{
		"Assay storage probe\n":                              "given.json:1: this is not JSON",
		`{"schema":"assay.config/v2"}`:                       `the schema is "assay.config/v2"`,
		`{"schema":"assay.config/v1"}`:                       "it holds 0 settings",
		strings.Replace(configText, `"9000"`, "\n9000", 1):   "given.json:2: a JSON number does not belong",
		strings.Replace(configText, `"server"`, `"gpu7"`, 1): "none of server, storage and client",
		strings.Replace(probeText, `"p50_ms":3`, `"x":3`, 1): "path 1 lacks the figures",
	} {
		if _, err := LoadAttachments(files(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzAttachment(f *testing.F) {
	f.Add(configText)
	f.Add(probeText)
	f.Fuzz(func(t *testing.T, text string) {
		a, err := LoadAttachments(files(t, text))
		if err != nil {
			return
		}
		dir := t.TempDir()
		if err := (Evidence{}).Store(dir, a, same); err != nil {
			t.Fatal(err)
		} else if err := Publish(dir, t.TempDir(), same); err != nil {
			t.Fatal(err)
		}
	})
}
