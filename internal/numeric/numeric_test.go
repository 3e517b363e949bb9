package numeric

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestBisectEndsOnNeighbours(t *testing.T) {
	for _, edge := range []float64{-3, 0, 1e-300, math.Pi} {
		last, next := Bisect(-10, 10, func(x float64) bool { return x < edge })
		if next != edge || last != math.Nextafter(edge, -10) {
			t.Errorf("upwards to %g: got %g and %g", edge, last, next)
		}
		last, next = Bisect(10, -10, func(x float64) bool { return x > edge })
		if next != edge || last != math.Nextafter(edge, 10) {
			t.Errorf("downwards to %g: got %g and %g", edge, last, next)
		}
	}
}

func TestLagrangeReproducesPowers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := 1; n <= 8; n++ {
		nodes, weights := make([]float64, n), make([]float64, n)
		for j := range nodes {
			nodes[j] = (float64(j) + random.Float64()/2) / float64(n)
		}
		for _, x := range []float64{random.Float64(), nodes[n/2]} {
			NewLagrange(nodes...).Weights(weights, x)
			for power := range n {
				var got float64
				for j, weight := range weights {
					got += weight * math.Pow(nodes[j], float64(power))
				}
				if want := math.Pow(x, float64(power)); math.Abs(got-want) > 1e-12 {
					t.Errorf("%d nodes give %g for power %d, want %g", n, got, power, want)
				}
			}
		}
	}
}
