package mcmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Two chains are in one mode if no hill lies between them (Maree et al., 2018). That holds at any scale.

// minHill is the height, in nats above the higher chain, of the least hill that parts two modes.
const minHill = 2

// hillPlaces are the shares of the way from one chain to another at which the energy is tried.
var hillPlaces = []float64{0.25, 0.5, 0.75}

// parted reports for each pair whether a hill lies between them.
func (s *searcher) parted(ctx context.Context, pairs [][2]walker) ([]bool, error) {
	if len(pairs) == 0 {
		return nil, nil
	}
	between := mat.NewDense(len(pairs)*len(hillPlaces), s.Dim, nil)
	for i, row := range rowsOf(between) {
		pair, share := pairs[i/len(hillPlaces)], hillPlaces[i%len(hillPlaces)]
		floats.AddScaled(floats.ScaleTo(row, share, pair[0].point), 1-share, pair[1].point)
	}
	energies, err := s.energies(ctx, between, s.rows)
	hills := make([]bool, len(pairs))
	for i, energy := range energies {
		if pair := pairs[i/len(hillPlaces)]; !(energy < max(pair[0].energy, pair[1].energy)+minHill) {
			hills[i/len(hillPlaces)] = true
		}
	}
	return hills, err
}

// squaredDistance is under the metric. It gives up once the sum passes the limit.
func squaredDistance(a, b walker, limit float64) (sum float64) {
	for d, x := range a.white {
		if sum += (x - b.white[d]) * (x - b.white[d]); sum > limit {
			break
		}
	}
	return sum
}

// nearest returns the mode whose first chain is nearest to w.
func nearest(w walker, modes [][]walker) (found int) {
	least := math.Inf(1)
	for k, mode := range modes {
		if distance := squaredDistance(w, mode[0], least); distance < least {
			found, least = k, distance
		}
	}
	return found
}

// modesOf groups the walkers by mode, the lowest of each first.
func (s *searcher) modesOf(ctx context.Context, walkers []walker) (modes [][]walker, err error) {
	for i := range walkers {
		modes = append(modes, walkers[i:i+1:i+1])
	}
	for before := math.MaxInt; len(modes) < before && err == nil; {
		before = len(modes)
		modes, err = s.join(ctx, modes)
	}
	return modes, err
}

// join adds each group to the nearest lower one, unless a hill parts them.
func (s *searcher) join(ctx context.Context, groups [][]walker) ([][]walker, error) {
	slices.SortStableFunc(groups, func(a, b []walker) int { return cmp.Compare(a[0].energy, b[0].energy) })
	lower, pairs := make([]int, len(groups)), make([][2]walker, len(groups))
	for i, group := range groups {
		lower[i] = nearest(group[0], groups[:i])
		pairs[i] = [2]walker{group[0], groups[lower[i]][0]}
	}
	hills, err := s.parted(ctx, pairs)
	for i := len(groups) - 1; i > 0 && err == nil; i-- {
		if !hills[i] {
			groups[lower[i]], groups[i] = append(groups[lower[i]], groups[i]...), nil
		}
	}
	return slices.DeleteFunc(groups, func(group []walker) bool { return group == nil }), err
}

// listable is false if the modes are too many for a component each, or if many chains are alone in theirs or parted
// from its lowest, as on a curved ridge. The annealing then has to weigh the modes.
func (s *searcher) listable(ctx context.Context, modes [][]walker) (bool, error) {
	var pairs [][2]walker
	var odd, all int
	for _, mode := range modes {
		if all += len(mode); len(mode) == 1 {
			odd++
		}
		for _, w := range mode[1:] {
			pairs = append(pairs, [2]walker{w, mode[0]})
		}
	}
	if len(modes) >= componentLimit(s.Dim) {
		return false, nil
	}
	hills, err := s.parted(ctx, pairs)
	odd += len(slices.DeleteFunc(hills, func(hill bool) bool { return !hill }))
	return 10*odd <= all, err
}

