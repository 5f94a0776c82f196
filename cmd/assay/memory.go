package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// The heap may grow by these percentages between two collections.
	usualGCPercent, tightGCPercent, leastGCPercent = 100, 40, 20
	// largeHeap is the live heap from which its room to grow matters, whatever the collections cost.
	largeHeap = 224 << 20
	// Collections that are this far apart cost next to nothing.
	gcPeriod  = 2 * time.Second
	leastRoom = 6 << 20
)

// spareRoom is what the heap may grow by in any case, in bytes. A command sets it that would rather spend memory than pause.
var spareRoom atomic.Int64

// tuneCollector follows the heap with gcPercent. A GOGC that the user set stays.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	before := readHeap()
	afterCollections(func() bool {
		now := readHeap()
		debug.SetGCPercent(max(gcPercent(before, now), int(100*float64(spareRoom.Load())/max(now.live, leastRoom))))
		before = now
		return true
	})
}

// A heap is the state of the memory after a collection, in bytes. Live includes the stacks.
type heap struct {
	at                   time.Time
	live, scanned, freed float64
}

// gcPercent leaves room for the garbage of a gcPeriod. Many streams hold much and make little of that.
// A collection costs what it has to scan, so a large heap that is mostly text, as with many long prompts, gets less.
func gcPercent(before, now heap) int {
	most := float64(usualGCPercent)
	if now.live > largeHeap && now.scanned < now.live/4 {
		most = tightGCPercent
	}
	room := max(leastRoom, (now.freed-before.freed)*float64(gcPeriod)/float64(max(1, now.at.Sub(before.at))))
	return int(max(leastGCPercent, min(100*room/max(1, now.live), most)))
}

func readHeap() heap {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/total:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	bytes := func(i int) float64 { return float64(samples[i].Value.Uint64()) }
	return heap{at: time.Now(), live: bytes(0) + bytes(1), scanned: bytes(2), freed: bytes(3) - bytes(0)}
}

// afterCollections calls a function after each collection, until it returns false.
func afterCollections(again func() bool) {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		if again() {
			afterCollections(again)
		}
	}, struct{}{})
}
