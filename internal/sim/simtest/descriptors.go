package simtest

import (
	"context"
	"net"
	"os"
	"sync"
	"syscall"

	"github.com/assay/assay/internal/base/network"
)

// LimitConnections has the client run out of file descriptors once so many connections are open. On a
// fake clock the client is never late, so this is the way to an invalid run. Call it before Context.
func (t *T) LimitConnections(most int) {
	t.ctx = network.WithFake(t.ctx, &limited{beneath: t.ctx, open: make(chan struct{}, most)})
}

type limited struct {
	beneath context.Context
	open    chan struct{}
}

func (l *limited) Listen(address string) (net.Listener, error) {
	return network.Listen(l.beneath, address)
}

func (l *limited) Dial(address string) (net.Conn, error) {
	select {
	case l.open <- struct{}{}:
	default:
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("socket", syscall.EMFILE)}
	}
	release := sync.OnceFunc(func() { <-l.open })
	conn, err := network.Dial(l.beneath, "tcp", address)
	if err != nil {
		release()
		return nil, err
	}
	return counted{conn, release}, nil
}

type counted struct {
	net.Conn
	release func()
}

func (c counted) Close() error {
	c.release()
	return c.Conn.Close()
}
