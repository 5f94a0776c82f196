package scenarios

import (
	"math"
	"slices"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/spec"
)

// This file chooses the prompts that a warm phase cycles through.

const (
	// variedPool is the least pool that can stand for prompts of several lengths.
	variedPool = 8
	// A pool of several routes or models grows, up to routedPool, until each has its share to within shareSlack.
	routedPool = 64
	shareSlack = 0.025
	// shareRows is how many rows show those shares.
	shareRows = 4096
)

// choosePool is given the number of rows before the source repeats.
func (d *design) choosePool(distinct int64) error {
	d.pool = int64(d.Cache.Pool)
	most := d.pool
	if d.pool == 0 {
		d.pool = int64(d.users())
		if d.varied() {
			d.pool = max(d.pool, variedPool)
		}
		most = max(d.pool, routedPool)
	}
	if !d.endless() {
		d.pool, most = min(d.pool, d.goal.count()), min(most, d.goal.count())
	}
	var rows []row
	var err error
	if d.routed() {
		rows, d.skewed, err = d.source.inProportion(min(distinct, shareRows), d.pool, most)
		d.pool = int64(len(rows))
	} else if d.input != nil {
		rows, err = d.source.first(d.pool, math.MaxInt64)
	}
	if err != nil {
		return err
	}
	if rows != nil {
		d.source = inMemory(rows)
	}
	if d.endless() {
		d.goal = goal{rows: d.pool}
	}
	d.source = d.source.cycle(d.pool)
	return nil
}

// routed reports whether the scenario or its file shares the sessions among routes or models.
func (d *design) routed() bool {
	return d.mixed() || len(d.Workload.Models) > 1 || slices.ContainsFunc(d.Workload.Mix, func(k spec.Kind) bool { return k.Model != "" })
}

// A class is the rows of one kind that go to one route and model.
type class struct {
	kind string
	Route
}

func classOf(r row) class {
	return class{r.kind, Route{API: record.API(r.Turns[0].API), Model: r.Turns[0].Model}}
}

// inProportion picks between least and most rows, among which each class has the share that it has in a sample.
// So few rows, taken as they come, could be far from that, or lack a route. skewed says that these are too.
func (src rowSource) inProportion(sample, least, most int64) (rows []row, skewed bool, _ error) {
	places := map[class]int{}
	var shares []float64
	left := sample
	err := src(0, func(r row) bool {
		i, known := places[classOf(r)]
		if !known {
			i, places[classOf(r)], shares = len(shares), len(shares), append(shares, 0)
		}
		shares[i] += 1 / float64(sample)
		left--
		return left > 0
	})
	if err != nil {
		return nil, false, err
	}
	order, skewed := deal(shares, least, most)
	seats := make([][]int, len(shares))
	for seat, i := range order {
		seats[i] = append(seats[i], seat)
	}
	rows, left = make([]row, len(order)), int64(len(order))
	err = src(0, func(r row) bool {
		if i, known := places[classOf(r)]; known && len(seats[i]) > 0 {
			rows[seats[i][0]], seats[i] = r, seats[i][1:]
			left--
		}
		return left > 0
	})
	return rows, skewed, err
}

// deal gives each seat to the class that is furthest behind its share.
func deal(shares []float64, least, most int64) (order []int, skewed bool) {
	seats := make([]float64, len(shares))
	for n := int64(1); n <= most && (n <= least || skewed); n++ {
		behind := func(i int) float64 { return shares[i] - seats[i]/float64(n) }
		next := 0
		for i := range shares {
			if behind(i) > behind(next) {
				next = i
			}
		}
		seats[next]++
		order, skewed = append(order, next), false
		for i := range shares {
			skewed = skewed || seats[i] == 0 || math.Abs(behind(i)) > shareSlack
		}
	}
	return order, skewed
}
