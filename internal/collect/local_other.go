//go:build !linux

package collect

import (
	"net"
	"time"
)

// Only Linux has /proc and /sys.
func (*Recorder) addLocal(Place) {}

func kernelRTT(net.Conn) time.Duration { return 0 }
