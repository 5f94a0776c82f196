package measure

import (
	"testing"

	"github.com/assay/assay/scenarios"
)

func TestABracketClosesFromAnyAim(t *testing.T) {
	for _, setting := range []string{"rate", "concurrency"} {
		for capacity := 2.0; capacity < 500; capacity *= 1.3 {
			for near := 1.0; near < 700; near *= 2.7 {
				b := bracket{Search: scenarios.Search{Setting: setting, From: 2, To: 512, Precision: 0.05}, aim: NearTo(near, 0.05)}
				for value, ok := b.next(); ok && b.steps < 100; value, ok = b.next() {
					b.steps++
					if value <= capacity {
						b.met = value
					} else {
						b.missed = value
					}
				}
				closed := b.missed <= 1.05*b.met || setting == "concurrency" && b.missed == b.met+1
				if b.met > capacity || b.missed <= capacity || !closed || b.steps > 17 {
					t.Errorf("from %.1f, a %s of %.2f was put from %v to %v in %d steps", near, setting, capacity, b.met, b.missed, b.steps)
				}
			}
		}
	}
}

func TestABracketClosesOnAnyCapacity(t *testing.T) {
	for _, setting := range []string{"rate", "concurrency"} {
		for capacity := 1.0; capacity < 700; capacity *= 1.07 {
			b := bracket{Search: scenarios.Search{Setting: setting, From: 2, To: 512, Precision: 0.1}}
			steps := 0
			for value, ok := b.next(); ok && steps < 100; value, ok = b.next() {
				steps++
				if value <= capacity {
					b.met = value
				} else {
					b.missed = value
				}
			}
			right := b.met <= capacity && capacity < b.missed && (b.missed <= 1.1*b.met || setting == "concurrency" && b.missed == b.met+1)
			switch {
			case capacity < b.From:
				right = b.met == 0 && b.missed == b.From
			case capacity >= b.To:
				right = b.met == b.To && b.missed == 0
			}
			if !right || steps > 12 {
				t.Errorf("a %s of %.2f was put from %v to %v in %d steps", setting, capacity, b.met, b.missed, steps)
			}
		}
	}
}
