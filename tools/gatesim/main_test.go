package main

import (
	"math"
	"testing"
)

// With so few trials a share may stray from its promise by three standard errors. The program itself allows none.
func TestPromisesHold(t *testing.T) {
	for _, r := range rows() {
		trials := 8
		if r.trial != nil { // Each is a whole history. Package series holds their rates on plain figures.
			trials = 1
		}
		room := func(p float64) float64 { return 3 * math.Sqrt(p*(1-p)/float64(trials)) }
		for _, p := range r.promises {
			if p.String() == "" || r.budget == 60 { // Those duels are too long for a quick test.
				continue
			}
			if got, err := r.repeat(p.change, trials, 1); err != nil || !p.holds(got, room) {
				t.Errorf("%s, %s: want %s, got %+v, %v", r.name, p.name, p, got, err)
			}
		}
	}
}
