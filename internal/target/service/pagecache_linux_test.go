package service

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPageCacheShareFollowsLinksAndCountsPages(t *testing.T) {
	blobs, model := t.TempDir(), t.TempDir()
	if _, err := PageCacheShare(model, false); err == nil {
		t.Error("an empty folder has a share")
	}
	const size = 4 << 20
	must(t, os.WriteFile(filepath.Join(blobs, "written"), make([]byte, size), 0o600))
	must(t, os.Symlink(filepath.Join(blobs, "written"), filepath.Join(model, "a")))
	// A hole was never read, so it is not cached.
	must(t, os.WriteFile(filepath.Join(model, "b"), nil, 0o600))
	must(t, os.Truncate(filepath.Join(model, "b"), 3*size))
	if share, err := PageCacheShare(model, false); err != nil || share != 0.25 {
		t.Errorf("the share is %v, want 0.25: %v", share, err)
	}
}
