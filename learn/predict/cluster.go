package predict

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

const (
	neighbours = 8
	// The height of a curved ridge is hard to learn, and no held-out case has checked it. So a pass must also lie this far under both peaks.
	leastFall  = 1.6 // nats
	stepsApart = 16  // the least scale of a grid, so that the draws on its next value are among the neighbours
	climbs     = 3   // rounds of the search for a cluster's peak
)

// A cloud is weighted draws of all outputs, whose modes are found as Chazal et al.'s ToMATo finds them: the draws are joined
// to their neighbours from the highest density down, but never two clusters that both stand out above the pass between them.
type cloud struct {
	*Mixture
	marginals []Marginal
	points    [][]float64 // with each circle cut open
	weights   []float64
	scales    []float64 // of each output; infinite for one that is not a number
}

func (m *Mixture) newCloud() (c cloud, err error) {
	c.Mixture = m
	if err := m.ready(); err != nil {
		return c, err
	}
	for j := range m.columns {
		c.marginals = append(c.marginals, m.Marginal(j))
	}
	add := func(y []float64, weight float64) {
		y = slices.Clone(y)
		for j := range y {
			y[j] = c.marginals[j].inward(y[j])
		}
		if k := slices.IndexFunc(c.points, func(p []float64) bool { return slices.Equal(p, y) }); k >= 0 {
			c.weights[k] += weight
		} else {
			c.points, c.weights = append(c.points, y), append(c.weights, weight)
		}
	}
	// Each model of an ensemble gives its share of the draws.
	rng, each := rand.New(rand.NewPCG(1, 1)), max(paths/len(m.groups), paths/4)
	for _, g := range m.groups {
		own := Mixture{m.columns, []group{g}}
		for k := range each {
			if g.chain != nil {
				add(g.chain.draws.RawRowView(k), g.factor/float64(each))
			} else {
				share := g.factor * floats.Sum(g.Weights)
				add(own.drawFrom(share*(float64(k)+0.5)/float64(each), rng), share/float64(each))
			}
		}
	}
	column := make([]float64, len(c.points))
	for j, o := range m.columns {
		for k, p := range c.points {
			column[k] = p[j]
		}
		if c.scales = append(c.scales, max(stat.PopStdDev(column, c.weights), stepsApart*c.marginals[j].warp().Support.Step)); o.isBinary() || c.scales[j] == 0 {
			c.scales[j] = math.Inf(1)
		}
	}
	return c, nil
}

func (c cloud) distance(a, b []float64) (squared float64) {
	for j, scale := range c.scales {
		squared += (a[j] - b[j]) * (a[j] - b[j]) / (scale * scale)
	}
	return squared
}

// between returns the point that lies some share of the way from a to b, within the support. It keeps a's binary values.
func (c cloud) between(a, b []float64, share float64) []float64 {
	y := slices.Clone(a)
	for j, m := range c.marginals {
		if !m.family.isBinary() {
			low, high := m.warp().bounds()
			if v := m.warp().nearest(a[j] + share*(b[j]-a[j])); low < v && v < high || v == b[j] {
				y[j] = v
			}
		}
	}
	return y
}

func (c cloud) logDensities(points [][]float64) ([]float64, error) {
	y := mat.NewDense(len(points), c.Outputs(), nil)
	y.Apply(func(i, j int, _ float64) float64 { return c.marginals[j].outward(points[i][j]) }, y)
	return c.logProbs(y)
}

// An edge joins two draws. Its level is the least log density at the ends and the middle of a line between them.
type edge struct {
	from, to int
	level    float64
}

