package save

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNothingIsWrittenIntoARun(t *testing.T) {
	parent := t.TempDir()
	t.Chdir(parent)
	if err := os.MkdirAll("run/signatures", 0o755); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"link": "run", "deep": "run/signatures"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	for out, allowed := range map[string]bool{
		"run": false, "run/a/b": false, filepath.Join(parent, "run", "a"): false, "x/../run/a": false, "run-2": true, "run/../a": true,
		"link/a": false, "deep/a/b": false,
	} {
		for _, run := range []string{"./run/", "link"} {
			if err := CheckOut(out, "absent", run); (err == nil) != allowed {
				t.Errorf("%s beside %s: %v", out, run, err)
			}
		}
	}
	t.Chdir("deep")
	if CheckOut("a", filepath.Join(parent, "run")) == nil {
		t.Error("a folder is written into a run that the working folder lies in, by a link")
	}
}
