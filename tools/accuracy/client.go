package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sort"
	"sync"
	"time"
)

const (
	stdoutFile   = "stdout.txt"
	samplePeriod = 200 * time.Millisecond

	// exitNoVerdict is Assay's status for a partial or invalid run, whose
	// figures are still worth showing beside that word.
	exitNoVerdict = 3
)

// A use is what a program and its children had taken at one moment.
type use struct {
	at  int64 // Unix nanoseconds
	cpu time.Duration
}

// A footprint is what a program took, from its start to its exit.
type footprint struct {
	uses   []use
	peakMB float64
	wall   time.Duration
}

// cpuBetween interpolates between the samples, so that a tool's start-up and its report are left out.
func (f footprint) cpuBetween(from, to int64) time.Duration { return f.cpuAt(to) - f.cpuAt(from) }

func (f footprint) cpuAt(t int64) time.Duration {
	i := sort.Search(len(f.uses), func(i int) bool { return f.uses[i].at >= t })
	if i == 0 || i == len(f.uses) {
		return f.uses[min(i, len(f.uses)-1)].cpu
	}
	a, b := f.uses[i-1], f.uses[i]
	return a.cpu + time.Duration(float64(b.cpu-a.cpu)*float64(t-a.at)/float64(b.at-a.at))
}

// runClient runs a program in dir, on the client's core. It gets a bare environment, so that no key,
// proxy or runtime setting of the user's takes part, and no peer reports on its use.
func (b *bench) runClient(ctx context.Context, dir string, argv ...string) (f footprint, err error) {
	stdout, err := os.Create(filepath.Join(dir, stdoutFile))
	if err != nil {
		return f, err
	}
	defer stdout.Close()
	var output tail
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, io.MultiWriter(stdout, &output), &output, time.Second
	cmd.Env = []string{
		"ASSAY_HOME=" + filepath.Join(b.dir, "home"), "HOME=" + b.dir, "PATH=" + os.Getenv("PATH"),
		"DO_NOT_TRACK=1", "HF_HUB_DISABLE_TELEMETRY=1", "VLLM_NO_USAGE_STATS=1", "GUIDELLM__MAX_CONCURRENCY=4096",
	}
	began := time.Now()
	if err := startOnCore(cmd, b.clientCore); err != nil {
		return f, err
	}
	defer endGroup(cmd)
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	f.uses = []use{{at: began.UnixNano()}}
	for ticks := time.Tick(samplePeriod); ; {
		select {
		case <-ticks:
			cpu, bytes := treeUse(cmd.Process.Pid)
			f.uses, f.peakMB = append(f.uses, use{time.Now().UnixNano(), max(cpu, f.uses[len(f.uses)-1].cpu)}), max(f.peakMB, bytes/1e6)
		case err := <-exited:
			state := cmd.ProcessState
			f.uses = append(f.uses, use{time.Now().UnixNano(), max(state.UserTime()+state.SystemTime(), f.uses[len(f.uses)-1].cpu)})
			f.peakMB, f.wall = max(f.peakMB, peakRSS(state)/1e6), time.Since(began)
			if err != nil && state.ExitCode() != exitNoVerdict {
				return f, fmt.Errorf("%s: %w\n%s", filepath.Base(argv[0]), err, output.text)
			}
			return f, nil
		}
	}
}

// A tail keeps the end of a program's output, for when it fails.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const kept = 2000
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-kept):]
	return len(p), nil
}
