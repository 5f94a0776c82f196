// Package history keeps a folder of signed runs: it finds and verifies them, accepts one as the anchor,
// thins old ones to their summaries, and keeps the notes of a watch that adds to it.
package history

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/signing"
)

// A Folder holds runs and entries at any depth.
type Folder struct {
	Dir string
	// Trust lists the signers that each must have. With none it need only be unchanged since it was signed.
	Trust []signing.Policy

	// seen spares a watch verifying all its runs again after each check.
	seen map[string]found
}

// Contents is what a folder holds, with each run once.
type Contents struct {
	Members []series.Member
	LeftOut []series.LeftOut
	// Untrusted is the error of the first folder whose signatures or figures do not hold.
	Untrusted error

	unopened []found
}

// A found is a folder of a history, before and after it is opened.
type found struct {
	series.Member
	kind folder.Kind
	err  error
}

// Path returns where a member's folder is.
func (f *Folder) Path(member string) string { return filepath.Join(f.Dir, filepath.FromSlash(member)) }

// Read verifies each folder that it has not seen before. It changes nothing in the history.
func (f *Folder) Read(ctx context.Context) (*Contents, error) {
	if info, err := os.Stat(f.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s: no such folder", f.Dir)
	}
	all := f.find(".", nil)
	var opening errgroup.Group
	opening.SetLimit(runtime.GOMAXPROCS(0))
	for i := range all {
		if known, ok := f.seen[all[i].Path]; ok && known.err == nil {
			all[i] = known
		} else if all[i].err == nil {
			opening.Go(func() error {
				all[i].err = f.open(ctx, &all[i])
				return ctx.Err()
			})
		}
	}
	if err := opening.Wait(); err != nil {
		return nil, err
	}
	f.seen = map[string]found{}
	for _, one := range all {
		f.seen[one.Path] = one
	}
	return gather(all), nil
}

// find follows links, but not back into a folder above. Hidden folders, such as .git, hold no runs.
func (f *Folder) find(name string, above []os.FileInfo) (all []found) {
	dir := f.Path(name)
	info, err := os.Stat(dir)
	if err == nil && (!info.IsDir() || slices.ContainsFunc(above, func(a os.FileInfo) bool { return os.SameFile(a, info) })) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if kind := kindOf(entries); kind != "" || err != nil {
		return []found{{series.Member{Path: name}, kind, err}}
	}
	for _, e := range entries {
		if !e.Type().IsRegular() && !strings.HasPrefix(e.Name(), ".") {
			all = append(all, f.find(path.Join(name, e.Name()), append(slices.Clip(above), info))...)
		}
	}
	return all
}

// kindOf is empty for a folder that is neither a run nor an entry. One that is signed, and is nothing
// else, is a run that lost its files.
func kindOf(entries []os.DirEntry) folder.Kind {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name })
	}
	switch {
	case has(runFile) || has("phases.jsonl") || has("requests.jsonl") && has("report.json"):
		return folder.Run
	case has(folder.EntryFile):
		return folder.Entry
	case has("signatures") && !has(folder.VerdictFile) && !has(folder.ComparisonFile):
		return folder.Run
	}
	return ""
}

func (f *Folder) open(ctx context.Context, one *found) (err error) {
	if one.kind == folder.Run {
		one.Summary, err = Summarize(ctx, f.Path(one.Path), f.Trust...)
		return err
	}
	e, err := folder.OpenEntry(ctx, f.Path(one.Path), f.Trust...)
	if err == nil {
		one.Summary, one.Thinned, one.Accepted = &e.Run, true, e.Accepted
	}
	return err
}

// Claims returns what the folders that were left out say of themselves, as far as they can be read.
func (f *Folder) Claims(c *Contents) (all []series.Member) {
	for _, one := range c.unopened {
		dir := f.Path(one.Path)
		if e, err := folder.ReadEntry(dir); err == nil {
			all = append(all, series.Member{Summary: &e.Run, Path: one.Path, Accepted: e.Accepted})
		} else if run, err := folder.ReadRun(dir); err == nil {
			run.Config, _ = setup.Read(dir) // Without it the run is of another series.
			if s, err := series.Summarize(run, nil); err == nil {
				all = append(all, series.Member{Summary: s, Path: one.Path})
			}
		}
	}
	return all
}

// gather makes one member of a run, its copies and the entries about it.
func gather(all []found) *Contents {
	c := new(Contents)
	places := map[string]int{}
	for _, one := range all {
		if one.err != nil {
			reason, _, _ := strings.Cut(one.err.Error(), "\n")
			c.LeftOut = append(c.LeftOut, series.LeftOut{Path: one.Path, Reason: reason})
			c.unopened = append(c.unopened, one)
			if c.Untrusted == nil && folder.NotTrusted(one.err) {
				c.Untrusted = one.err
			}
			continue
		}
		i, seen := places[one.ID]
		if !seen {
			places[one.ID] = len(c.Members)
			c.Members = append(c.Members, one.Member)
			continue
		}
		m := &c.Members[i]
		if !m.Thinned && !one.Thinned && m.Digest != one.Digest {
			c.LeftOut = append(c.LeftOut, series.LeftOut{Path: one.Path, Reason: "it is the run " + m.Path + " again, with other evidence"})
		}
		if m.Thinned && !one.Thinned {
			m.Summary, m.Path, m.Thinned = one.Summary, one.Path, false
		}
		if one.Accepted != nil && (m.Accepted == nil || one.Accepted.At.After(m.Accepted.At)) {
			m.Accepted = one.Accepted
		}
	}
	return c
}
