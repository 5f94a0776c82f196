package enginetest

import (
	"testing"
	"time"
)

// NodeExporter starts Prometheus's node_exporter, whose page is at URL + "/metrics".
func NodeExporter(t testing.TB, args ...string) *Server {
	t.Helper()
	program, addr := Program(t, "node_exporter"), loopback(FreePort(t))
	return start(t, launch{
		name: "node_exporter", argv: append([]string{program, "--web.listen-address=" + addr}, args...),
		url: "http://" + addr, readyPath: "/", patience: 30 * time.Second,
	})
}
