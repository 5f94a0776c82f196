package report

import (
	"fmt"
)

// shareOf is n out of a total that may be 0.
func shareOf(n, total int64) float64 { return float64(n) / float64(max(total, 1)) }

func part(n, of int64) string {
	if of == 1 {
		return fmt.Sprintf("%d of 1 request", n)
	}
	return fmt.Sprintf("%d of %d requests", n, of)
}
