package wire

import (
	"io"
	"testing"
	"time"
)

func TestTheKernelTimesAShortRequest(t *testing.T) {
	reply, server := open(t, false, false)
	k := socketOf(reply)
	if !k.stampsSends {
		t.Skip("this kernel does not stamp writes")
	}
	longAgo := time.Now().Add(-time.Minute) // as if the process had been stopped just before its write
	for _, c := range []struct{ size, written int }{{longestStampedRequest, 5}, {longestStampedRequest + 1, 0}} {
		k.requestBytes = c.size
		from := time.Now().Add(-stepTolerance)
		n, at, err := k.writeStamped([]byte("hello"), longAgo)
		if stamped := at.After(from) && at.Before(time.Now().Add(stepTolerance)); err != nil || n != c.written || stamped != (n > 0) || !stamped && !at.Equal(longAgo) {
			t.Errorf("of a request of %d bytes, %d were written at %v, with %v", c.size, n, at.Sub(from), err)
		}
	}
	got := make([]byte, 5)
	if _, err := io.ReadFull(server, got); err != nil || string(got) != "hello" {
		t.Errorf("the server read %q and %v", got, err)
	}
}

func TestARequestsTimeIsTheKernelsStamp(t *testing.T) {
	reply, _ := open(t, false, false)
	c := reply.(*connection).tcp
	c.beginRequest(1, true)
	c.kernel.mu.Lock() // holds the write up after its time has been taken in user space
	freed := make(chan time.Time, 1)
	time.AfterFunc(20*time.Millisecond, func() { freed <- time.Now(); c.kernel.mu.Unlock() })
	if _, err := c.Write([]byte("a")); err != nil {
		t.Fatal(err)
	}
	if early := (<-freed).Sub(c.sent); c.kernel.stampsSends && early > stepTolerance {
		t.Errorf("the request's time is %v before it could leave", early)
	}
}
