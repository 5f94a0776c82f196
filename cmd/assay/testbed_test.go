package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/assay/assay/internal/base/network/networktest"
)

// TestMain puts this test binary on the PATH as assay.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"assay": testMain}) }

// testbedVariable names the testbed on which assay runs. Without it, assay is the program as shipped.
const testbedVariable = "ASSAY_TESTBED"

// A testbed gives assay processes a fake clock and a network in memory, so that their results do not
// depend on the machine's speed. It is a folder that holds the time and the servers that were declared.
//
// Each command starts at the time at which the last one ended, and starts those servers anew: their
// caches are empty, and their faults and seeded draws count from the first request again.
type testbed struct {
	t   interface{ Fatal(...any) }
	dir string
}

// newTestbed sets the clock to the real date, with which a shell's `date` and certificates agree.
func newTestbed(t interface{ Fatal(...any) }, dir string) testbed {
	b := testbed{t, dir}
	b.check(os.MkdirAll(dir, 0o755))
	b.setClock(time.Now())
	b.store("servers", [][]string{})
	return b
}

// env is the entry that a process's environment needs.
func (b testbed) env() string { return testbedVariable + "=" + b.dir }

// declare adds a server by its command line, as in "sim", "--port=8000". Paths must be absolute.
func (b testbed) declare(args ...string) { b.store("servers", append(b.servers(), args)) }

// serve declares a sim or a gateway on a port of its own, and returns its host and port.
func (b testbed) serve(command string, flags ...string) string {
	port := strconv.Itoa(20000 + len(b.servers()))
	b.declare(slices.Concat([]string{command, "--port=" + port}, flags)...)
	return "127.0.0.1:" + port
}

// sim declares `assay sim` with some flags, and returns its URL.
func (b testbed) sim(flags ...string) string { return "http://" + b.serve("sim", flags...) }

func (b testbed) servers() (all [][]string) {
	b.load("servers", &all)
	return all
}

func (b testbed) clock() (now time.Time) {
	b.load("clock", &now)
	return now
}

func (b testbed) setClock(now time.Time) { b.store("clock", now) }

func (b testbed) load(name string, into any) {
	data, err := os.ReadFile(filepath.Join(b.dir, name))
	b.check(err)
	b.check(json.Unmarshal(data, into))
}

func (b testbed) store(name string, value any) {
	data, err := json.Marshal(value)
	b.check(err)
	b.check(os.WriteFile(filepath.Join(b.dir, name), data, 0o600))
}

func (b testbed) check(err error) {
	if err != nil {
		b.t.Fatal(err)
	}
}

func testMain() {
	dir := os.Getenv(testbedVariable)
	if dir == "" {
		main()
		return
	}
	debug.SetGCPercent(400) // hundreds of short commands: this saves a fifth of their time
	// Only a test can open a bubble, so the command runs as one. The limit ends a command that hangs.
	args := os.Args[1:]
	os.Args = []string{os.Args[0], "-test.timeout=5m"}
	command := testing.InternalTest{Name: "assay", F: func(t *testing.T) {
		synctest.Test(t, func(*testing.T) { os.Exit(testbed{brokenTestbed{}, dir}.run(args)) })
	}}
	testing.Main(func(_, _ string) (bool, error) { return true, nil }, []testing.InternalTest{command}, nil, nil)
}

// brokenTestbed ends the process with a status that no command of Assay's has.
type brokenTestbed struct{}

func (brokenTestbed) Fatal(args ...any) {
	fmt.Fprintln(os.Stderr, "testbed:", fmt.Sprint(args...))
	os.Exit(125)
}

// run carries out one command, inside a bubble, and returns its exit status.
func (b testbed) run(args []string) int {
	time.Sleep(time.Until(b.clock()))
	ctx := networktest.Context(context.Background())
	serving, stop := context.WithCancel(ctx)
	var servers sync.WaitGroup
	for _, server := range b.servers() {
		b.start(serving, &servers, server)
	}
	status := assay(ctx, args, os.Stdout, os.Stderr)
	stop()
	servers.Wait()
	b.setClock(time.Now().Add(time.Second))
	return status
}

// start returns once the server is listening.
func (b testbed) start(ctx context.Context, servers *sync.WaitGroup, args []string) {
	if args[0] == "gateway" {
		b.check(startGateway(ctx, args[1:]))
		return
	}
	printed, stdout := io.Pipe()
	servers.Go(func() {
		var stderr strings.Builder
		if assay(ctx, args, stdout, &stderr) != exitDone {
			b.t.Fatal(args, ": ", &stderr)
		}
	})
	_, err := bufio.NewReader(printed).ReadString('\n')
	b.check(err)
}
