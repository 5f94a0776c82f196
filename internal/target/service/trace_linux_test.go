package service

import (
	"errors"
	"testing"
)

func TestOnlyTheServerThatWasLeftIsSignalled(t *testing.T) {
	killed := fileServer(t)
	var left Trace
	killed.OnLaunch = func(trace Trace) { left = trace }
	_, err := killed.Start(t.Context(), foreground)
	must(t, err)

	next := &Service{Ready: killed.Ready}
	namesake := Trace{left.PID, left.Started + "0"}
	if err := next.StopLeft(t.Context(), namesake, ""); !errors.Is(err, ErrAlreadyUp) || !running(t) {
		t.Fatalf("with another process of that number: %v", err)
	}
	must(t, next.StopLeft(t.Context(), left, ""))
	if exists("up") {
		t.Error("the server is still up")
	}
	must(t, next.StopLeft(t.Context(), left, ": >stopped"))
	if exists("stopped") {
		t.Error("the stop command ran with nothing to stop")
	}
}
