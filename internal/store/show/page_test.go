package show

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/folder"
)

func TestAVerdictLinksToThePagesThatExist(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	for _, file := range []string{"runs/50% #1/" + folder.PageFile, "runs/bare/run.json", "d/candidate/" + folder.PageFile} {
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	v := &gate.Verdict{Baselines: []gate.RunRef{{Path: filepath.Join(root, "runs", "50% #1")}, {Path: "runs/bare"}}, Candidate: gate.RunRef{Path: "d/candidate"}}
	var page strings.Builder
	if err := StoredVerdict(&page, render.HTML, "d/verdict", v); err != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile(`href="[^#][^"]*"`).FindAllString(page.String(), -1)
	if want := []string{`href="../../runs/50%25%20%231/report.html"`, `href="../candidate/report.html"`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
