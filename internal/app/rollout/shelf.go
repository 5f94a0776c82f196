package rollout

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/store/folder"
)

const subjectBytes = 8

// duelName matches a duel's number and subject. Nothing of another name is read or deleted.
var duelName = regexp.MustCompile(`^duel-(\d{6,9})-([0-9a-f]{16})$`)

// A shelf is the folder that holds a listener's last duels.
type shelf struct {
	dir  string
	keep int
	lock io.Closer
}

type keptDuel struct {
	number       int
	subject, dir string
}

func verdictIn(duelDir string) string { return filepath.Join(duelDir, "verdict") }

func (d keptDuel) judged() bool {
	_, err := os.Stat(verdictIn(d.dir))
	return !os.IsNotExist(err)
}

func openShelf(dir string, keep int) (*shelf, error) {
	if _, err := folder.KindOf(dir); err == nil {
		return nil, fmt.Errorf("%s holds a run, a comparison or a verdict, which duels inside it would alter\nhint: give the listener a folder of its own", dir)
	}
	lock, err := folder.Lock(dir, "listener.lock", fmt.Errorf("another listener is using %s\nhint: give each its own folder", dir))
	if err != nil {
		return nil, err
	}
	return &shelf{dir: dir, keep: keep, lock: lock}, nil
}

func (s *shelf) close() { _ = s.lock.Close() }

// list returns the duels, oldest first.
func (s *shelf) list() (duels []keptDuel, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if match := duelName.FindStringSubmatch(entry.Name()); match != nil {
			number, _ := strconv.Atoi(match[1])
			duels = append(duels, keptDuel{number, match[2], filepath.Join(s.dir, entry.Name())})
		}
	}
	slices.SortFunc(duels, func(a, b keptDuel) int { return cmp.Compare(a.number, b.number) })
	return duels, err
}

// add makes room for a duel, and then its folder. Duels that gave no verdict go first, so that an
// outage pushes no verdicts out.
func (s *shelf) add(subject string) (string, error) {
	duels, err := s.list()
	if err != nil {
		return "", err
	}
	number, room := 1, s.keep-1
	for _, d := range slices.Backward(duels) {
		number = max(number, d.number+1)
		if d.judged() && room > 0 {
			room--
		} else if err := os.RemoveAll(d.dir); err != nil {
			return "", err
		}
	}
	dir := filepath.Join(s.dir, fmt.Sprintf("duel-%06d-%s", number, subject))
	return dir, os.Mkdir(dir, 0o777)
}
