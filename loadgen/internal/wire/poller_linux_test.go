package wire

import (
	"io"
	"net"
	"runtime"
	"testing"
	"time"
)

// adopted returns sockets of a new clock, and the other end of each.
func adopted(t testing.TB, n int) (k *kernelClock, sockets []*socket, peers []net.Conn) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	k = newKernelClock()
	t.Cleanup(k.close)
	for range n {
		c, dialErr := net.Dial("tcp", ln.Addr().String())
		peer, err := ln.Accept()
		if dialErr != nil || err != nil {
			t.Fatal(dialErr, err)
		}
		s := k.adopt(c)
		t.Cleanup(func() { s.Close(); peer.Close() })
		sockets, peers = append(sockets, s), append(peers, peer)
	}
	return k, sockets, peers
}

func TestAStreamWaitsForNoOtherCoresPollerAndNoSharedLock(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	k, sockets, peers := adopted(t, 2*socketsPerPoller+10)
	k.mu.Lock()
	defer k.mu.Unlock()
	first := sockets[0].poller
	if len(k.sockets) != 2 || k.sockets[first] != len(sockets)/2 {
		t.Fatalf("two cores have the pollers %v", k.sockets)
	}
	first.mu.Lock()
	defer first.mu.Unlock()
	for i, s := range sockets {
		if s.poller != first {
			_, _ = io.WriteString(peers[i], "a")
			if a, err := s.read(make([]byte, 9)); a.n != 1 || err != nil {
				t.Fatal(a, err)
			}
		}
	}
}

func TestAStandInReadsAndLeavesTheWakingToThePoller(t *testing.T) {
	_, sockets, peers := adopted(t, 1)
	s, p := sockets[0], sockets[0].poller
	got := make(chan int)
	go func() {
		a, _ := s.read(make([]byte, 9))
		got <- a.n
	}()
	for waits := false; !waits; time.Sleep(time.Millisecond) {
		s.mu.Lock()
		waits = s.awaitsData
		s.mu.Unlock()
	}
	p.mu.Lock()
	_, _ = io.WriteString(peers[0], "a")
	for bytesRead(s) == 0 {
		p.readForPoller()
	}
	if len(p.due) != 1 {
		t.Errorf("%d requests are left to be woken", len(p.due))
	}
	p.mu.Unlock()
	if n := <-got; n != 1 {
		t.Errorf("the request got %d bytes", n)
	}
}

func TestAPollerThatNapsStillReads(t *testing.T) {
	_, sockets, peers := adopted(t, 1)
	for from := time.Now(); time.Since(from) < 2*reviewPeriod; time.Sleep(nap / 2) {
		sockets[0].poller.napping.Store(time.Since(from) < reviewPeriod/2)
		_, _ = io.WriteString(peers[0], "a")
		if a, err := sockets[0].read(make([]byte, 9)); a.n != 1 || err != nil {
			t.Fatal(a, err)
		}
	}
}

func TestNappingPaysOnlyForManySlowStreams(t *testing.T) {
	for _, c := range []struct {
		chunks, quick int
		want          bool
	}{{50_000, 0, true}, {50_000, 4000, true}, {20_000, 0, false}, {50_000, 10_000, false}} {
		if got := napPays(c.chunks, c.quick, time.Second); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
