package merge

import (
	"path/filepath"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/store/folder"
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
		if err := folder.Copy(s.dir, filepath.Join(dir, "shards", strconv.Itoa(i)), merged, folder.RefuseExisting); err != nil {
			return err
		}
	}
	return folder.Copy(lead.dir, dir, slices.Concat(merged, own), folder.RefuseExisting)
}
