package measure

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/report"
)

// CheckpointFile is where a command that can be resumed keeps its marks. It may lie in a run's own folder.
const CheckpointFile = "resume.json"

const runFile, requestsFile = "run.json", "requests.jsonl"

// A Mark is how far a run had got at a moment when nothing was in flight.
type Mark struct {
	Run report.Run `json:"run"`
	// Files has the part of each file that was written by then.
	Files          map[string]Prefix `json:"files"`
	Phases         []phaseMark       `json:"phases"`
	Findings       []report.Finding  `json:"findings"`
	NextSeq        int64             `json:"next_seq"`
	Unforced       int64             `json:"unforced"`
	SawServerTimes bool              `json:"saw_server_times"`
}

// A Prefix is the start of a file.
type Prefix struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

type phaseMark struct {
	Log    report.PhaseLog `json:"log"`
	Begun  bool            `json:"begun"`
	Pace   time.Duration   `json:"pace_ns"`
	Blocks int             `json:"blocks"`
	Rounds int             `json:"rounds"`
	Sent   int64           `json:"sent"`
	Ended  int64           `json:"ended"`
	Search searchState     `json:"search"`
}

// Mark returns how far an open run has got. Call it from OnProgress, or between the Runner's other methods.
func (r *Runner) Mark() (*Mark, error) {
	j, s := r.journal, r.sender
	m := &Mark{
		Run: j.run, Files: map[string]Prefix{}, Findings: slices.Clone(j.findings),
		NextSeq: s.nextSeq, Unforced: s.unforced.Load(), SawServerTimes: j.sawServerTimes,
	}
	for _, p := range r.phases {
		m.Phases = append(m.Phases, phaseMark{p.log, p.begun, p.pace, p.blocks, p.rounds, p.sent, p.ended, p.searching})
	}
	entries, err := os.ReadDir(r.options.Dir)
	for _, entry := range entries {
		if name := entry.Name(); err == nil && entry.Type().IsRegular() && name != runFile && !strings.HasPrefix(name, CheckpointFile) {
			m.Files[name], err = r.digests.advance(filepath.Join(r.options.Dir, name), 1<<62)
		}
	}
	return m, cmp.Or(j.writeErr, err)
}

func (m phaseMark) restore(p *phase) {
	p.log, p.begun, p.pace, p.blocks, p.rounds, p.sent, p.ended, p.searching = m.Log, m.Begun, m.Pace, m.Blocks, m.Rounds, m.Sent, m.Ended, m.Search
}

// digests follows files that only grow, by their paths, so that a mark reads only what is new.
type digests map[string]*digest

type digest struct {
	sum  hash.Hash
	size int64
}

// advance takes in a file up to a size. Of a log it takes only whole lines, since telemetry is being written.
func (all digests) advance(path string, size int64) (Prefix, error) {
	if all[path] == nil {
		all[path] = &digest{sum: sha256.New()}
	}
	d := all[path]
	f, err := os.Open(path)
	if err != nil {
		return Prefix{}, err
	}
	defer f.Close()
	for lines := bufio.NewReader(io.NewSectionReader(f, d.size, size-d.size)); err == nil; {
		var text []byte
		if text, err = lines.ReadBytes('\n'); err == nil || !strings.HasSuffix(path, ".jsonl") {
			d.sum.Write(text)
			d.size += int64(len(text))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return Prefix{d.size, hex.EncodeToString(d.sum.Sum(nil))}, err
}

// check refuses a folder in which anything that the mark covers has changed.
func (all digests) check(dir string, m *Mark) error {
	for name, want := range m.Files {
		path := filepath.Join(dir, filepath.Base(name))
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			return frozen.Mismatchf("%s is missing, or is no longer a plain file", path)
		}
		if got, err := all.advance(path, want.Size); err != nil {
			return err
		} else if got != want {
			return frozen.Mismatchf("%s has changed since the run was interrupted", path)
		}
	}
	return nil
}
