package host

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Process is one that listens on a port.
type Process struct {
	PID  int
	Name string
}

var (
	tunnels = []string{"ssh", "sshd", "sshd-session", "autossh", "kubectl", "oc", "k9s", "socat", "stunnel", "cloudflared", "tsh", "session-manager"}
	proxies = []string{"docker-proxy", "rootlesskit", "rootlessport", "slirp4netns", "pasta", "nginx", "envoy", "haproxy", "caddy", "traefik", "litellm", "systemd"}
)

// Tunnels reports whether the process is known to pass connections on to another machine.
func (p Process) Tunnels() bool { return slices.Contains(tunnels, p.Name) }

// Forwards reports whether the process is known to be no engine.
func (p Process) Forwards() bool { return p.Tunnels() || slices.Contains(proxies, p.Name) }

// IsSelf reports whether the process is Assay's own.
func (p Process) IsSelf() bool { return p.PID == os.Getpid() }

// Listener returns the process that listens on a TCP port, if the user may look into it.
func (m Machine) Listener(port int) (Process, bool) { return m.FindListener(port, func() {}) }

// FindListener is Listener, and calls breathe between its many small steps. Where workers share the
// socket, it gives the one with the lowest number, which is usually their parent.
func (m Machine) FindListener(port int, breathe func()) (Process, bool) {
	sockets := slices.Concat(m.listening("tcp", port), m.listening("tcp6", port))
	if len(sockets) != 1 && (len(sockets) != 2 || len(m.listening("tcp6", port)) != 1) {
		return Process{}, false // none, or servers on several addresses, of which any may be meant
	}
	var pids []int
	for _, name := range Names(m.Proc) {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	for _, pid := range pids {
		dir := filepath.Join(m.Proc, strconv.Itoa(pid))
		for _, fd := range Names(dir, "fd") {
			breathe()
			if LinkName(dir, "fd", fd) == sockets[0] {
				return Process{pid, Text(dir, "comm")}, true
			}
		}
	}
	return Process{}, false
}

// listening stops at the first socket that is connected, since the kernel lists the listeners first
// and takes long over the rest.
func (m Machine) listening(table string, port int) (sockets []string) {
	f, err := os.Open(filepath.Join(m.Proc, "net", table))
	if err != nil {
		return nil
	}
	defer f.Close()
	const address, state, inode, listen = 1, 3, 9, "0A"
	lines := bufio.NewScanner(f)
	for lines.Scan(); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inode || fields[state] != listen {
			break
		} else if strings.HasSuffix(fields[address], fmt.Sprintf(":%04X", port)) {
			sockets = append(sockets, "socket:["+fields[inode]+"]")
		}
	}
	return sockets
}
