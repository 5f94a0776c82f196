package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

const (
	stdoutFile   = "stdout.txt"
	samplePeriod = 200 * time.Millisecond

	// exitNoVerdict is Assay's status for a partial or invalid run, whose
	// figures are still worth showing beside that word.
	exitNoVerdict = 3
)

// A cpuSample is the CPU time that a program and its children had taken at one moment.
type cpuSample struct {
	at  int64 // Unix nanoseconds
	cpu time.Duration
}

// A usage is what a program took, from its start to its exit.
type usage struct {
	samples []cpuSample
	peakMB  float64
	wall    time.Duration
}

// within returns the first and the last sample of a stretch, so that a tool's start-up and its report are left out.
func (f usage) within(from, to int64) (first, last cpuSample) {
	inside := slices.DeleteFunc(slices.Clone(f.samples), func(s cpuSample) bool { return s.at < from || s.at > to })
	if len(inside) == 0 {
		return first, last
	}
	return inside[0], inside[len(inside)-1]
}

// environment is bare, so that no key, proxy or runtime setting of the user's takes part, and no peer reports on its use.
func (b *bench) environment() []string {
	return []string{
		"ASSAY_HOME=" + filepath.Join(b.dir, "home"), "HOME=" + b.dir, "PATH=" + os.Getenv("PATH"),
		"DO_NOT_TRACK=1", "HF_HUB_DISABLE_TELEMETRY=1", "VLLM_NO_USAGE_STATS=1", "GUIDELLM__MAX_CONCURRENCY=4096",
	}
}

func (b *bench) runClient(ctx context.Context, dir string, argv ...string) (usage, error) {
	return b.runOn(ctx, b.clientCore, dir, argv...)
}

// runOn runs a program in dir, on one core.
func (b *bench) runOn(ctx context.Context, core int, dir string, argv ...string) (f usage, err error) {
	stdout, err := os.Create(filepath.Join(dir, stdoutFile))
	if err != nil {
		return f, err
	}
	defer stdout.Close()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, stdout, &stderr, time.Second
	cmd.Env = b.environment()
	began := time.Now()
	if err := startOnCore(cmd, core); err != nil {
		return f, err
	}
	defer endGroup(cmd)
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	f.samples = []cpuSample{{at: began.UnixNano()}}
	ticks := time.Tick(samplePeriod)
	for {
		select {
		case <-ticks:
			f.sample(treeUse(cmd.Process.Pid))
		case err := <-exited:
			state := cmd.ProcessState
			f.sample(state.UserTime()+state.SystemTime(), peakRSS(state))
			f.wall = time.Since(began)
			if err != nil && state.ExitCode() != exitNoVerdict {
				printed, _ := os.ReadFile(stdout.Name())
				return f, fmt.Errorf("%s: %w\n%s%s", filepath.Base(argv[0]), err, tail(printed), tail(stderr.Bytes()))
			}
			return f, nil
		}
	}
}

func (f *usage) sample(cpu time.Duration, residentBytes float64) {
	f.samples = append(f.samples, cpuSample{time.Now().UnixNano(), max(cpu, f.samples[len(f.samples)-1].cpu)})
	f.peakMB = max(f.peakMB, residentBytes/1e6)
}

func tail(output []byte) []byte { return output[max(0, len(output)-2000):] }
