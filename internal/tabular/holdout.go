package tabular

import (
	"math"
	"math/rand/v2"
)

// FewCases is the number under which no case is held out, and neither an outlier nor a tie says much.
const FewCases = 20

const heldShare, mostHeld = 0.15, 3000

// HeldOut returns how many of n cases early stopping holds out.
func HeldOut(n int) int { return min(mostHeld, int(math.Ceil(heldShare*float64(n)))) }

// HoldOut chooses those cases by the seed.
func HoldOut(n int, seed uint64) (training, held []int) {
	order := rand.New(rand.NewPCG(seed, 1)).Perm(n)
	return order[HeldOut(n):], order[:HeldOut(n)]
}
