package samples

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/meanfield/meanfield/internal/kernel"
)

// Hypercube has x uniform on {−1, 1}ᵈ and y = Target(x) + Noise·g.
const Hypercube Kind = "hypercube"

type hypercube struct{ labelled }

func newHypercube(law Law) Distribution { return hypercube{newLabelled(law)} }

// Symmetry is approximate: a weighted sum of many signs is nearly normal, unless a few of the weights dominate.
func (h hypercube) Symmetry() Symmetry {
	s := h.unreadRotations()
	s.Approximate = true
	return s
}

// Atoms stays finite even where 2ᵈ overflows.
func (hypercube) Atoms(coordinates int) float64 {
	return min(math.Ldexp(1, coordinates), math.MaxFloat64)
}

func (hypercube) Independent() bool { return true }

func (h hypercube) sampler(kernel.Source) sampler { return h.samplerOf(takeSigns) }

func takeSigns(x []float32) {
	for j := range x {
		x[j] = sign(x[j])
	}
}

// QuadratureSize is the next power of two, or the number of corners if that is less.
func (h hypercube) QuadratureSize(n int) int { return 1 << min(bits.Len(uint(n-1)), h.law.Dim) }

// Quadrature is a fractional factorial design. Coordinate j of point k is the parity of the bits that k shares with the
// j-th generator, times a random sign. The signs make a mean over the points unbiased. It is exact for the product of
// any coordinates whose generators do not cancel under exclusive or.
func (h hypercube) Quadrature(s Symmetry, n int, seed uint64) *Table {
	random := rand.New(rand.NewPCG(seed, 0))
	generator, flip := generators(len(s.Read), n, random), make([]int, len(s.Read))
	for j := range flip {
		flip[j] = random.IntN(2)
	}
	target, x := h.target(), make([]float64, h.law.Dim)
	points := &Table{X: make([]float64, 0, n*(len(s.Read)+len(s.Blocks))), Y: make([]float64, n)}
	for k := range n {
		for j, coordinate := range s.Read {
			x[coordinate] = float64((bits.OnesCount(uint(k&generator[j]))+flip[j])%2*2 - 1)
			points.X = append(points.X, x[coordinate])
		}
		for _, block := range s.Blocks {
			points.X = append(points.X, math.Sqrt(float64(len(block))))
		}
		points.Y[k] = target.At(x)
	}
	return points
}

// generators picks count bit patterns below size, a power of two. Each is the one that takes the most of the earlier
// ones to cancel. So only products of many coordinates are averaged inexactly.
func generators(count, size int, random *rand.Rand) []int {
	const unreached = math.MaxUint8 - 1
	fewest := make([]uint8, size) // how many generators it takes to make each pattern
	for pattern := 1; pattern < size; pattern++ {
		fewest[pattern] = unreached
	}
	picked := make([]int, count)
	for j := range picked {
		// The search runs in a random order, which breaks ties.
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
