package main

import (
	"runtime"
	"testing"
)

func TestOnlyALargeHeapOfTextIsCollectedSooner(t *testing.T) {
	for _, c := range []struct {
		liveMiB, scannedMiB uint64
		want                int
	}{{310, 20, 40}, {310, 200, 100}, {100, 1, 100}} {
		if got := gcPercent(c.liveMiB<<20, c.scannedMiB<<20); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestTheHeapIsReadAfterOneCollectionAndTheNext(t *testing.T) {
	readings := make(chan uint64, 2)
	afterCollections(func() bool {
		live, _ := heapBytes()
		readings <- live
		return len(readings) < cap(readings)
	})
	for len(readings) < cap(readings) {
		runtime.GC()
	}
	if <-readings == 0 {
		t.Error("the live heap is 0")
	}
}
