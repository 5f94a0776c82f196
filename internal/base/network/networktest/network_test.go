package networktest

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/base/network"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s gives %v, want %v", what, got, want)
	}
}

func TestOnlyAnAddressThatIsListenedOnAnswers(t *testing.T) {
	ctx := Context(t.Context())
	l := must(network.Listen(ctx, "localhost:8000"))
	_, err := network.Listen(ctx, "0.0.0.0:8000")
	wantError(t, "a second listener", err, syscall.EADDRINUSE)
	_, err = network.Dial(ctx, "tcp", "127.0.0.1:8001")
	wantError(t, "another port", err, syscall.ECONNREFUSED)
	_, err = network.Dial(Context(ctx), "tcp", "127.0.0.1:8000")
	wantError(t, "another network", err, syscall.ECONNREFUSED)

	unaccepted := must(network.Dial(ctx, "tcp", "127.0.0.1:8000"))
	wantError(t, "closing", l.Close(), nil)
	_, err = unaccepted.Read(make([]byte, 1))
	wantError(t, "a connection that was never accepted", err, io.EOF)
	_, err = network.Dial(ctx, "tcp", "127.0.0.1:8000")
	wantError(t, "a closed listener", err, syscall.ECONNREFUSED)
}

func TestAConnectionBuffersTimesOutAndCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := connect(address{}, address{})
		began := time.Now()
		wantError(t, "a deadline", client.SetDeadline(began.Add(time.Second)), nil)
		must(client.Write(make([]byte, window)))
		_, err := client.Write([]byte("more"))
		wantError(t, "a write beyond the window", err, os.ErrDeadlineExceeded)
		if took := time.Since(began); took != time.Second {
			t.Errorf("the write waited %v", took)
		}

		wantError(t, "no deadline", client.SetDeadline(time.Time{}), nil)
		time.AfterFunc(time.Second, func() { client.Close() })
		_, err = client.Read(make([]byte, 1))
		wantError(t, "a read that Close interrupts", err, net.ErrClosed)
		if left := must(io.ReadAll(server)); len(left) != window {
			t.Errorf("%d bytes came before the end", len(left))
		}
		_, err = server.Write([]byte("late"))
		wantError(t, "a write to a closed peer", err, syscall.EPIPE)
	})
}
