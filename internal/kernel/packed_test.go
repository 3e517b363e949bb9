package kernel

import (
	"math"
	"slices"
	"testing"
)

// Packed bits only rearrange the sums of the other kernels, so on each instruction set they must move w as those do.
func TestPackedBitsMatchSlopes(t *testing.T) {
	for seed := range uint64(200) {
		for _, set := range Sets {
			mustAgree(t, set, seed, rampBlock(seed, set, true), rampBlock(seed, &portable, false))
		}
	}
}

// rampBlock runs a random block in two pieces and applies it to w. It returns all memory but the history.
func rampBlock(seed uint64, set *Set, packs bool) []float32 {
	a, packed := newArena(seed), &set.Packed
	tiles, samples, features := 1+a.rng.IntN(3), 1+a.rng.IntN(14), 1+a.rng.IntN(9)
	unit, record := NewRamp(Piece{-0.3, 2, 1}, 0.4), (1+2*features)*Tile
	state, factors := a.take(tiles*record), a.slice(samples)
	effects, x := a.slice(samples*samples+Lanes), a.slice(samples*features+Lanes)
	history, sums := make([]float32, tiles*samples*Tile), make([]float32, samples*Lanes)
	for i := range history {
		history[i] = math.Float32frombits(a.rng.Uint32N(8)) // what an earlier try left
	}
	coefficients := func(in []float32, width int) (*float32, int) {
		out := make([]float32, (samples*width+1)*Lanes)
		if packs {
			packed.Tabulate(out, width*packed.TableSize(), in, width, factors, width)
			return &out[0], 4 * width * packed.TableSize()
		}
		ScaleRows(out, width, in, width, factors, width)
		return &out[0], 4 * width
	}

	s := Steps{
		Tiles: tiles, Unit: &unit.Table[0], A: state, ATile: 4 * record,
		Slopes: &history[0], SlopesTile: samples * RowBytes,
		Z: a.take(tiles * samples * Tile), ZTile: samples * RowBytes, Fetch: Fetch{Stride: a.rng.IntN(StepsFetch)},
		Terms: a.rng.IntN(2) * features, W: RowBytes, X: a.take(features * samples), XStride: 4 * samples,
	}
	s.Coef, s.CoefStride = coefficients(effects, samples)
	if a.rng.IntN(4) == 0 {
		s.Coef, s.CoefStride = &make([]float32, MostPackedBits*Lanes)[0], 0
	}
	p := Product{
		Tiles: tiles, Rows: features, Terms: samples, In: s.Slopes, InStride: RowBytes, InTile: s.SlopesTile,
		Out: shifted(state, RowBytes), OutTile: s.ATile, Low: features * RowBytes, A: -RowBytes, Shrink: -0.125,
	}
	p.Coef, p.CoefStride = coefficients(x, features)
	steps, accumulate := set.Steps[Ramp][FixedA], set.Accumulate
	if packs {
		steps, accumulate, p.Terms = packed.Steps, packed.Accumulate, packed.Rows(samples)
	}
	for _, end := range slices.Compact([]int{1 + a.rng.IntN(samples), samples}) {
		piece := s
		piece.Count, piece.Sums = end-s.First, &sums[s.First*Lanes]
		steps(&piece)
		s.First = end
	}
	set.Reduce(&Reduction{Count: samples, Sums: &sums[0], Out: a.take(samples)})
	accumulate(&p)
	return a.memory
}
