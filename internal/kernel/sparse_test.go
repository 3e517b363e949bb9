package kernel

import (
	"slices"
	"testing"
)

func TestSparseProductsGiveTheBitsOfDenseOnes(t *testing.T) {
	for _, set := range Sets {
		for seed := uint64(0); seed < 120 && set.Sparse.Multiply != nil; seed++ {
			if !slices.Equal(randomProduct(set, seed, true), randomProduct(set, seed, false)) {
				t.Fatalf("%s, seed %d: the products differ", set.Name, seed)
			}
		}
	}
}

// randomProduct returns the memory after a product of which none, some or all of the terms are 0.
func randomProduct(set *Set, seed uint64, sparse bool) []float32 {
	const stride, inStride = PanelRows + 1, 4 * 70
	a := newArena(seed)
	tiles, rows, terms, zeros := 1+a.rng.IntN(3), 1+a.rng.IntN(PanelRows), 1+a.rng.IntN(20), a.rng.IntN(5)
	matrix, factors := a.slice(terms*stride), a.slice(terms)
	for term := range terms {
		factors[term] /= 3 // so that the sums round
		if a.rng.IntN(4) < zeros {
			clear(matrix[term*stride:][:rows])
		}
	}
	coef := make([]float32, terms*TermFloats+Lanes)
	p := Product{
		Tiles: tiles, Rows: rows, Terms: terms, Shrink: -0.125, Coef: &coef[0], CoefStride: 4 * TermFloats,
		In: a.take(tiles * terms * inStride / 4), InStride: inStride, InTile: terms * inStride,
		Out: a.take(tiles * (2*rows + 2) * Tile), OutTile: (2*rows + 2) * RowBytes, Low: (rows + 1) * RowBytes,
	}
	kernels := []func(*Product){set.Multiply, set.Accumulate}
	if sparse {
		first, count := ListTerms(coef, matrix, stride, rows, factors, inStride)
		p.In, p.Terms = shifted(p.In, first*inStride), count
		kernels = []func(*Product){set.Sparse.Multiply, set.Sparse.Accumulate}
	} else {
		ScaleRows(coef, TermFloats, matrix, stride, factors, rows)
	}
	kernels[a.rng.IntN(2)](&p)
	return a.memory
}
