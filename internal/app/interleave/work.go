package interleave

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/app/resume"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/internal/target/service"
	"github.com/assay/assay/report"
)

// work is how far a command has got, beside the marks of its runs. Its exported fields are in the checkpoint.
type work struct {
	// Stage names the schedule that is under way, which the next four are of.
	Stage string `json:"stage"`
	ID    string `json:"id"`
	Turns int    `json:"turns"`
	// Turned lists the sides that have had their block of the turn under way.
	Turned []string `json:"turned"`
	// Measured is set once any round has begun.
	Measured bool `json:"measured"`

	Elapsed   time.Duration       `json:"elapsed_ns"`
	Paces     measure.Paces       `json:"paces"`
	Unstarted []compare.Unstarted `json:"unstarted"`
	Resumed   []report.Resumption `json:"resumed"`
	// Up is set from the start of a server until it is seen to be down.
	Up *startedServer `json:"up"`

	checkpoint *resume.Checkpoint
	// placed is set once this process knows where it takes the work up.
	placed bool
}

type startedServer struct {
	Name string `json:"name"`
	service.Trace
}

// newWork keeps no checkpoint.
func newWork() *work {
	return &work{Paces: measure.Paces{}, checkpoint: new(resume.Checkpoint), placed: true}
}

// openWork begins some work or takes it up, and stops the server that a killed process left running. The caller
// must close the checkpoint.
func openWork(ctx context.Context, o resume.Options, targets []Target) (_ *work, err error) {
	w := newWork()
	o.Progress, o.Notes = w, targets[0].Progress
	for _, t := range targets {
		t.StartCommand = t.Start
		o.Work.Targets = append(o.Work.Targets, t.Options)
	}
	if w.checkpoint, err = resume.Open(ctx, o); err != nil {
		return nil, err
	}
	w.placed = !w.checkpoint.Resumed()
	for _, t := range targets {
		if w.Up != nil && w.Up.Name == t.Endpoint.Name {
			if err := w.stopLeft(ctx, t); err != nil {
				w.checkpoint.Close()
				return nil, fmt.Errorf("%s: %w", t.Endpoint.Name, err)
			}
		}
	}
	return w, nil
}

func (w *work) stopLeft(ctx context.Context, t Target) error {
	e, err := endpoint.New(t.Endpoint)
	if err != nil {
		return err
	}
	t.Progress.Note("[%s] stopping the server, if the interrupted command left it running", t.Endpoint.Name)
	s := service.Service{Ready: func(ctx context.Context) bool { return engine.Answers(ctx, e) }}
	if err := s.StopLeft(ctx, w.Up.Trace, t.Stop); err != nil {
		return errors.New(e.Secrets.Redact(err.Error()))
	}
	w.Up = nil
	return nil
}

// enter begins a schedule, unless it is the one that was under way.
func (w *work) enter(stage string) {
	if w.Stage != stage {
		w.Stage, w.ID, w.Turns, w.Turned, w.Measured, w.Elapsed = stage, uuid.NewString(), 0, nil, false, 0
	}
}

// takeUp notes where the work goes on, the first time that a process has anything to do.
func (w *work) takeUp(where string) {
	if !w.placed {
		w.placed, w.Resumed = true, append(w.Resumed, report.Resumption{At: time.Now().UTC(), Where: where})
	}
}

func (w *work) passedOver(name string) bool {
	return slices.ContainsFunc(w.Unstarted, func(u compare.Unstarted) bool { return u.Name == name })
}
