//go:build !linux

package wire

import (
	"errors"
	"net"
	"time"
)

// Only Linux stamps the data of a TCP stream, so here neither of these is ever made.
type (
	kernelReader struct{}
	lookout      struct{}
)

func newLookout() *lookout      { return nil }
func (*lookout) look(time.Time) {}
func (*lookout) close()         {}

func newKernelReader(net.Conn, *lookout) *kernelReader { return nil }
func (*kernelReader) awaitFirst(int)                   {}
func (*kernelReader) relax(time.Duration)              {}

func (*kernelReader) read([]byte) (arrival, error) {
	return arrival{}, errors.ErrUnsupported
}

func (*kernelReader) depart(_ []byte, before time.Time) (int, time.Time, error) {
	return 0, before, nil
}

func (*kernelReader) drained() bool { return true }

func (*kernelReader) merged() (merged, known bool) { return false, false }

// closedByPeer cannot tell here. A closed connection shows when it is used, and the request is sent again.
func closedByPeer(net.Conn) bool { return false }
