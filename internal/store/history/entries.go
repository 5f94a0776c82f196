package history

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/save"
)

const (
	// acceptedFolder holds the acceptances, and runsFolder the runs that came with them.
	acceptedFolder, runsFolder = "accepted", "runs"
	// anchorsFolder holds the summaries of the anchors that a watch deleted.
	anchorsFolder = "anchors"
	nameLayout    = "20060102T150405Z"
)

// Accept makes a run the anchor of its series, and copies it into the history if it is not there.
// It returns the path of the entry that says so.
func (f *Folder) Accept(ctx context.Context, dir, reason string, by []string, signer *keys.Signer) (string, error) {
	if err := folder.Run.Check(dir); err != nil {
		return "", err
	}
	run, err := Summarize(ctx, dir, f.Trust...)
	if err != nil {
		return "", err
	}
	now := time.Now().UTC()
	name := fmt.Sprintf("%s-%.12s", now.Format(nameLayout), strings.TrimPrefix(run.Digest, "sha256:"))
	out := f.Path(path.Join(acceptedFolder, name))
	if err := save.CheckOut(out, dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(f.Dir, 0o777); err != nil {
		return "", err
	}
	c, err := f.Read(ctx)
	if err != nil {
		return "", err
	}
	same := func(m series.Member) bool { return m.ID == run.ID }
	whole := slices.ContainsFunc(c.Members, func(m series.Member) bool { return same(m) && !m.Thinned })
	h, err := series.New(append(slices.DeleteFunc(c.Members, same), series.Member{Summary: run}), nil, by)
	if err != nil {
		return "", err
	}
	if unfit := h.Find(run.ID).Unfit; unfit != "" {
		return "", fmt.Errorf("%s cannot be the anchor, since %s\nhint: measure it again", dir, unfit)
	}
	if err := f.writeEntry(ctx, out, series.Entry{Run: *run, Accepted: &series.Acceptance{At: now, Reason: secret.Scrub(reason)}}, signer); err != nil || whole {
		return out, err
	}
	return out, save.Whole(f.Path(path.Join(runsFolder, name)), func(copied string) error { return folder.Copy(dir, copied, nil, folder.RefuseExisting) })
}

// SaveAnchors returns what one call of Prune needs so that no series loses its anchor, and with it the memory of a
// regression. A run that was accepted stays, and the oldest leaves its summary.
func (f *Folder) SaveAnchors(ctx context.Context, signer *keys.Signer) func(Check) (stays bool, err error) {
	read := sync.OnceValues(func() ([]series.Member, error) {
		c, err := f.Read(ctx)
		if err != nil {
			return nil, err
		}
		return series.Anchors(c.Members, []string{series.ByURL})
	})
	return func(leaving Check) (bool, error) {
		anchors, err := read()
		i := slices.IndexFunc(anchors, func(m series.Member) bool { return m.Path == leaving.Name && !m.Thinned })
		if i < 0 || anchors[i].Accepted != nil {
			return i >= 0, err
		}
		out := f.Path(path.Join(anchorsFolder, leaving.Name))
		if folder.Entry.Check(out) == nil { // An earlier try could not delete the run.
			return false, nil
		}
		return false, f.writeEntry(ctx, out, series.Entry{Run: *anchors[i].Summary}, signer)
	}
}

// writeEntry leaves none that the history would not trust.
func (f *Folder) writeEntry(ctx context.Context, out string, e series.Entry, signer *keys.Signer) error {
	e.Schema = series.EntrySchema
	text, err := jsonfile.Marshal(e)
	if err != nil {
		return err
	}
	return save.Whole(out, func(dir string) error {
		if err := errors.Join(os.Mkdir(dir, 0o777), os.WriteFile(filepath.Join(dir, folder.EntryFile), text, 0o644)); err != nil {
			return err
		}
		if _, err := signer.Sign(ctx, dir, folder.Entry.Predicate()); err != nil {
			return err
		}
		_, err := folder.OpenEntry(ctx, dir, f.Trust...)
		if folder.NotTrusted(err) {
			return errors.New("this signer alone is not enough for the history to trust an entry, so nothing was changed\nhint: give a trusted key as --sign-key")
		}
		return err
	})
}

// Thin replaces runs by their signed summaries, and returns how many. It leaves alone those that lie
// behind a link, or in a comparison, whose signature covers them.
func (f *Folder) Thin(ctx context.Context, runs []series.Member, signer *keys.Signer) (thinned int, err error) {
	for _, m := range runs {
		if !f.owns(m.Path) {
			continue
		}
		// The summary is there before the run goes, so a crash loses nothing of the series.
		dir, draft := f.Path(m.Path), f.Path(m.Path)+"-thinned"
		if err := f.writeEntry(ctx, draft, series.Entry{Run: *m.Summary}, signer); err != nil {
			return thinned, err
		}
		if err := errors.Join(removeRun(dir), os.Rename(draft, dir)); err != nil {
			return thinned, err
		}
		delete(f.seen, m.Path)
		thinned++
	}
	return thinned, nil
}

func (f *Folder) owns(member string) bool {
	for name := member; ; name = path.Dir(name) {
		if _, err := os.Lstat(filepath.Join(f.Path(name), folder.ComparisonFile)); err == nil {
			return false
		}
		if name == "." {
			return member != name
		}
		if info, err := os.Lstat(f.Path(name)); err != nil || !info.IsDir() {
			return false
		}
	}
}
