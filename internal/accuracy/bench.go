package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	runLimit = 3 * time.Minute

	// exitNoVerdict is Assay's status for a partial or invalid run, whose
	// figures are still worth showing beside that word.
	exitNoVerdict = 3
)

type bench struct {
	assay, dir             string
	serverCore, clientCore int
}

// newBench makes a temporary folder, which the caller removes.
func newBench(ctx context.Context, assay string) (b *bench, err error) {
	b = &bench{}
	if b.serverCore, b.clientCore, err = twoCores(); err != nil {
		return nil, err
	}
	if assay != "" {
		if b.assay, err = exec.LookPath(assay); err != nil {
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

func (b *bench) repeat(ctx context.Context, c testCase, runs int, progress io.Writer) ([]result, error) {
	var results []result
	for i := range runs {
		r, err := b.once(ctx, c)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(progress, "%s, run %d of %d: error p99 %.3f ms, %.1f µs a token, %s\n",
			c.name(), i+1, runs, r.errorP99, r.cpuPerToken, r.status)
		results = append(results, r)
	}
	return results, nil
}

func (b *bench) once(ctx context.Context, c testCase) (result, error) {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	dir, err := os.MkdirTemp(b.dir, c.name()+"-")
	if err != nil {
		return result{}, err
	}
	out, caFile := filepath.Join(dir, "run"), ""
	args := append([]string{"run", "--out", out}, c.flags()...)
	if c.tls {
		caFile = filepath.Join(dir, "ca.pem")
		args = append(args, "--ca-file", caFile)
	}
	srv, err := startServer(ctx, b.serverCore, caFile)
	if err != nil {
		return result{}, err
	}
	client, runErr := b.runAssay(ctx, append(args, "--url", srv.url))
	data, stopErr := srv.stop()
	if err := errors.Join(runErr, stopErr, ctx.Err()); err != nil {
		return result{}, err
	}
	var truths []truth
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "truth.json"), data, 0o600), json.Unmarshal(data, &truths)); err != nil {
		return result{}, err
	}
	r, err := judge(c, out, truths)
	if err != nil {
		return result{}, err
	}
	r.cpuPerToken = microsPerToken(client.UserTime()+client.SystemTime(), truths)
	r.serverPerToken = microsPerToken(srv.cmd.ProcessState.UserTime()+srv.cmd.ProcessState.SystemTime(), truths)
	r.peakMB = peakRSS(client) / 1e6
	return r, nil
}

// runAssay gives it a bare environment, so that no key, proxy or Go runtime
// setting of the user's takes part.
func (b *bench) runAssay(ctx context.Context, args []string) (*os.ProcessState, error) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, b.assay, args...)
	cmd.Env = []string{"ASSAY_HOME=" + filepath.Join(b.dir, "home"), "HOME=" + b.dir, "PATH=" + os.Getenv("PATH")}
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := startOnCore(cmd, b.clientCore); err != nil {
		return nil, err
	}
	if err := cmd.Wait(); err != nil && cmd.ProcessState.ExitCode() != exitNoVerdict {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &output)
	}
	return cmd.ProcessState, nil
}

// judge compares a run folder with the server's records.
func judge(c testCase, folder string, truths []truth) (result, error) {
	file, err := os.Open(filepath.Join(folder, "requests.jsonl"))
	if err != nil {
		return result{}, err
	}
	defer file.Close()
	claims, err := readClaims(file)
	if err != nil {
		return result{}, err
	}
	pairs, err := join(claims, truths, c.requests())
	if err != nil {
		return result{}, err
	}
	r, err := summarize(c, pairs, truths)
	if err != nil {
		return result{}, err
	}
	data, err := os.ReadFile(filepath.Join(folder, "report.json"))
	if err != nil {
		return result{}, err
	}
	var report struct{ Status string }
	if json.Unmarshal(data, &report) != nil || report.Status == "" {
		return result{}, errors.New("report.json gives no status")
	}
	r.status = report.Status
	return r, nil
}
