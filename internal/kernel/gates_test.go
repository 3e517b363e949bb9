package kernel

import (
	"math"
	"slices"
	"testing"
)

// Gates only rearrange the sums of the plain kernels, so each tier's must move w as those do.
func TestGatesMatchSlopes(t *testing.T) {
	for seed := range uint64(200) {
		for _, set := range Tiers {
			mustAgree(t, set, seed, rampBlock(seed, set, true), rampBlock(seed, &portable, false))
		}
	}
}

func TestOverlapsMatchPlainCount(t *testing.T) {
	unit := NewRamp(Piece{-0.3, 2, 1}, 0.4)
	for _, set := range Tiers {
		overlaps := set.Gates.NewOverlaps(11)
		for seed := range uint64(20) {
			a := newArena(seed)
			tiles, samples, calls := 1+a.rng.IntN(9), 2+a.rng.IntN(10), 1+a.rng.IntN(30)
			z, want := a.slice(tiles*samples*Tile), make([]uint32, Pairs(samples))
			open := func(particle, k int) bool {
				_, slope := unit.At(z[(particle/Tile*samples+k)*Tile+particle%Tile])
				return slope != 0
			}
			for particle := range tiles * Tile {
				pair := 0
				for l := range samples {
					for k := l + 1; k < samples; k, pair = k+1, pair+1 {
						if open(particle, k) && open(particle, l) {
							want[pair] += uint32(calls)
						}
					}
				}
			}
			sums, wantSums := make([]float32, samples*Lanes), make([]float32, samples*Lanes)
			s := Steps{Tiles: tiles, Count: samples, Unit: &unit.Table[0], Z: &z[0], ZTile: samples * RowBytes, A: a.take(tiles * Tile), ATile: RowBytes, Slopes: &z[0]}
			overlaps.Begin(samples)
			for range calls {
				counted, plain := s, s
				counted.Sums, plain.Sums = &sums[0], &wantSums[0]
				overlaps.Steps(&counted)
				set.Steps[Ramp][Frozen](&plain)
			}
			if got := overlaps.Counts(); !slices.Equal(got, want) || !slices.Equal(sums, wantSums) {
				t.Fatalf("%s, seed %d: counted %v, want %v; sums %v, want %v", set.Name, seed, got, want, sums, wantSums)
			}
		}
	}
}

// rampBlock runs a random block in two pieces and closes it. It returns all memory but the history.
func rampBlock(seed uint64, set *Set, gated bool) []float32 {
	a, gates := newArena(seed), &set.Gates
	tiles, samples, features := 1+a.rng.IntN(3), 1+a.rng.IntN(14), 1+a.rng.IntN(9)
	unit, record := NewRamp(Piece{-0.3, 2, 1}, 0.4), (1+2*features)*Tile
	state, factors := a.take(tiles*record), a.slice(samples)
	links, x := a.slice(samples*samples+Lanes), a.slice(samples*features+Lanes)
	history, sums := make([]float32, tiles*samples*Tile), make([]float32, samples*Lanes)
	for i := range history {
		history[i] = math.Float32frombits(a.rng.Uint32N(8)) // what an earlier try left
	}
	coefficients := func(in []float32, width int) (*float32, int) {
		out := make([]float32, (samples*width+1)*Lanes)
		if gated {
			gates.Tabulate(out, width*gates.TableSize(), in, width, factors, width)
			return &out[0], 4 * width * gates.TableSize()
		}
		ScaleRows(out, width, in, width, factors, width)
		return &out[0], 4 * width
	}

	s := Steps{
		Tiles: tiles, Unit: &unit.Table[0], A: state, ATile: 4 * record, Slopes: &history[0], SlopesTile: samples * RowBytes,
		Z: a.take(tiles * samples * Tile), ZTile: samples * RowBytes, Fetch: Fetch{Stride: a.rng.IntN(StepsFetch)},
		Terms: a.rng.IntN(2) * features, W: RowBytes, X: a.take(features * samples), XStride: 4 * samples,
	}
	if s.Coef, s.CoefStride = coefficients(links, samples); a.rng.IntN(4) == 0 {
		s.Coef, s.CoefStride = &make([]float32, MostGateBits*Lanes)[0], 0
	}
	p := Product{
		Tiles: tiles, Rows: features, Terms: samples, In: s.Slopes, InStride: RowBytes, InTile: s.SlopesTile,
		Out: shifted(state, RowBytes), OutTile: s.ATile, Low: features * RowBytes, A: -RowBytes, Shrink: -0.125,
	}
	p.Coef, p.CoefStride = coefficients(x, features)
	steps, accumulate := set.Steps[Ramp][FixedA], set.Accumulate
	if gated {
		steps, accumulate, p.Terms = gates.Steps, gates.Accumulate, gates.Rows(samples)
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
