package merge

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/folder"
)

var (
	// merged lists what the merged run has in whole, or makes anew.
	merged = []string{"requests.jsonl", "stages.jsonl", "stage-sources.json", "report.html", "signatures"}
	// own lists what describes one shard alone.
	own = []string{"run.json", "phases.jsonl", "report.json"}
)

// keepFiles copies each shard's further files, such as its telemetry, to shards/INDEX. Those of the lead
// are also the run's own, since they count from the same time and every shard watched one server.
func keepFiles(shards []*shard, lead *shard, dir string) error {
	for i, s := range shards {
		if err := copyFiles(s.dir, filepath.Join(dir, "shards", strconv.Itoa(i)), merged); err != nil {
			return err
		}
	}
	return copyFiles(lead.dir, dir, slices.Concat(merged, own))
}

func copyFiles(from, to string, except []string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(name, "/")
		// What a desktop leaves in a folder is not signed, and so is no evidence.
		if err != nil || !entry.Type().IsRegular() || slices.Contains(except, top) || entry.Name()[0] == '.' || entry.Name() == "Thumbs.db" {
			return err
		}
		return folder.CopyNew(filepath.Join(from, name), filepath.Join(to, name))
	})
}