// clusters groups walkers that cannot be listed by mode, such as those on two far ridges. It links each to all within
// twice the distance at which nine in ten have a neighbour. Small groups join the nearest large one.
func clusters(walkers []walker) [][]walker {
	left := slices.Clone(walkers[:min(len(walkers), 512)])
	neighbours := slices.Repeat([]float64{math.Inf(1)}, len(left))
	for i, a := range left {
		for j, b := range left[:i] {
			distance := squaredDistance(a, b, max(neighbours[i], neighbours[j]))
			neighbours[i], neighbours[j] = min(neighbours[i], distance), min(neighbours[j], distance)
		}
	}
	slices.Sort(neighbours)
	reach, least := 4*neighbours[len(left)*9/10], max(4, len(left)/100)
	var large [][]walker
	var small []walker
	for len(left) > 0 {
		group := []walker{left[0]}
		left = left[1:]
		for i := 0; i < len(group); i++ {
			left = slices.DeleteFunc(left, func(w walker) bool {
				linked := squaredDistance(w, group[i], reach) < reach
				if linked {
					group = append(group, w)
				}
				return linked
			})
		}
		if len(group) < least {
			small = append(small, group...)
		} else {
			large = append(large, group)
		}
	}
	if len(large) < 2 || len(large) >= componentLimit(len(walkers[0].point)) || 5*len(small) > len(neighbours) {
		return [][]walker{walkers}
	}
	for _, w := range small {
		k := nearest(w, large)
		large[k] = append(large[k], w)
	}
	return large
}

// scout sends many more chains a short way down from among and around the modes, since a narrow mode
// has a small basin. Those that do not land in a known mode go on.
func (s *searcher) scout(ctx context.Context, modes [][]walker) ([]walker, error) {
	scouts, _, err := s.walk(ctx, s.startsAround(modes), scoutMoves, 1)
	if err != nil {
		return nil, err
	}
	scouts = slices.DeleteFunc(scouts, func(w walker) bool { return w.energy >= outside/2 })
	pairs := make([][2]walker, len(scouts))
	for i, w := range scouts {
		pairs[i] = [2]walker{w, modes[nearest(w, modes)][0]}
	}
	hills, err := s.parted(ctx, pairs)
	var strangers, aloft []walker
	for i, pair := range pairs {
		if hills[i] {
			strangers = append(strangers, pair[0])
		} else if pair[0].energy > pair[1].energy+float64(2*s.Dim+20) {
			aloft = append(aloft, pair[0])
		}
	}
	if strangers = append(strangers, aloft...); err != nil || strangers == nil {
		return nil, err
	}
	strangers = strangers[:min(len(strangers), s.rows)]
	landed, err := s.descend(ctx, strangers, false)
	if err != nil {
		return nil, err
	}
	return landed[:len(strangers)], nil
}

// startsAround draws at about the distance of the modes from their centre, half in any direction and half in
// those that the modes span. Around a single mode it draws at every distance.
func (s *searcher) startsAround(modes [][]walker) []walker {
	centre, count := make([]float64, s.Dim), float64(len(modes))
	for _, mode := range modes {
		floats.AddScaled(centre, 1/count, mode[0].white)
	}
	var spread float64
	for _, mode := range modes {
		spread += math.Pow(floats.Distance(mode[0].white, centre, 2), 2) / count / float64(s.Dim)
	}
	least, most, scouts := 0.4*math.Sqrt(spread), 2.5*math.Sqrt(spread), s.scouts
	if len(modes) == 1 {
		least, most, scouts = 3, farthestStart, max(1, scouts/4)
	}
	starts, u := make([]walker, scouts*s.rows), make([]float64, s.Dim)
	for i, point := range rowsOf(mat.NewDense(len(starts), s.Dim, nil)) {
		scale := least * math.Pow(most/least, s.rng.Float64())
		copy(u, centre)
		if i%4 == 0 && len(modes) > 1 {
			for range 3 {
				factor := s.rng.NormFloat64() / math.Sqrt(3)
				floats.AddScaled(u, factor, modes[s.rng.IntN(len(modes))][0].white)
				floats.AddScaled(u, -factor, centre)
			}
			scale /= 10
		}
		for d := range u {
			u[d] += scale * s.rng.NormFloat64()
		}
		rowTimes(point, u, s.frame.root)
		starts[i] = walker{point: point, logStep: s.logStep - 0.3}
	}
	return starts
}
