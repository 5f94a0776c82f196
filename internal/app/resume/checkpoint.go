// Package resume keeps a checkpoint of long work in its folder, and takes the work up from there.
//
// A checkpoint holds digests of all that was finished, so a folder that has changed since is refused. It is not
// signed while the work goes on: it shows accidents and edits, and not a forger who may write to the folder.
package resume

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

// A Mode says what a command does about checkpoints.
type Mode int

// The modes.
const (
	Never Mode = iota // it keeps none
	Keep              // it starts in an empty folder, and keeps one
	GoOn              // it goes on from the one in its folder, if the folder is not empty
)

const schema = "assay.resume/v1"

// A Checkpoint belongs to one command's folder. Its methods are for one goroutine.
type Checkpoint struct {
	dir     string
	mode    Mode
	notes   *progress.Printer
	state   state
	lock    *flock.Flock
	resumed bool
	// derived lists what was made of the interrupted runs, and goes before they change.
	derived []string
	warned  bool
}

type state struct {
	Work json.RawMessage `json:"work"`
	// Marks has the runs that are under way, and Finished the digests of the others, by their paths in the folder.
	Marks    map[string]json.RawMessage `json:"marks"`
	Finished map[string]string          `json:"finished"`
	// Progress is the command's own.
	Progress any `json:"progress"`
}

type stored struct {
	Schema string          `json:"schema"`
	SHA256 string          `json:"sha256"`
	State  json.RawMessage `json:"state"`
}

// Options say whose work a folder holds.
type Options struct {
	Dir  string
	Mode Mode
	Work Work
	// Progress points to what the command keeps beside its runs' marks. Open fills it in.
	Progress any
	Signer   *keys.Signer
	Notes    *progress.Printer
}

