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

// tuneCollector leaves a large heap less room to grow while it is mostly text, as with many long prompts. A collection
// costs what it has to scan, so more of them are then cheap. A GOGC that the user set stays.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		afterCollection(usualGCPercent)
	}
}

func afterCollection(percent int) {
	runtime.AddCleanup(new([64]byte), func(was int) {
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
		metrics.Read(heap)
		now := usualGCPercent
		if live, scanned := heap[0].Value.Uint64(), heap[1].Value.Uint64(); live > largeHeap && scanned < live/4 {
			now = tightGCPercent
		}
		if now != was {
			debug.SetGCPercent(now)
		}
		afterCollection(now)
	}, percent)
}
