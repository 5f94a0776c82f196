package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	usualGCPercent, tightGCPercent = 100, 40
	// largeHeap is the live heap from which its room to grow matters.
	largeHeap = 224 << 20
)

// tuneCollector follows the heap with gcPercent. A GOGC that the user set stays.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	was := usualGCPercent
	afterCollections(func() bool {
		if now := gcPercent(heapBytes()); now != was {
			debug.SetGCPercent(now)
			was = now
		}
		return true
	})
}

// gcPercent leaves a large heap less room to grow while it is mostly text, as with many long prompts. A collection
// costs what it has to scan, so more of them are then cheap.
func gcPercent(live, scanned uint64) int {
	if live > largeHeap && scanned < live/4 {
		return tightGCPercent
	}
	return usualGCPercent
}

func heapBytes() (live, scanned uint64) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(heap)
	return heap[0].Value.Uint64(), heap[1].Value.Uint64()
}

// afterCollections calls a function after each collection, until it returns false.
func afterCollections(again func() bool) {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		if again() {
			afterCollections(again)
		}
	}, struct{}{})
}
