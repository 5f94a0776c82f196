package truthserver

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// listenStamped listens on loopback. Its connections inherit SO_TIMESTAMPNS,
// so even bytes that come before Accept are stamped.
func listenStamped() (net.Listener, error) {
	cfg := net.ListenConfig{KeepAlive: -1, Control: func(_, _ string, raw syscall.RawConn) error {
		var setErr error
		err := raw.Control(func(fd uintptr) { setErr = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) })
		return errors.Join(err, setErr)
	}}
	cfg.SetMultipathTCP(false)
	return cfg.Listen(context.Background(), "tcp", "127.0.0.1:0")
}

func (c *stampedConn) Read(p []byte) (int, error) {
	raw, err := c.SyscallConn()
	if err != nil {
		return 0, err
	}
	var (
		control     [64]byte
		n, controlN int
		readErr     error
	)
	err = raw.Read(func(fd uintptr) bool {
		n, controlN, _, _, readErr = unix.Recvmsg(int(fd), p, control[:], 0)
		return !errors.Is(readErr, unix.EAGAIN)
	})
	if err := errors.Join(err, readErr); err != nil {
		return 0, err
	}
	if n == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	c.received = receiveStamp(control[:controlN])
	return n, nil
}

// receiveStamp is zero if the kernel gave none.
func receiveStamp(control []byte) int64 {
	messages, _ := unix.ParseSocketControlMessage(control) // none if malformed
	for _, m := range messages {
		if m.Header.Level == unix.SOL_SOCKET && m.Header.Type == unix.SCM_TIMESTAMPNS {
			var ts unix.Timespec
			if _, err := binary.Decode(m.Data, binary.NativeEndian, &ts); err == nil {
				return ts.Nano()
			}
		}
	}
	return 0
}
