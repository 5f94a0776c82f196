package measure

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/base/strict"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/report"
)

// ErrOtherServer means that a run was to be resumed against a server that is not as it was.
var ErrOtherServer = errors.New("the server is not the one that was being measured")

// Resume has a run go on from a mark. Nothing in its folder changes until the server has been checked.
type Resume struct {
	Mark *Mark
	// Where names the place, if the caller knows it better than by its phase.
	Where string
	// Unseal is called before the first change to the folder.
	Unseal func() error
}

// endings are what a folder gains when its run is finished and signed. The signatures are the first to go.
var endings = []string{"signatures", "report.json", "report.html", "stages.jsonl", "stage-sources.json"}

func isEnding(name string) bool {
	return slices.Contains(endings, name) || strings.HasSuffix(name, ".tmp")
}

// recall checks the folder against the mark, and takes up the numbering, the clock and the caps where they stood.
func (r *Runner) recall() error {
	dir, m, s := r.options.Dir, r.options.Resume.Mark, r.sender
	if err := r.digests.check(dir, m); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if _, marked := m.Files[name]; !marked && !isEnding(name) && !slices.Contains([]string{runFile, CheckpointFile, ".DS_Store"}, name) {
			return frozen.Mismatchf("%s is no part of the run, and would be signed with it\nhint: move it out of the folder", filepath.Join(dir, name))
		}
	}
	var stored report.Run
	if err := jsonfile.Load(filepath.Join(dir, runFile), "assay.run/v1", &stored); err != nil {
		return frozen.Mismatchf("%w", err)
	}
	r.journal.run = m.Run
	r.journal.run.Schema, r.journal.run.Resumed = stored.Schema, stored.Resumed
	if canonical(stored) != canonical(r.journal.run) || len(stored.Resumed) < len(m.Run.Resumed) || len(m.Phases) != len(r.plan.Phases) {
		return frozen.Mismatchf("%s has changed since the run was interrupted", filepath.Join(dir, runFile))
	}
	passed := time.Since(m.Run.Started)
	for rec, err := range report.Records(dir) {
		if err != nil {
			return err
		}
		s.lastUnmeasured--
		s.budget.Recall(rec)
		passed = max(passed, time.Duration(rec.SentUS+rec.EndUS)*time.Microsecond+time.Second) // The clock may have been set back.
	}
	s.origin, s.nextSeq = time.Now().Add(-passed), m.NextSeq
	s.unforced.Store(m.Unforced)
	r.journal.findings, r.journal.sawServerTimes = slices.Clone(m.Findings), m.SawServerTimes
	return nil
}

func canonical(run report.Run) string {
	text, _ := json.Marshal(run) // It was read from JSON.
	return string(text)
}

// checkSameServer holds what the server says of itself now against what it said when the run began.
func (r *Runner) checkSameServer(now report.Run) error {
	type identity struct {
		Model       string        `json:"model"`
		Engine      report.Engine `json:"engine"`
		Temperature *float64      `json:"temperature"`
		Fields      string        `json:"optional_fields"`
		Routes      string        `json:"routes"`
	}
	of := func(run report.Run) *identity {
		return &identity{run.Target.Model, run.Engine, run.Target.Temperature, strings.Join(run.Target.Fields, ", "), run.Target.RouteSummary()}
	}
	if d := strict.Diff(of(r.journal.run), of(now), strict.Options{}); d != nil {
		return fmt.Errorf("%w: %s was %s, and is now %s\nhint: bring that server back, or start afresh in another folder", ErrOtherServer, d.Path, d.A, d.B)
	}
	return nil
}

// reopen takes the folder back to the mark. It needs no server, and does nothing to a run that is open or new.
func (r *Runner) reopen() error {
	resume, j, dir := r.options.Resume, r.journal, r.options.Dir
	if resume == nil || r.Opened() {
		return nil
	}
	if err := resume.Unseal(); err != nil {
		return err
	}
	if err := rewind(dir, resume.Mark); err != nil {
		return err
	}
	for i, m := range resume.Mark.Phases {
		if i == len(r.phases) {
			r.phases = append(r.phases, &phase{Phase: r.plan.Phases[i], run: r, sender: r.sender, journal: j})
		}
		m.restore(r.phases[i])
	}
	j.run.Resumed = append(j.run.Resumed, report.Resumption{At: time.Now().UTC(), Where: cmp.Or(resume.Where, r.unfinished())})
	writer, err := report.Reopen(dir, j.run, resume.Mark.Files[requestsFile].Size)
	if err != nil {
		return err
	}
	j.writer = writer
	if err := jsonfile.Load(filepath.Join(dir, runFile), j.run.Schema, &j.run); err != nil {
		return err
	}
	j.note("%s", resumedText(j.run.Resumed[len(j.run.Resumed)-1]))
	for rec, err := range report.Records(dir) {
		if err != nil {
			return err
		} else if j.onRecord != nil {
			j.onRecord(rec)
		}
	}
	return nil
}

// rewind cuts every file but the records back to the mark, and removes what ends a run.
func rewind(dir string, m *Mark) error {
	drafts, err := os.ReadDir(dir)
	names := slices.Clone(endings)
	for _, entry := range drafts {
		if isEnding(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		err = cmp.Or(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	for name, prefix := range m.Files {
		if name != requestsFile {
			err = cmp.Or(err, os.Truncate(filepath.Join(dir, filepath.Base(name)), prefix.Size))
		}
	}
	return err
}

// unfinished names the first thing that a run on its own has still to do.
func (r *Runner) unfinished() string {
	for _, p := range r.phases {
		switch {
		case p.log.Skipped != "":
		case p.Search != nil && p.searching.Finished == 0:
			return fmt.Sprintf("step %d of the search %s", p.searching.Steps+1, p.Name)
		case p.Search == nil && p.rounds == 0:
			return "phase " + p.Name
		}
	}
	return "its end"
}

func resumedText(r report.Resumption) string {
	text := fmt.Sprintf("after an interruption the work was resumed at %s, on %s UTC", r.Where, r.At.Format(time.DateTime))
	if r.SetAside > 0 {
		text += fmt.Sprintf("; what was unfinished is sent anew, and its %s (%s failed) count only as spent", words.Plural(r.SetAside, "request"), words.Count(r.Failed))
	}
	return text
}

// noteResumed puts each resumption among the findings.
func (r *Runner) noteResumed() {
	for _, resumption := range r.journal.run.Resumed {
		text := resumedText(resumption)
		if r.options.Timing.spans() || r.poller != nil {
			text += "; the server's spans and polled times from before it are lost"
		}
		r.journal.findings = append(r.journal.findings, report.Finding{Code: "resumed", Message: text})
	}
}

// progressed says that what has been measured so far will not be measured again.
func (r *Runner) progressed() {
	if r.options.OnProgress != nil {
		r.options.OnProgress()
	}
}
