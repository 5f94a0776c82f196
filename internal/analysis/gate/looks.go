package gate

import "math"

// maxLooks bounds the looks, since each one makes every interval wider.
const maxLooks = 4

// Looks returns the numbers of rounds, or of blocks, after which a duel looks for a verdict: from
// minUnits up to the budget in nearly equal ratios. For 10 and 60 they are 10, 20, 35 and 60.
// The result is empty for a budget below 1.
func Looks(minUnits, budgetUnits int) []int {
	if budgetUnits < 1 {
		return nil
	}
	first := max(minUnits, 2)
	growth := float64(budgetUnits) / float64(first)
	if growth <= 1 {
		return []int{budgetUnits}
	}
	// A look is worth its cost only if the evidence has about doubled since the last.
	steps := min(int(math.Ceil(math.Log2(growth))), maxLooks-1)
	looks := []int{first}
	for i := 1; i < steps; i++ {
		at := float64(first) * math.Pow(growth, float64(i)/float64(steps))
		// Small numbers are even, so that ABBA blocks are whole.
		grain := 2.0
		if at > 15 {
			grain = 5
		}
		if n := int(grain * math.Round(at/grain)); n > looks[len(looks)-1] && n < budgetUnits {
			looks = append(looks, n)
		}
	}
	return append(looks, budgetUnits)
}
