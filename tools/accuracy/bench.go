package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/assay/assay/internal/app/truthserver"
)

const runLimit = 5 * time.Minute

type bench struct {
	assay, dir, tokenizer  string
	serverCore, clientCore int
}

// newBench makes a temporary folder, which the caller removes.
func newBench(ctx context.Context, assay string) (b *bench, err error) {
	b = &bench{}
	if b.serverCore, b.clientCore, err = twoCores(); err != nil {
		return nil, err
	}
	if assay != "" {
		if b.assay, err = findProgram(assay); err != nil {
			return nil, fmt.Errorf("-assay: %w", err)
		}
	}
	if b.dir, err = os.MkdirTemp("", "assay-accuracy-"); err != nil || assay != "" {
		return b, err
	}
	b.assay = filepath.Join(b.dir, "assay")
	build := exec.CommandContext(ctx, "go", "build", "-o", b.assay, "github.com/assay/assay/cmd/assay")
	if out, err := build.CombinedOutput(); err != nil {
		os.RemoveAll(b.dir)
		return nil, fmt.Errorf("building assay (run this inside the module, or give -assay): %w\n%s", err, out)
	}
	return b, nil
}

type truth = truthserver.Record

func (b *bench) onServerCore(cmd *exec.Cmd) error { return startOnCore(cmd, b.serverCore) }

// once runs a case with a peer, or with Assay if there is none.
func (b *bench) once(ctx context.Context, c testCase, p *peer) (r result, err error) {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	dir, err := os.MkdirTemp(b.dir, c.name+"-")
	if err != nil {
		return r, err
	}
	settings := truthserver.Settings{First: firstTokenDelay, Gap: c.pace(), Keep: true}
	argv := append([]string{b.assay, "run", "--out", "run"}, c.flags()...)
	if c.tls {
		settings.CAFile = filepath.Join(dir, "ca.pem")
		argv = append(argv, "--ca-file", settings.CAFile)
	}
	srv, err := truthserver.Start(ctx, settings, b.onServerCore)
	if err != nil {
		return r, err
	}
	url, core, endRecorder := srv.URL, b.clientCore, func() (time.Duration, error) { return 0, nil }
	if c.recorded {
		core = b.serverCore
		if url, endRecorder, err = b.startRecorder(ctx, dir, url); err != nil {
			return r, err
		}
	}
	argv = append(argv, "--url", url)
	if p != nil {
		argv = slices.Concat(p.command, p.kind.args(c, srv.URL, b.tokenizer))
	}
	taken, runErr := b.runOn(ctx, core, dir, argv...)
	recorderCPU, recorderErr := endRecorder()
	truths, serverCPU, stopErr := srv.Stop()
	if err := errors.Join(runErr, recorderErr, stopErr, ctx.Err()); err != nil {
		return r, err
	}
	data, err := json.Marshal(truths)
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "truth.json"), data, 0o600)); err != nil {
		return r, err
	}
	if p == nil {
		r, err = judge(c, filepath.Join(dir, "run"), truths)
	} else {
		r, err = judgePeer(c, p, dir, truths)
	}
	if err != nil {
		return r, err
	}
	r.peakMB = taken.peakMB
	first, last := taken.within(busy(truths))
	r.cpuPerToken = microsPerToken(last.cpu-first.cpu, truths, first.at, last.at)
	r.serverPerToken = microsPerToken(serverCPU, truths, 0, math.MaxInt64)
	if c.recorded {
		r.cpuPerToken = microsPerToken(recorderCPU, truths, 0, math.MaxInt64)
	}
	return r, nil
}

// busy returns the first arrival and the last token.
func busy(truths []truth) (from, to int64) {
	from = math.MaxInt64
	for _, t := range truths {
		if t.Arrived != 0 {
			from, to = min(from, t.Arrived), max(to, t.Ended())
		}
	}
	return from, to
}

// judge compares a run folder with the server's records.
func judge(c testCase, folder string, truths []truth) (result, error) {
	claims, err := readClaims(filepath.Join(folder, "requests.jsonl"))
	if err != nil {
		return result{}, err
	}
	pairs, err := join(claims, truths, c)
	if err != nil {
		return result{}, err
	}
	r, err := summarize(c, pairs, truths)
	if err != nil {
		return result{}, err
	}
	var report struct{ Status string }
	statusErr := readJSON(filepath.Join(folder, "report.json"), &report)
	r.status = report.Status
	p50, p99, err := percentilesAt("report.json", "phases", "[0]", c.latency())(folder)
	r.offP50, r.offP99 = offBy(pairs, p50, p99)
	return r, cmp.Or(statusErr, err)
}

// judgePeer has only a peer's percentiles to go by, since its records do not name the requests.
func judgePeer(c testCase, p *peer, dir string, truths []truth) (result, error) {
	p50, p99, err := p.kind.read(dir)
	if err != nil {
		return result{}, err
	}
	var served []pair
	for _, t := range truths {
		if t.Arrived != 0 && len(t.Writes) == c.output() {
			served = append(served, pair{truth: t})
		}
	}
	if len(served) == 0 {
		return result{}, errors.New("the server finished no request")
	}
	sortByArrival(served)
	r, err := summarize(c, served, truths)
	r.offP50, r.offP99 = offBy(served, p50, p99)
	return r, err
}
