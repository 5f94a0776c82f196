package main

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

func TestAChildIsNotChargedForTheDriversMemory(t *testing.T) {
	const held = 200 << 20
	ballast := bytes.Repeat([]byte{1}, held)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$")
	if err := child.Run(); err != nil {
		t.Fatal(err)
	}
	if peak := peakRSS(child.ProcessState); peak >= held {
		t.Errorf("a child that does nothing is said to take %.0f MB", peak/1e6)
	}
	runtime.KeepAlive(ballast)
}
