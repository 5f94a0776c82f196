package main

import (
	"runtime"
	"testing"
	"time"
)

func TestTheHeapHasRoomForTheGarbageOfAPeriod(t *testing.T) {
	for name, c := range map[string]struct {
		liveMiB, scannedMiB, garbageMiB float64 // in a second
		want                            int
	}{
		"long prompts":      {310, 20, 500, 40},
		"a large history":   {310, 200, 500, 100},
		"many requests":     {20, 10, 50, 100},
		"many streams":      {32, 16, 4, 25},
		"very many streams": {400, 200, 4, 20},
		"next to nothing":   {4, 2, 0, 100},
	} {
		var before heap
		if got := gcPercent(before, heap{before.at.Add(time.Second), c.liveMiB * (1 << 20), c.scannedMiB * (1 << 20), c.garbageMiB * (1 << 20)}); got != c.want {
			t.Errorf("%s: got %d%%, want %d%%", name, got, c.want)
		}
	}
}

func TestTheHeapIsReadAfterOneCollectionAndTheNext(t *testing.T) {
	readings := make(chan float64, 2)
	afterCollections(func() bool {
		readings <- readHeap().live
		return len(readings) < cap(readings)
	})
	for len(readings) < cap(readings) {
		runtime.GC()
	}
	if <-readings == 0 {
		t.Error("the live heap is 0")
	}
}
