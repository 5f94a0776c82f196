// Package demo tells Assay's story against the simulated engine. Every figure and verdict in it is
// measured and judged as it would be for a real one.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/view/runview"

	"github.com/assay/assay/internal/base/words"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/save"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
	"github.com/assay/assay/signing"
)

// The shipped gate scenario, with more users and shorter answers, so that it takes seconds.
var shortened = []scenarios.Override{
	{Key: "arrival.concurrency", Value: "24"}, {Key: "workload.output_tokens", Value: "8"},
}

func engines() (baseline, upgrade sim.Config) {
	baseline = sim.Config{
		Version: "1.0.0", Seed: 1, Jitter: 0.05, Timings: []string{sim.ShapeVLLM},
		FirstToken: 30 * time.Millisecond, PrefillPerToken: 120 * time.Microsecond, DecodePerToken: 10 * time.Millisecond,
	}
	upgrade = baseline
	upgrade.Version, upgrade.Seed, upgrade.Slow = "1.1.0", 2, sim.Slow{Share: 0.12, Factor: 4, MissesOnly: true}
	return baseline, upgrade
}

type demo struct {
	out      io.Writer
	progress *progress.Printer
	signer   *keys.Signer
	plan     *scenarios.Plan
}

// Run tells the story on out. It leaves the runs in dir, unless that is empty.
func Run(ctx context.Context, out, notes io.Writer, dir string, signer *keys.Signer) error {
	scratch, err := os.MkdirTemp("", "assay-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	kept := dir != ""
	if !kept {
		dir = scratch
	} else if err := report.CheckFree(dir); err != nil {
		return err
	}
	d := demo{out: out, progress: progress.New(notes), signer: signer}
	if d.plan, err = scenarios.Load(ctx, "upgrade-gate", shortened...); err != nil {
		return err
	}
	before, after := filepath.Join(dir, "baseline"), filepath.Join(dir, "candidate")
	old, upgraded := engines()

	d.say("This demo measures a SIMULATED engine. No model runs, and the figures say\nnothing about any real one.")
	d.step("1. A baseline: cold and warm prompts, each state proved by the server's counts")
	rep, err := d.measure(ctx, old, before)
	if err != nil {
		return err
	}
	if err := render.Write(out, render.Text, rep, runview.Screen{}.Brief); err != nil {
		return err
	}
	d.step("2. An upgrade: the median holds, but something is wrong with it")
	if _, err := d.measure(ctx, upgraded, after); err != nil {
		return err
	}
	d.step("3. Someone halves the upgrade's cold p99 in report.json: assay verify")
	if err := d.tamper(ctx, after, filepath.Join(scratch, "tampered")); err != nil {
		return err
	}
	d.step("4. The gate, on the true runs: assay gate baseline candidate")
	if err := d.judge(ctx, before, after); err != nil {
		return err
	}
	d.say(fmt.Sprintf("\nThe truth, which the gate was not told: version %s takes %g times as long to\nprefill %s of the prompts that miss its cache.",
		upgraded.Version, upgraded.Slow.Factor, words.Percent(upgraded.Slow.Share)))
	if kept {
		d.say("\nThe runs are kept: assay verify " + sanitize.Line(before))
	}
	d.say("\nNext, with a real engine: assay run quick --url http://localhost:8000")
	return nil
}

func (d *demo) say(text string)   { fmt.Fprintln(d.out, text) }
func (d *demo) step(title string) { d.say("\n== " + title + "\n") }

func (d *demo) measure(ctx context.Context, config sim.Config, dir string) (*report.Report, error) {
	server, err := sim.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	options := measure.Options{Endpoint: endpoint.Settings{URL: server.URL, Proxy: "none"}, Dir: dir, Progress: d.progress}
	// The simulator sleeps where an engine would compute, so this machine's load is no evidence about it.
	options.Telemetry.LocalHost = string(telemetry.Client)
	rep, err := app.Measure(ctx, d.plan, options, d.signer)
	return rep, errors.Join(err, context.Cause(ctx))
}

func (d *demo) judge(ctx context.Context, runs ...string) error {
	v, err := app.Gate{Policy: gate.DefaultPolicy(), Trust: []signing.Policy{d.signer.Policy()}}.Judge(ctx, runs...)
	if err == nil {
		err = render.Verdict(d.out, render.Text, v)
		d.say(fmt.Sprintf("\nIn CI the gate would exit with status %d.", v.ExitStatus()))
		if v.Verdict == gate.Inconclusive {
			d.say("This machine was too busy for a clean measurement, and the gate does not guess.\nOn a quiet one it fails this upgrade.")
		}
	}
	return err
}

// tamper edits a copy of the run, and has it refused twice: as it is, and when it is signed again.
func (d *demo) tamper(ctx context.Context, run, forged string) error {
	if err := os.CopyFS(forged, os.DirFS(run)); err != nil {
		return err
	}
	rep, err := report.Read(forged)
	if err != nil {
		return err
	}
	if rep.Phases[0].TTFT.P99 == nil {
		return errors.New("the upgrade's run has no TTFT to tamper with")
	}
	*rep.Phases[0].TTFT.P99 /= 2
	var edited bytes.Buffer
	if err := render.Report(&edited, render.JSON, rep); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(forged, "report.json"), edited.Bytes(), 0o644); err != nil {
		return err
	}
	if err := d.refused(ctx, forged); err != nil {
		return err
	}
	d.say("\nThey hold the key too, and sign the edited report anew:\n")
	if err := os.RemoveAll(filepath.Join(forged, "signatures")); err != nil {
		return err
	}
	if err := save.Run(ctx, forged, rep, nil, d.signer); err != nil {
		return err
	}
	return d.refused(ctx, forged)
}

func (d *demo) refused(ctx context.Context, dir string) error {
	_, err := folder.Verify(ctx, dir, d.signer.Policy())
	if !folder.NotTrusted(err) {
		return errors.Join(errors.New("the tampered report was not refused"), err)
	}
	d.say("Refused, with status 4: " + sanitize.Lines(err.Error()))
	return nil
}
