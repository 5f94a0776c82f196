package history

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/keys/keystest"
	"github.com/assay/assay/signing"
)

var signer *keys.Signer

func TestMain(m *testing.M) { keystest.Main(m, &signer) }

const sampleRun = "../../../cmd/assay/testdata/v1/run"

// putRun copies the sample run to a path in a history, signed by the tests' key.
func putRun(t *testing.T, f *Folder, name string) {
	t.Helper()
	must(t, folder.Copy(sampleRun, f.Path(name), []string{"signatures"}, folder.RefuseExisting))
	_, err := folder.Sign(t.Context(), f.Path(name), signer)
	must(t, err)
}

func newFolder(t *testing.T) *Folder {
	return &Folder{Dir: t.TempDir(), Trust: []signing.Policy{signer.Policy()}}
}

func contents(t *testing.T, f *Folder) *Contents {
	t.Helper()
	c, err := (&Folder{Dir: f.Dir, Trust: f.Trust}).Read(t.Context())
	must(t, err)
	return c
}

func TestEachRunCountsOnceWhereverItLies(t *testing.T) {
	f := newFolder(t)
	for _, name := range []string{".git/hidden", "a/b/c/run", "copy", "gutted"} {
		putRun(t, f, name)
	}
	must(t, os.Remove(f.Path("gutted/run.json")))
	must(t, os.WriteFile(f.Path("report.json"), nil, 0o600))
	must(t, os.Symlink(f.Dir, f.Path("a/loop")))
	c := contents(t, f)
	if len(c.Members) != 1 || c.Members[0].Path != "a/b/c/run" || len(c.LeftOut) != 1 || c.LeftOut[0].Path != "gutted" || c.Untrusted == nil {
		t.Errorf("got %+v", c)
	}
}

func TestThinningLeavesWhatIsNotTheHistorysOwn(t *testing.T) {
	f, elsewhere := newFolder(t), newFolder(t)
	putRun(t, elsewhere, "run")
	must(t, os.Symlink(elsewhere.Dir, f.Path("linked")))
	putRun(t, f, "compared/runs/a")
	must(t, os.WriteFile(f.Path("compared/"+folder.ComparisonFile), nil, 0o600))
	putRun(t, f, "own")
	summary := contents(t, f).Members[0].Summary
	var members []series.Member
	for _, name := range []string{"linked/run", "compared/runs/a", "own"} {
		members = append(members, series.Member{Summary: summary, Path: name})
	}
	thinned, err := f.Thin(t.Context(), members, signer)
	must(t, err)
	whole := slices.DeleteFunc(members, func(m series.Member) bool { return folder.Run.Check(f.Path(m.Path)) != nil })
	if thinned != 1 || len(whole) != 2 || folder.Entry.Check(f.Path("own")) != nil {
		t.Errorf("%d were thinned, and %+v are whole", thinned, whole)
	}
}

func TestTheCacheIsOnlyAShortCut(t *testing.T) {
	f := newFolder(t)
	putRun(t, f, "run")
	first := contents(t, f).Members[0]
	must(t, os.Truncate(cached(first.Digest), 100))
	for range 2 { // The first mends the cache, and the second reads it.
		if again := contents(t, f).Members[0]; !slices.Equal(again.Figures, first.Figures) || len(first.Figures) == 0 {
			t.Errorf("got %v, want %v", again.Figures, first.Figures)
		}
	}
}

// Every release must open these entries. Never regenerate them.
func TestSampleEntries(t *testing.T) {
	key, err := signing.LoadPublicKey(t.Context(), filepath.Join("testdata", "v1", "sample.pub"))
	must(t, err)
	c := contents(t, &Folder{Dir: filepath.Join("testdata", "v1"), Trust: []signing.Policy{{Keys: []*signing.PublicKey{key}}}})
	h, err := series.New(c.Members, c.LeftOut, nil)
	must(t, err)
	if s := h.Series[0]; len(h.LeftOut) > 0 || len(s.Runs) != 2 || s.Runs[s.AnchorIndex()].Accepted.Reason != "A sample" || len(s.Figures) == 0 {
		t.Errorf("got %+v, and left out %v", s, h.LeftOut)
	}
}

// BenchmarkThousandRuns opens a history for the first time, and again.
func BenchmarkThousandRuns(b *testing.B) {
	f := Folder{Dir: b.TempDir(), Trust: []signing.Policy{signer.Policy()}}
	id := runID(sampleRun)
	for i := range 1000 {
		dir := f.Path(strconv.Itoa(i))
		must(b, folder.Copy(sampleRun, dir, []string{"signatures"}, folder.RefuseExisting))
		for _, name := range []string{runFile, "report.json"} {
			text, err := os.ReadFile(filepath.Join(dir, name))
			must(b, err)
			must(b, os.WriteFile(filepath.Join(dir, name), bytes.ReplaceAll(text, []byte(id), []byte(strconv.Itoa(i))), 0o600))
		}
		_, err := signer.Sign(b.Context(), dir, folder.Run.Predicate())
		must(b, err)
	}
	for _, name := range []string{"new", "seen"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if name == "new" {
					must(b, os.RemoveAll(filepath.Dir(cached("any"))))
				}
				c, err := (&Folder{Dir: f.Dir, Trust: f.Trust}).Read(b.Context())
				must(b, err)
				if h, err := series.New(c.Members, c.LeftOut, nil); err != nil || len(h.Series[0].Runs) != 1000 {
					b.Fatal(err, c.LeftOut)
				}
			}
		})
	}
}
