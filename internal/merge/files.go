package merge

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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
		return copyFile(filepath.Join(from, name), filepath.Join(to, name))
	})
}

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
