//go:build unix

package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A runProcess is assay run as it is shipped, with real sockets, signals and time, against a simulator.
// Its tests end each run in a way that has one exit status on a machine of any speed.
type runProcess struct {
	*testing.T
	cmd    *exec.Cmd
	dir    string
	output bytes.Buffer
}

// startRunProcess starts a run from a shell, after the shell's commands in before. With
// --client-cert the server wants TLS, and cert.pem and key.pem do for both sides.
func startRunProcess(t *testing.T, before, flags string) *runProcess {
	t.Parallel()
	server := httptest.NewUnstartedServer(sim.New(sim.Config{FirstToken: 20 * time.Millisecond}))
	t.Cleanup(server.Close)
	p := &runProcess{T: t, dir: t.TempDir()}
	if strings.Contains(flags, "--client-cert") {
		if err := writeCertificate(p.dir); err != nil {
			t.Fatal(err)
		}
		server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
		server.StartTLS()
	} else {
		server.Start()
	}
	p.start(before + "\nexec assay run --out run --output-tokens 2 --url " + server.URL + " " + flags)
	return p
}

func (p *runProcess) start(script string) {
	ctx, stop := context.WithTimeout(p.Context(), 2*time.Minute)
	p.Cleanup(stop)
	p.output.Reset()
	p.cmd = exec.CommandContext(ctx, "sh", "-c", script)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = p.dir, &p.output, &p.output
	p.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "ASSAY_HOME=" + p.dir, "GORACE=atexit_sleep_ms=0"}
	if err := p.cmd.Start(); err != nil {
		p.Fatal(err)
	}
}

// signalAfter sends a signal once so many more measured requests are on the disk.
func (p *runProcess) signalAfter(requests int, signal os.Signal) {
	measured := func() int {
		records, _ := os.ReadFile(filepath.Join(p.dir, "run", "requests.jsonl"))
		return bytes.Count(records, []byte(`"measured":true`))
	}
	for want, deadline := measured()+requests, time.Now().Add(time.Minute); measured() < want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatal("no records came")
		}
	}
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.Fatal(err)
	}
}

func (p *runProcess) wantExit(status int, text string) {
	p.Helper()
	err := p.cmd.Wait()
	if p.cmd.ProcessState.ExitCode() != status || !strings.Contains(p.output.String(), text) {
		p.Fatalf("%v, want status %d and %q, in:\n%s", err, status, text, &p.output)
	}
}

func (p *runProcess) wantReport(finding string, leastOK int64) *report.Report {
	p.Helper()
	rep, err := report.Read(filepath.Join(p.dir, "run"))
	if err != nil {
		p.Fatal(err)
	}
	if !slices.ContainsFunc(rep.Findings, func(f report.Finding) bool { return f.Code == finding }) || rep.Phases[0].Requests.OK < leastOK {
		p.Errorf("want %s and %d ok, got %+v and %+v", finding, leastOK, rep.Findings, rep.Phases[0].Requests)
	}
	return rep
}

func TestASignalLeavesASignedPartialReport(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			p := startRunProcess(t, "", "--duration 1h --concurrency 2")
			p.signalAfter(3, signal)
			p.wantExit(exitNoVerdict, "PARTIAL")
			p.wantReport("partial", 3)
			p.start("assay verify run")
			p.wantExit(exitDone, "a run that is partial")
		})
	}
}

func TestSignalsInQuickSuccessionCountAsOne(t *testing.T) {
	p := startRunProcess(t, "", "--duration 1h --concurrency 2")
	p.signalAfter(3, syscall.SIGTERM)
	for range 5 {
		time.Sleep(time.Millisecond)
		_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have ended.
	}
	p.wantExit(exitNoVerdict, "wrote and signed")
}

func TestAnIgnoredHangUpStaysIgnored(t *testing.T) {
	p := startRunProcess(t, "trap '' HUP", "--duration 1h")
	p.signalAfter(1, syscall.SIGHUP)
	p.signalAfter(5, syscall.SIGTERM)
	p.wantExit(exitNoVerdict, "PARTIAL")
	p.wantReport("partial", 6)
}

func TestARunOverTLSIsTimedByTheKernelOnLinux(t *testing.T) {
	p := startRunProcess(t, "", "--duration 1h --ca-file cert.pem --client-cert cert.pem --client-key key.pem")
	p.signalAfter(3, syscall.SIGINT)
	p.wantExit(exitNoVerdict, "PARTIAL")
	rep := p.wantReport("partial", 3)
	phase := rep.Phases[0]
	byKernel := rep.Run.Client.Clock == record.KernelClock && phase.Timing.UserClock < phase.Requests.OK
	if byKernel != (runtime.GOOS == "linux") {
		t.Errorf("the clock is %s, and the timing %+v", rep.Run.Client.Clock, phase.Timing)
	}
	if phase.Requests.Failed != 0 || *phase.TTFT.Max < 20 {
		t.Errorf("the requests are %+v, and the slowest first token took %v ms of the server's 20", phase.Requests, *phase.TTFT.Max)
	}
}

func TestAKilledRunKeepsItsFinishedRequests(t *testing.T) {
	p := startRunProcess(t, "", "--duration 1h")
	p.signalAfter(3, syscall.SIGKILL)
	p.wantExit(-1, "")
	p.wantReport("partial", 3)
	p.start("assay show run")
	p.wantExit(exitDone, "PARTIAL")
	p.start("assay verify run")
	p.wantExit(exitNotTrusted, "is not signed")
}

func TestASuspendedClientSaysSo(t *testing.T) {
	p := startRunProcess(t, "", "--duration 1h --concurrency 2")
	p.signalAfter(1, syscall.SIGSTOP)
	time.Sleep(time.Second)
	p.signalAfter(0, syscall.SIGCONT)
	p.signalAfter(2, syscall.SIGTERM)
	p.wantExit(exitNoVerdict, "suspended")
	p.wantReport("client-paused", 3)
}

func TestAFullDiskStopsTheRunAndLosesNothing(t *testing.T) {
	p := startRunProcess(t, "ulimit -f 128", "--requests 100000 --concurrency 16")
	p.wantExit(exitCannot, "the finished requests are kept")
	p.wantReport("partial", 10)
	p.wantReport("records-lost", 10) // a limit on a file's size leaves no room for those in flight
	p.start("assay verify run")
	p.wantExit(exitDone, "a run that is partial")
}

func TestWantOfDescriptorsIsTheClientsFault(t *testing.T) {
	p := startRunProcess(t, "ulimit -n 32", "--requests 200 --concurrency 200 --together --warmup 0")
	p.wantExit(exitNoVerdict, "INVALID")
	p.wantReport("client-limit", 0)
}
