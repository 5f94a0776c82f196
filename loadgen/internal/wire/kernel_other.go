//go:build !linux

package wire

import (
	"errors"
	"io"
	"net"
	"syscall"
	"time"
)

// Only Linux stamps the data of a TCP stream, so here neither of these is ever made.
type (
	kernelClock struct{}
	socket      struct{ io.WriteCloser }
)

func newKernelClock() *kernelClock          { return nil }
func (*kernelClock) adopt(net.Conn) *socket { return nil }
func (*kernelClock) close()                 {}

func (*socket) beginRequest(int, bool)       {}
func (*socket) firstTokenIn(bool)            {}
func (*socket) read([]byte) (arrival, error) { return arrival{}, errors.ErrUnsupported }
func (*socket) waiting() bool                { return false }
func (*socket) ended() bool                  { return false }
func (*socket) merged() (merged, known bool) { return false, false }
func (*socket) unwatched() time.Duration     { return 0 }

func (*socket) writeStamped(_ []byte, before time.Time) (int, time.Time, error) {
	return 0, before, nil
}

// closedByPeer cannot tell here. A closed connection shows when it is used, and the request is sent again.
func closedByPeer(net.Conn) bool { return false }

func shareSourcePorts(_, _ string, _ syscall.RawConn) error { return nil }
