package compare

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/samples"
)

// cornerCount rounds a number of samples up to one that spreadCorners can give.
func cornerCount(dim, count int) int { return 1 << min(bits.Len(uint(count-1)), dim) }

// spreadCorners returns at least count corners of a hypercube, or all there are, and their labels without noise.
//
// They are the words of a linear code, with each coordinate's sign flipped at random. So a mean over them is unbiased,
// and it is exact for the product of any coordinates whose generators do not cancel.
func spreadCorners(law samples.Law, count int, seed uint64) (x, labels []float64) {
	count = cornerCount(law.Dim, count)
	random := rand.New(rand.NewPCG(seed, 0))
	x, labels = make([]float64, count*law.Dim), make([]float64, count)
	for j, generator := range generators(law.Dim, count, random) {
		flip := random.IntN(2)
		for k := range count {
			x[k*law.Dim+j] = float64((bits.OnesCount(uint(k&generator))+flip)%2*2 - 1)
		}
	}
	target, _ := formula.ParseTarget(law.Target, law.Dim) // the model is valid
	for k := range labels {
		labels[k] = target.At(x[k*law.Dim:][:law.Dim])
	}
	return x, labels
}

// generators picks n bit patterns below a power of two. Each is one that takes the most of the earlier ones to cancel.
func generators(n, size int, random *rand.Rand) []int {
	const unreached = math.MaxUint8 - 1
	fewest := make([]uint8, size) // generators that give each pattern
	for pattern := 1; pattern < size; pattern++ {
		fewest[pattern] = unreached
	}
	picked := make([]int, n)
	for j := range picked {
		// The order of the search breaks ties.
		first, stride := random.IntN(size), random.IntN(size)|1
		for k := range size {
			if pattern := (first + k*stride) & (size - 1); fewest[pattern] > fewest[picked[j]] {
				picked[j] = pattern
			}
		}
		for pattern := range fewest {
			fewest[pattern] = min(fewest[pattern], fewest[pattern^picked[j]]+1)
		}
	}
	return picked
}
