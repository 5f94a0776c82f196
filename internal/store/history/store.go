package history

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/store/folder"
)

const (
	lockFile   = "watch.lock"
	noteSuffix = ".json"
	// draftFile becomes a note by a rename, so that no reader sees half of one.
	draftFile = "watch.draft"
)

// entryName matches a check's folder and its note.
var entryName = regexp.MustCompile(`^((\d{6,12})-\d{8}T\d{6}Z)(\.json)?$`)

// A Log is the checks that a folder holds.
type Log struct {
	// Checks are in the order in which they were made, whatever the clock did.
	Checks []Check `json:"checks"`
	// Unread says what is wrong with each note that is left out.
	Unread []string `json:"unread,omitempty"`

	highest int
}

// ReadLog lists a folder's checks. It changes nothing, and a watch may be running.
func ReadLog(dir string) (Log, error) {
	var h Log
	entries, err := os.ReadDir(dir)
	if err != nil {
		return h, err
	}
	for _, entry := range entries {
		match := entryName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		number, _ := strconv.Atoi(match[2])
		h.highest = max(h.highest, number)
		if match[3] == "" {
			continue
		}
		var c Check
		path := filepath.Join(dir, entry.Name())
		switch err := jsonfile.Load(path, Schema, &c); {
		case errors.Is(err, os.ErrNotExist): // pruned just now
		case err != nil:
			h.Unread = append(h.Unread, err.Error())
		case c.Name != match[1] || c.Number != number:
			h.Unread = append(h.Unread, path+" is the note of another check")
		default:
			h.Checks = append(h.Checks, c)
		}
	}
	slices.SortStableFunc(h.Checks, func(a, b Check) int { return cmp.Compare(a.Number, b.Number) })
	return h, nil
}

// A Store is a history that one watch may add to.
type Store struct {
	Log
	dir  string
	lock io.Closer
}

// Open locks a folder, as folder.Lock does.
func Open(dir string) (*Store, error) {
	lock, err := folder.Lock(dir, lockFile, fmt.Errorf("another watch is using %s\nhint: give each watch its own folder; assay watch --trend %[1]s shows this one", dir))
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, lock: lock}
	if s.Log, err = ReadLog(dir); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	for i, c := range s.Checks {
		if c.Outcome == Unfinished && c.Run == "" {
			s.Checks[i].Run = runID(s.Path(c.Name))
			_ = s.write(s.Checks[i]) // if this fails, the next Open finds the id again
		}
	}
	return s, nil
}

// Close lets another watch have the folder.
func (s *Store) Close() error { return s.lock.Close() }

// Path returns the folder of a check's run.
func (s *Store) Path(name string) string { return filepath.Join(s.dir, name) }

// Begin notes a check before its run exists, so that even a run that is killed is known to be the
// watch's own. The check is to be given to End, whatever the error.
func (s *Store) Begin(subject Subject, now time.Time) (Check, error) {
	now = now.UTC()
	c := Check{Schema: Schema, Started: now, Outcome: Unfinished, Subject: subject, LastSuccess: s.LastSuccess(subject)}
	for taken := true; taken; {
		s.highest++
		c.Number, c.Name = s.highest, fmt.Sprintf("%06d-%s", s.highest, now.Format("20060102T150405Z"))
		_, err := os.Lstat(s.Path(c.Name))
		taken = err == nil
	}
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return c, err
	}
	return c, s.write(c)
}

// End adds a check to the history, in memory even if its note cannot be written.
func (s *Store) End(c Check) error {
	if c.Run == "" {
		c.Run = runID(s.Path(c.Name))
	}
	s.Checks = append(s.Checks, c)
	return s.write(c)
}

// LastSuccess returns when a check of the subject last ended OK, or the zero time.
func (s *Store) LastSuccess(subject Subject) time.Time {
	for _, c := range slices.Backward(s.Checks) {
		if c.Subject == subject {
			return c.LastSuccess
		}
	}
	return time.Time{}
}

func (s *Store) write(c Check) error {
	data, err := jsonfile.Marshal(c)
	if err != nil {
		return err
	}
	draft := filepath.Join(s.dir, draftFile)
	if err := os.WriteFile(draft, data, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, s.Path(c.Name)+noteSuffix)
}

// Prune keeps the latest so many checks that have a run, and as many that have none, so that an
// outage does not push out the runs from before it. What it cannot delete it tries again next time.
// leaving is told of each check that is due to go, and may save it.
func (s *Store) Prune(keep int, leaving func(Check) (stays bool, err error)) error {
	var kept []Check
	var errs []error
	seen := map[bool]int{} // by whether the check has a run
	for _, c := range slices.Backward(s.Checks) {
		seen[c.Run != ""]++
		if seen[c.Run != ""] > keep {
			stays, err := leaving(c)
			if !stays && err == nil {
				if err = s.remove(c); err == nil {
					continue
				}
			}
			errs = append(errs, err)
		}
		kept = append(kept, c)
	}
	slices.Reverse(kept)
	s.Checks = kept
	return errors.Join(errs...)
}

// remove deletes a check's note, and its folder only if that still holds the run that the check made.
func (s *Store) remove(c Check) error {
	dir := s.Path(c.Name)
	if c.Run != "" && runID(dir) == c.Run {
		if err := removeRun(dir); err != nil {
			return err
		}
	}
	if err := os.Remove(dir + noteSuffix); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

const runFile = "run.json"

// removeRun deletes run.json last, so that a removal that is cut short can be taken up again.
func removeRun(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err == nil && entry.Name() != runFile {
			err = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// runID returns the id of the run in a folder, and nothing for a link or anything else.
func runID(dir string) string {
	var run struct {
		ID string `json:"id"`
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || jsonfile.Load(filepath.Join(dir, runFile), "assay.run/v1", &run) != nil {
		return ""
	}
	return run.ID
}
