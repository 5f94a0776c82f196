//go:build !linux

package wire

import (
	"errors"
	"net"
	"time"
)

// Only Linux stamps the data of a TCP stream, so here neither of these is ever made.
type (
	kernelSocket struct{}
	peeker       struct{}
)

func newPeeker() *peeker       { return nil }
func (*peeker) poll(time.Time) {}
func (*peeker) close()         {}

func newKernelSocket(net.Conn, *peeker) *kernelSocket { return nil }
func (*kernelSocket) beginRequest(int, bool)          {}
func (*kernelSocket) firstTokenIn(time.Duration)      {}

func (*kernelSocket) read([]byte) (arrival, error) {
	return arrival{}, errors.ErrUnsupported
}

func (*kernelSocket) writeStamped(_ []byte, before time.Time) (int, time.Time, error) {
	return 0, before, nil
}

func (*kernelSocket) drained() bool { return true }

func (*kernelSocket) merged() (merged, known bool) { return false, false }

// closedByPeer cannot tell here. A closed connection shows when it is used, and the request is sent again.
func closedByPeer(net.Conn) bool { return false }
