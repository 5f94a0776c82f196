// Package capture reads how an engine and a machine are configured, for package setup to store.
package capture

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

// settings are dotted names and their values, while they are gathered.
type settings map[string]string

func (s settings) set(name, value string) {
	if value != "" {
		s[name] = value
	}
}

var quantization = regexp.MustCompile(`(?i)(?:^|[-_./])(i?q\d(?:_[0-9a-z]{1,3}){1,2}|b?f16|f32|(?:nv|mx)?fp[48]|int[48]|awq|gptq|w\da\d+)(?:$|[-_./])`)

// Engine records what an engine says of itself. redact masks the run's own secrets.
func Engine(id report.Engine, said map[string]string, redact func(string) string) setup.Section {
	s := settings{setup.EngineName: id.Name}
	for name, value := range said {
		s.set("engine."+name, value)
	}
	if named := quantization.FindStringSubmatch(id.Weights); named != nil {
		s["engine.quantization_by_name"] = strings.ToUpper(named[1])
	}
	return setup.NewSection(telemetry.Server, setup.FromEngine, s, redact)
}

// Machine records a machine as the given host. Of a client, whose disks and GPUs have no part in
// the result, it keeps little. If port is not 0, it adds how the engine that listens there was started.
func Machine(ctx context.Context, m host.Machine, role telemetry.Host, port int, redact func(string) string) setup.Section {
	s := settings{"os.platform": runtime.GOOS + "/" + runtime.GOARCH}
	s.system(m)
	if role != telemetry.Client {
		s.tuning(m)
		s.network(m)
		s.storage(m)
		s.mounts(m)
		if _, err := exec.LookPath(host.NvidiaSMI); err == nil {
			s.gpus(ctx, host.QueryGPUs)
		}
	}
	if port != 0 {
		if listener, ok := m.Listener(port); ok && !listener.Forwards() && !listener.IsSelf() {
			s.process(m, listener.PID)
		}
	}
	return setup.NewSection(role, setup.FromLocal, s, redact)
}

func (s settings) gpus(ctx context.Context, query func(context.Context, []string) ([][]string, error)) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	// A driver refuses a whole query for one field that it lacks, so the newest has its own.
	for _, fields := range [][]string{
		{"index", "name", "driver_version", "vbios_version", "memory.total", "power.limit", "clocks.max.sm", "clocks.max.mem", "pcie.link.gen.max", "pcie.link.width.max"},
		{"index", "compute_cap"},
	} {
		rows, _ := query(ctx, fields) // without a driver there is no GPU to describe
		for _, row := range rows {
			for i, value := range row {
				if i > 0 && !strings.HasPrefix(value, "[") { // as in [N/A]
					s.set("gpu."+row[0]+"."+strings.ReplaceAll(fields[i], ".", "_"), value)
				}
			}
		}
	}
}

var (
	flagName       = regexp.MustCompile(`^--?[A-Za-z][\w.-]*$`)
	engineVariable = regexp.MustCompile(`^(VLLM_|SGLANG_|SGL_|TRTLLM_|TLLM_|LLAMA_ARG_|GGML_|OLLAMA_|LMCACHE_|NCCL_|OMP_NUM_THREADS$|CUDA_VISIBLE_DEVICES$)`)
	// Where a server listens is no part of how it performs. Kubernetes adds the last two for each service.
	listenAddress = regexp.MustCompile(`^(--host|--port|OLLAMA_HOST|LLAMA_ARG_HOST|.*_PORT(_.*)?|.*_SERVICE_HOST)$`)
)

// process records each flag under its own name, so that a comparison shows the one that changed.
func (s settings) process(m host.Machine, pid int) {
	args := strings.Split(strings.TrimRight(host.Text(m.Proc, strconv.Itoa(pid), "cmdline"), "\x00"), "\x00")
	if len(args) == 1 {
		args = strings.Fields(args[0]) // the process has rewritten its title
	}
	flags := map[string][]string{}
	flag, secretFollows := "command", false
	for _, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		// A key may start with a dash, so what follows a secret's flag is taken for it.
		if !flagName.MatchString(name) || secretFollows && !strings.HasPrefix(arg, "--") {
			flags[flag] = append(flags[flag], arg)
			secretFollows = false
			continue
		}
		flag, secretFollows = name, !joined && secret.Named(name)
		if joined {
			flags[flag] = append(flags[flag], value)
		} else if flags[flag] == nil { // a switch, unless values follow
			flags[flag] = []string{}
		}
	}
	for flag, values := range flags {
		if len(values) == 0 {
			values = []string{"true"}
		}
		if !listenAddress.MatchString(flag) {
			s.set(setup.ProcessPrefix+flag, strings.Join(values, " "))
		}
	}
	for pair := range strings.SplitSeq(host.Text(m.Proc, strconv.Itoa(pid), "environ"), "\x00") {
		if name, value, _ := strings.Cut(pair, "="); engineVariable.MatchString(name) && !listenAddress.MatchString(name) {
			s.set(setup.ProcessPrefix+"env."+name, value)
		}
	}
}

// ThisMachine records this machine as a server or a storage target, to be attached to a run elsewhere.
func ThisMachine(ctx context.Context, role string, port int) (*setup.Config, error) {
	if !telemetry.Host(role).Serves() {
		return nil, errors.New("--host must be server or storage")
	}
	s := Machine(ctx, host.This, telemetry.Host(role), port, secret.Scrub)
	if port != 0 && s.Settings[setup.ProcessPrefix+"command"] == "" {
		return nil, fmt.Errorf("no engine's process is to be seen on port %d\nhint: run this as the engine's user or as root, and inside its container if it has one", port)
	}
	return setup.New(s), nil
}
