package engine

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestSumIsExactInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		terms := rapid.SliceOfN(rapid.Float64Range(-1e17, 1e17), 1, 30).Draw(t, "terms")
		var forward, backward Sum
		exact := new(big.Float).SetPrec(2200)
		for i, term := range terms {
			var single Sum
			single.Add(terms[len(terms)-1-i])
			backward.Merge(single)
			forward.Add(term)
			exact.Add(exact, big.NewFloat(term))
		}
		want, _ := exact.Float64()
		if forward != backward || math.Abs(forward.Value()-want) > 3e-16*math.Abs(want)+30*0x1p-64 {
			t.Fatalf("%+v and %+v, want %v", forward, backward, want)
		}
	})
	for _, terms := range [][]float64{{math.NaN()}, {math.Inf(-1), 1}, {1e19}, {4e18, 4e18, 4e18}} {
		var sum Sum
		for _, term := range terms {
			sum.Add(term)
		}
		if !math.IsNaN(sum.Value()) {
			t.Errorf("%v sums to %v", terms, sum.Value())
		}
	}
}
