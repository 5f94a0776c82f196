package stats

import "slices"

// Frontier reports for each point whether it is on the Pareto frontier: whether no other has as much of
// both coordinates, and more of one.
func Frontier(points [][2]float64) []bool {
	on := make([]bool, len(points))
	for i, p := range points {
		on[i] = !slices.ContainsFunc(points, func(q [2]float64) bool { return q[0] >= p[0] && q[1] >= p[1] && q != p })
	}
	return on
}