// Open returns the checkpoint of new work, or of the same work that was interrupted. It changes no file.
// The caller must call Close.
func Open(ctx context.Context, o Options) (_ *Checkpoint, err error) {
	c := &Checkpoint{dir: o.Dir, mode: o.Mode, notes: o.Notes, state: state{Marks: map[string]json.RawMessage{}, Finished: map[string]string{}, Progress: o.Progress}}
	if o.Mode == Never {
		return c, nil
	}
	work, err := o.Work.describe()
	if err != nil {
		return nil, err
	}
	c.state.Work = work
	if err := CheckFree(o.Dir); err == nil || o.Mode == Keep {
		if o.Mode == GoOn {
			o.Notes.Note("%s holds nothing to resume, so the work starts from its beginning", o.Dir)
		}
		return c, err
	}
	if !c.takeLock() {
		return nil, fmt.Errorf("%s is still being written by another assay\nhint: wait for that one, or end it first", o.Dir)
	}
	c.resumed, c.state.Work = true, nil
	if err = c.read(); err == nil {
		err = c.checkSigned(ctx, o.Signer)
	}
	if err == nil {
		err = checkSameWork(o.Dir, c.state.Work, work)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// CheckFree is report.CheckFree, and points to --resume where that would do.
func CheckFree(dir string) error {
	err := report.CheckFree(dir)
	if _, absent := os.Stat(filepath.Join(dir, measure.CheckpointFile)); err != nil && absent == nil {
		return fmt.Errorf("--out: %w\nhint: it holds unfinished work, which --resume goes on with", err)
	} else if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

func (c *Checkpoint) path() string { return filepath.Join(c.dir, measure.CheckpointFile) }

// takeLock locks the folder itself, since a file in it would be signed. Windows cannot do that, but there the
// records of a running process cannot be replaced.
func (c *Checkpoint) takeLock() bool {
	if c.lock != nil || runtime.GOOS == "windows" {
		return true
	}
	c.lock = flock.New(c.dir, flock.SetFlag(os.O_RDONLY))
	free, unsupported := c.lock.TryLock()
	return free || unsupported != nil
}

func (c *Checkpoint) read() error {
	text, err := os.ReadFile(c.path())
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s holds no unfinished work: it is finished, or has no %s\nhint: assay show reads it; give another --out to measure again", c.dir, measure.CheckpointFile)
	} else if err != nil {
		return err
	}
	var file stored
	if err := frozen.Decode(c.path(), text, schema, &file); err != nil {
		return err
	} else if sum(file.State) != file.SHA256 {
		return frozen.Mismatchf("%s has changed since it was written", c.path())
	}
	return json.Unmarshal(file.State, &c.state)
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// checkSigned holds whatever bears a signature to it, since the user's own will take its place.
func (c *Checkpoint) checkSigned(ctx context.Context, signer *keys.Signer) error {
	dirs := []string{c.dir}
	for name := range c.state.Marks {
		if name != "." {
			dirs = append(dirs, filepath.Join(c.dir, name))
		}
	}
	for _, dir := range dirs {
		if err := CheckOwn(ctx, dir, signer); err != nil {
			return err
		}
	}
	for name, want := range c.state.Finished {
		dir := filepath.Join(c.dir, name)
		if got, err := signing.Digest(ctx, dir); err != nil || got != want {
			return frozen.Mismatchf("%s is missing, or has changed since it was finished", dir)
		}
	}
	return nil
}

// CheckOwn refuses a signed folder that does not hold, or that is not the user's. A keyless signer has no key to know it by.
func CheckOwn(ctx context.Context, dir string, signer *keys.Signer) error {
	if _, err := os.Lstat(filepath.Join(dir, "signatures")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	kind, err := folder.KindOf(dir)
	if err == nil && signer.Fingerprint() == "" {
		_, err = signing.Unchanged(ctx, dir, kind.Predicate())
	} else if err == nil {
		_, err = signing.Verify(ctx, dir, kind.Predicate(), signer.OwnPolicy(ctx))
	}
	if err != nil {
		return fmt.Errorf("%s is not resumed, since that would sign it anew: %w", dir, err)
	}
	return nil
}

// Resumed reports whether the work was begun by another process.
func (c *Checkpoint) Resumed() bool { return c.resumed }

// Kept reports whether the folder has a checkpoint to go on from.
func (c *Checkpoint) Kept() bool {
	_, err := os.Stat(c.path())
	return c.dir != "" && err == nil
}

// Outdates names what an interrupted command may have made of its partial runs. It is removed, in
// this order, before anything else in the folder changes.
func (c *Checkpoint) Outdates(paths ...string) {
	if c.resumed {
		c.derived = append(c.derived, paths...)
	}
}

func (c *Checkpoint) unseal() error {
	for ; len(c.derived) > 0; c.derived = c.derived[1:] {
		if err := os.RemoveAll(c.derived[0]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checkpoint) name(dir string) string {
	name, _ := filepath.Rel(c.dir, dir) // A run lies in the folder.
	return filepath.ToSlash(name)
}

// Attach has the run that o describes go on from its mark, if it has one. where may be empty.
func (c *Checkpoint) Attach(o *measure.Options, where string) error {
	text := c.state.Marks[c.name(o.Dir)]
	if text == nil {
		return c.Clear(o.Dir)
	}
	o.Resume = &measure.Resume{Where: where, Unseal: c.unseal}
	return json.Unmarshal(text, &o.Resume.Mark)
}

// Clear removes what an interrupted command left at the place of a run that had measured nothing.
func (c *Checkpoint) Clear(dir string) error {
	if !c.resumed || report.CheckFree(dir) == nil {
		return nil
	} else if c.name(dir) == "." {
		return frozen.Mismatchf("%s has no mark of its run", c.path())
	}
	return errors.Join(c.unseal(), os.RemoveAll(dir))
}

// Mark notes how far a run has got, for the next Save. If it cannot, no checkpoint is saved any more, and the last one holds.
func (c *Checkpoint) Mark(dir string, r *measure.Runner) {
	if c.mode == Never {
		return
	}
	m, err := r.Mark()
	if err == nil {
		c.state.Marks[c.name(dir)], err = json.Marshal(m)
	}
	if err != nil {
		c.warn(err)
		c.mode = Never
	}
}

// Finish notes that a run is signed and will not change, for the next Save.
func (c *Checkpoint) Finish(ctx context.Context, dir string) (err error) {
	delete(c.state.Marks, c.name(dir))
	c.state.Finished[c.name(dir)], err = signing.Digest(context.WithoutCancel(ctx), dir)
	return err
}

// Forget saves the checkpoint without a run that is to be removed.
func (c *Checkpoint) Forget(dir string) {
	delete(c.state.Marks, c.name(dir))
	c.Save()
}

// Finished reports whether Finish was called for a run.
func (c *Checkpoint) Finished(dir string) bool { return c.state.Finished[c.name(dir)] != "" }

// Save writes the checkpoint, whole or not at all. A failure costs the work nothing but the chance to resume it from here.
func (c *Checkpoint) Save() {
	if c.mode == Never {
		return
	}
	if err := c.write(); err != nil {
		c.warn(err)
	}
}

func (c *Checkpoint) write() error {
	state, err := json.Marshal(c.state)
	if err := errors.Join(err, c.unseal(), os.MkdirAll(c.dir, 0o777)); err != nil {
		return err
	}
	c.takeLock()
	text, err := json.Marshal(stored{schema, sum(state), state})
	if err != nil {
		return err
	}
	draft := c.path() + ".tmp"
	defer os.Remove(draft) // if it is still there
	if err := os.WriteFile(draft, text, 0o666); err != nil {
		return err
	}
	return os.Rename(draft, c.path())
}

func (c *Checkpoint) warn(err error) {
	if !c.warned {
		c.notes.Note("warning: the checkpoint for --resume is not up to date: %v", err)
	}
	c.warned = true
}

// Remove ends the work: nothing more is to be resumed.
func (c *Checkpoint) Remove() error {
	if c.mode = Never; !c.Kept() {
		return nil
	}
	return errors.Join(c.unseal(), os.RemoveAll(c.path()+".tmp"), os.RemoveAll(c.path()))
}

// Close lets another process have the folder.
func (c *Checkpoint) Close() {
	if c.lock != nil {
		_ = c.lock.Close()
	}
}
