package measure

import (
	"testing"

	"github.com/assay/assay/scenarios"
)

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
