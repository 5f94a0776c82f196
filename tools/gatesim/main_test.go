package main

import (
	"math"
	"testing"
)

// With so few trials a share may stray from its promise by two standard errors. The program itself allows none.
func TestPromisesHold(t *testing.T) {
	const trials = 30
	room := func(p float64) float64 { return 2 * math.Sqrt(p*(1-p)/trials) }
	for _, c := range cases {
		if c.promise() == "" {
			continue
		}
		if got, err := c.repeat(trials, 1); err != nil || !c.holds(got, room) {
			t.Errorf("%s, %s: want %s, got %+v, %v", c.design.name, c.change.name, c.promise(), got, err)
		}
	}
}