// edges joins each draw to its neighbours, and returns the draws' log densities too. Few draws lie on the crest of a thin ridge, so
// a line starts from the mean of the draw's neighbourhood if that is higher.
func (c cloud) edges() (edges []edge, heights []float64, err error) {
	n := len(c.points)
	distances, seen, ends := make([]float64, n), map[edge]bool{}, make([][]float64, n)
	for i, p := range c.points {
		for k, q := range c.points {
			distances[k] = c.distance(p, q)
		}
		mean := slices.Clone(p)
		distances[i] = math.Inf(1)
		for count := range min(neighbours, n-1) {
			k := floats.MinIdx(distances)
			if e := (edge{from: min(i, k), to: max(i, k)}); !seen[e] {
				seen[e], edges = true, append(edges, e)
			}
			for j, v := range c.points[k] {
				mean[j] += (v - mean[j]) / float64(count+2)
			}
			distances[k] = math.Inf(1)
		}
		ends[i] = c.between(p, mean, 1)
	}
	if heights, err = c.logDensities(slices.Concat(c.points, ends)); err != nil || edges == nil {
		return nil, heights, err
	}
	for i, p := range c.points {
		if heights[i] >= heights[n+i] {
			ends[i], heights[n+i] = p, heights[i]
		}
	}
	middles := make([][]float64, len(edges))
	for k, e := range edges {
		middles[k] = c.between(ends[e.from], ends[e.to], 0.5)
	}
	levels, err := c.logDensities(middles)
	for k, level := range levels {
		edges[k].level = min(level, heights[n+edges[k].from], heights[n+edges[k].to])
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(b.level, a.level) })
	return edges, heights[:n], err
}

// clusters returns the draws of each mode, with the highest first.
func (c cloud) clusters(ripple float64) (clusters [][]int, heights []float64, err error) {
	edges, heights, err := c.edges()
	if err != nil {
		return nil, nil, err
	}
	clusterOf := make([]int, len(c.points))
	for i := range clusterOf {
		clusterOf[i], clusters = i, append(clusters, []int{i})
	}
	standsOut := func(cluster int, level float64) bool {
		mass, top := 0.0, math.Inf(-1)
		for _, i := range clusters[cluster] {
			mass, top = mass+c.weights[i]*max(0, -math.Expm1(level-heights[i])), max(top, heights[i])
		}
		return mass >= ripple && top-level >= leastFall
	}
	for _, e := range edges {
		if a, b := clusterOf[e.from], clusterOf[e.to]; a != b && (!standsOut(a, e.level) || !standsOut(b, e.level)) {
			for _, i := range clusters[b] {
				clusterOf[i] = a
			}
			clusters[a], clusters[b] = append(clusters[a], clusters[b]...), nil
		}
	}
	clusters = slices.DeleteFunc(clusters, func(draws []int) bool { return draws == nil })
	for _, draws := range clusters {
		slices.SortStableFunc(draws, func(a, b int) int { return cmp.Compare(heights[b], heights[a]) })
	}
	return clusters, heights, nil
}

func (c cloud) modes(least, ripple float64) (modes []Mode, err error) {
	clusters, heights, err := c.clusters(max(ripple, pathRipple))
	if err != nil {
		return nil, err
	}
	for _, draws := range clusters {
		mode, mean := Mode{Value: c.points[draws[0]]}, make([]float64, c.Outputs())
		for _, i := range draws {
			mode.Weight += c.weights[i]
			floats.AddScaled(mean, c.weights[i], c.points[i])
		}
		if floats.Scale(1/mode.Weight, mean); mode.Weight >= least {
			if mode.Value, err = c.peak(draws, heights[draws[0]], mean); err != nil {
				return nil, err
			}
		}
		mode.Value = slices.Clone(mode.Value)
		for j, o := range c.columns {
			if !o.isReal() {
				mode.Value[j] = mean[j]
			}
		}
		modes = append(modes, mode)
	}
	modes = prune(modes, least, func(light Mode, heavier []Mode) {
		nearest := 0
		for k, mode := range heavier {
			if c.distance(light.Value, mode.Value) < c.distance(light.Value, heavier[nearest].Value) {
				nearest = k
			}
		}
		heavier[nearest].Weight += light.Weight
	})
	for _, mode := range modes {
		for j := range mode.Value {
			mode.Value[j] = c.marginals[j].outward(mode.Value[j])
		}
	}
	return modes, nil
}

// peak climbs from a cluster's highest draw, by steps towards its mean and its other draws, which follow its shape.
func (c cloud) peak(draws []int, height float64, mean []float64) ([]float64, error) {
	best, share := c.points[draws[0]], 0.3
	for range climbs {
		tries := [][]float64{c.between(best, mean, 1), c.between(best, mean, 0.5)}
		for _, i := range draws[:min(len(draws), 31)] {
			tries = append(tries, c.between(best, c.points[i], share), c.between(best, c.points[i], -share))
		}
		heights, err := c.logDensities(tries)
		if err != nil {
			return nil, err
		}
		if k := floats.MaxIdx(heights); heights[k] > height {
			best, height = tries[k], heights[k]
		}
		share /= 2
	}
	return best, nil
}
