package kernel

import (
	"math"
	"testing"
)

func TestTheGramMatrixOfTransposedRowsHasTheirDotProducts(t *testing.T) {
	for seed := range uint64(60) {
		for _, set := range Sets {
			a := newArena(seed)
			count, width := 1+a.rng.IntN(Tile), 1+a.rng.IntN(23)
			stride := (count + Lanes - 1) / Lanes * Lanes
			rows, columns, gram := a.slice(count*width), a.slice(width*stride), a.slice(Tile*Tile)
			set.transposeAll(columns, stride, rows, width)
			set.Gram(gram, columns, stride, width, count)
			for k := range count {
				for j, want := range rows[k*width:][:width] {
					if got := columns[j*stride+k]; got != want {
						t.Fatalf("%s, seed %d: row %d has %v in column %d, want %v", set.Name, seed, k, got, j, want)
					}
				}
				for l := range k + 1 {
					want := 0.0
					for j := range width {
						want += float64(rows[l*width+j]) * float64(rows[k*width+j])
					}
					if got := float64(gram[l*Tile+k]); !(math.Abs(got-want) < 1e-6) {
						t.Fatalf("%s, seed %d: rows %d and %d give %v, want %v", set.Name, seed, l, k, got, want)
					}
				}
			}
		}
	}
}
