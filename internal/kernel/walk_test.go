package kernel

import (
	"slices"
	"testing"
)

// randomWalk has room for 12 samples and 4 weights, and for the low halves after them.
func randomWalk(a *arena, unit Unit) Walk {
	const rows, record = 12, 13
	tiles := 1 + a.rng.IntN(3)
	return Walk{
		Tiles: tiles, First: a.rng.IntN(4), Count: 1 + a.rng.IntN(9), Unit: &unit.Table[0],
		Coef: a.take(rows * rows), CoefStride: 4 * rows, Pushes: a.take(rows),
		Z: a.take(tiles * rows * Tile), ZTile: rows * RowBytes,
		Terms: a.rng.IntN(2) * a.rng.IntN(5), X: a.take(4 * rows), XStride: 4 * rows,
		Slopes: shifted(a.take(tiles*(rows+1)*Tile), RowBytes), SlopesTile: (rows + 1) * RowBytes,
		Values: a.take(tiles * rows * Tile), ValuesTile: rows * RowBytes,
		A: shifted(a.take(tiles*record*Tile), RowBytes), ATile: record * RowBytes,
		Sums: &make([]float32, rows*Lanes)[0], Fetch: Fetch{Stride: a.rng.IntN(ProductFetch)},
	}
}

func TestWalk(t *testing.T) {
	matchesTwin(t, func(set *Set, a *arena) {
		unit := units[a.rng.IntN(len(units))]
		w := randomWalk(a, unit)
		set.Walk[unit.WalkForm()](new(w))
		for tile := range w.Tiles {
			*rowAt(w.Slopes, tile*w.SlopesTile-RowBytes) = row{} // the twin has no need of it
		}
		set.Reduce(&Reduction{Count: w.Count, Sums: w.Sums, Out: a.take(w.Count)})
	})
}

func TestUpdateGivesTheBitsOfAWalkAndTwoProducts(t *testing.T) {
	updating := slices.DeleteFunc(slices.Clone(units), func(u Unit) bool { return !u.WalkForm().HasUpdate() })
	if len(updating) != 2 {
		t.Fatalf("%d units have an update", len(updating))
	}
	const low, rows = 6 * RowBytes, 5
	for seed := range uint64(60) {
		for _, set := range Sets {
			unit, want, got := updating[seed%2], newArena(seed), newArena(seed)
			for _, a := range []*arena{want, got} {
				w, weights, coef := randomWalk(a, unit), a.take(12), a.take(12*rows)
				w.First = 0
				for tile := range w.Tiles {
					*rowAt(w.A, tile*w.ATile-RowBytes) = row(slices.Repeat([]float32{1}, Tile))
				}
				set.Walk[unit.WalkForm()](new(w))
				u := Update{
					Tiles: w.Tiles, Count: w.Count, Rows: a.rng.IntN(rows + 1), Unit: w.Unit,
					Pushes: w.Pushes, Weights: weights, Coef: coef, CoefStride: 4 * rows,
					Values: w.Values, ValuesTile: w.ValuesTile, A: w.A, ATile: w.ATile, Out: RowBytes, Low: low,
				}
				if a == got {
					set.Update[unit.WalkForm()](&u)
					continue
				}
				p := Product{Tiles: w.Tiles, Terms: w.Count, InStride: RowBytes, OutTile: w.ATile, Low: low}
				p.Rows, p.In, p.InTile, p.Coef, p.CoefStride, p.Out = 1, w.Values, w.ValuesTile, weights, 4, w.A
				set.Accumulate(&p)
				p.Rows, p.In, p.InTile, p.Coef, p.CoefStride = u.Rows, w.Slopes, w.SlopesTile, coef, u.CoefStride
				p.Out = shifted(w.A, u.Out)
				set.Accumulate(&p)
			}
			if !slices.Equal(got.memory, want.memory) {
				t.Errorf("%s, seed %d: the bits differ", set.Name, seed)
			}
		}
	}
}
