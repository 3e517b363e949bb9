package kernel

import (
	"slices"
	"testing"
	"unsafe"
)

// randomWalk has room for 12 samples and 4 weights, and for the low halves of a after them.
func randomWalk(a *arena, unit Unit) Walk {
	const rows, record = 12, 8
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

func TestRestorationGivesTheBitsOfAWalkAndAProduct(t *testing.T) {
	restorable := slices.DeleteFunc(slices.Clone(units), func(u Unit) bool { return !u.WalkForm().Restorable() })
	if len(restorable) != 2 {
		t.Fatalf("%d units are restorable", len(restorable))
	}
	const low = 6 * RowBytes
	for seed := range uint64(40) {
		for _, set := range Sets {
			unit, want, got := restorable[seed%2], newArena(seed), newArena(seed)
			for _, a := range []*arena{want, got} {
				w, weights := randomWalk(a, unit), a.take(12)
				w.First = 0
				for tile := range w.Tiles {
					*rowAt(w.A, tile*w.ATile-RowBytes) = row(slices.Repeat([]float32{1}, Tile))
				}
				set.Walk[unit.WalkForm()](new(w))
				if a == want {
					set.Accumulate(&Product{
						Tiles: w.Tiles, Rows: 1, Terms: w.Count, In: w.Values, InStride: RowBytes, InTile: w.ValuesTile,
						Coef: weights, CoefStride: 4, Out: w.A, OutTile: w.ATile, Low: low,
					})
					continue
				}
				for tile := range w.Tiles {
					clear(unsafe.Slice(shifted(w.Slopes, tile*w.SlopesTile), w.Count*Tile))
				}
				set.Restore[unit.WalkForm()](&Restoration{
					Tiles: w.Tiles, Count: w.Count, Pushes: w.Pushes, Weights: weights, Unit: w.Unit,
					Slopes: w.Slopes, SlopesTile: w.SlopesTile, Values: w.Values, ValuesTile: w.ValuesTile,
					A: w.A, ATile: w.ATile, Low: low,
				})
			}
			if !slices.Equal(got.memory, want.memory) {
				t.Errorf("%s, seed %d: the bits differ", set.Name, seed)
			}
		}
	}
}
