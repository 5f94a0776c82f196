//go:build !linux

package wire

import (
	"errors"
	"net"
	"time"
)

// Only Linux stamps the data of a TCP stream, so here no kernelReader is ever made.
type kernelReader struct{}

func newKernelReader(net.Conn) *kernelReader { return nil }

func (*kernelReader) read([]byte, bool) (int, time.Time, bool, error) {
	return 0, time.Time{}, false, errors.ErrUnsupported
}

func (*kernelReader) merged() (merged, known bool) { return false, false }

func holdStamping() (release func(), ok bool) { return func() {}, false }

// closedByPeer cannot tell here. A closed connection shows when it is used, and the request is sent again.
func closedByPeer(net.Conn) bool { return false }
