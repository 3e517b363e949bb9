package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// arena hands out arrays with gaps between them, so that a write out of bounds shows.
type arena struct {
	memory []float32
	used   int
	rng    *rand.Rand
}

func newArena(seed uint64) *arena {
	a := &arena{memory: make([]float32, 1<<15), rng: rand.New(rand.NewPCG(seed, 0))}
	for i := range a.memory {
		a.memory[i] = float32(a.rng.IntN(129)-64) / 128 // few digits, so that all agree on each side of a kink
	}
	return a
}

func (a *arena) slice(floats int) []float32 {
	a.used += floats + 1 + a.rng.IntN(20)
	return a.memory[a.used-floats : a.used]
}

func (a *arena) take(floats int) *float32 { return &a.slice(floats)[0] }

func mustAgree(t *testing.T, set *Set, seed uint64, got, want []float32) {
	t.Helper()
	for i, value := range want {
		if gap := math.Abs(float64(got[i] - value)); !(gap <= 2e-5*max(1, math.Abs(float64(value)))) {
			t.Fatalf("%s, seed %d: float %d is %v, want %v", set.Name, seed, i, got[i], value)
		}
	}
}

// matchesTwin runs the same random call on every instruction set, and compares all the memory.
func matchesTwin(t *testing.T, call func(set *Set, a *arena)) {
	for seed := range uint64(120) {
		want := newArena(seed)
		call(&portable, want)
		if slices.Equal(want.memory, newArena(seed).memory) {
			t.Fatalf("seed %d: the call did nothing", seed)
		}
		for _, set := range vectorSets() {
			got := newArena(seed)
			call(set, got)
			mustAgree(t, set, seed, got.memory, want.memory)
		}
	}
}

func TestProducts(t *testing.T) {
	matchesTwin(t, func(set *Set, a *arena) {
		tiles, rows, terms := 1+a.rng.IntN(3), 1+a.rng.IntN(15), 1+a.rng.IntN(20)
		p := Product{
			Tiles: tiles, Rows: rows, Terms: terms, Shrink: -0.125,
			In: a.take(tiles * terms * 70), InStride: 4 * 70, InTile: 4 * 70 * terms,
			Coef: a.take(terms * (rows + 1)), CoefStride: 4 * (rows + 1),
			Out: a.take(tiles * (2*rows + 2) * Tile), OutTile: (2*rows + 2) * RowBytes, Low: (rows + 1) * RowBytes,
		}
		[]func(*Product){set.Multiply, set.Accumulate}[a.rng.IntN(2)](&p)
	})
}

var units = []Unit{
	NewRamp(Piece{-0.3, 2, 1}, 0.4), NewPiecewise(0.5, Piece{-0.3, 1, 0}, Piece{0.1, -0.5, 0.25}, Piece{0.4, 0, 1}),
	NewPolynomial([]float64{0.1, 0.2, -0.1, 0.02}), NewPolynomial([]float64{1}), NewErf(0.1, 0.1, 8),
	NewTanh(0.1, 0.1, 0.5), NewRamp(Piece{0, 1, 0}, math.Inf(1)),
}

func TestSteps(t *testing.T) {
	matchesTwin(t, func(set *Set, a *arena) {
		unit, mode := units[a.rng.IntN(len(units))], Mode(a.rng.IntN(int(modes)))
		tiles, first, count, terms := 1+a.rng.IntN(3), a.rng.IntN(4), 1+a.rng.IntN(9), a.rng.IntN(2)*a.rng.IntN(5)
		rows := max(first+count, terms, 8)
		sums, history := make([]float32, count*Lanes), mostBatch+mode.RunningRows()+mode.HistoryRows()*rows
		s := Steps{
			Tiles: tiles, First: first, Count: count, Unit: &unit.Table[0], Sums: &sums[0],
			Coef: a.take(2 * rows * rows), CoefStride: 4 * rows, Scales: a.take(6 * rows),
			FurtherOutputs: a.rng.IntN(6), ScalesStride: 4 * rows,
			Z: a.take(tiles * rows * Tile), ZTile: rows * RowBytes, Fetch: Fetch{Stride: a.rng.IntN(StepsFetch)},
			Terms: terms, W: RowBytes, X: a.take(rows * max(terms, 1)), XStride: 4 * rows,
			Slopes:     shifted(a.take(tiles*history*Tile), (mostBatch+mode.RunningRows())*RowBytes),
			SlopesTile: history * RowBytes,
			A:          shifted(a.take(tiles*(terms+7)*Tile), RowBytes), ATile: (terms + 7) * RowBytes,
		}
		if a.rng.IntN(4) == 0 {
			s.Coef, s.CoefStride = &make([]float32, 2*rows+2)[0], 0
		}
		suit(&s, mode, a)
		set.Steps[unit.Form][mode](&s)
		set.Reduce(&Reduction{Count: count, Sums: &sums[0], Out: a.take(count)})
		if slices.Max(sums) != 0 || slices.Min(sums) != 0 {
			t.Fatalf("%s left sums behind", set.Name)
		}
	})
}

const mostBatch = 3 // on a sphere

// suit makes random steps meet what a mode assumes.
func suit(s *Steps, mode Mode, a *arena) {
	if mode == OnSphere {
		steps := AsSphereSteps(slices.Clone(a.slice((s.First + s.Count) * SphereStepFloats)))
		// Either scale keeps ν² positive, and the second keeps it near 1.
		batch, scale := 1+a.rng.IntN(mostBatch), []float32{1.0 / 16, 1.0 / 512}[a.rng.IntN(2)]
		for k := range steps {
			step := &steps[k]
			step.Begins, step.Follows, step.Dot = 0, 0, int64(RunningRowDot-(batch-1-k%batch))*RowBytes
			if k%batch == 0 {
				step.Begins, step.Follows = 1, int64(min(k, batch))
			}
			step.Linear, step.Square = scale*step.Linear, scale*step.Square
			step.series, step.limit = BlankSphereStep.series, BlankSphereStep.limit
		}
		s.SphereSteps = &steps[0]
	}
}

func TestDots(t *testing.T) {
	matchesTwin(t, func(set *Set, a *arena) {
		tiles := 1 + a.rng.IntN(3)
		rows := func(stride int) Rows {
			count := 1 + a.rng.IntN(11)
			return Rows{a.take(tiles * count * stride), count, 4 * stride, 4 * count * stride}
		}
		set.Dots(&Dots{Tiles: tiles, Left: rows(70), Right: rows(67), Out: a.take(11 * 13), OutStride: 4 * 13})
	})
}

func TestRetract(t *testing.T) {
	matchesTwin(t, func(set *Set, a *arena) {
		rows := 4 + a.rng.IntN(9)
		r := Retraction{
			Rows: rows, W: a.take((2*rows + 1) * Tile), Low: (rows + 1) * RowBytes, Change: a.take(rows * Tile),
			Radius2: float32(rows) / 2,
		}
		if a.rng.IntN(2) == 0 {
			r.Normals, r.Noise = a.take(rows*Tile), 0.25
		}
		set.Retract(&r)
	})
}

func TestScale(t *testing.T) {
	matchesTwin(t, func(set *Set, a *arena) {
		rows, width := 1+a.rng.IntN(5), Lanes*(1+a.rng.IntN(4))
		set.scale(scaling{rows, width, a.take(rows), a.take(rows * 70), a.take(rows * 67), 4 * 70, 4 * 67, nil})
	})
}

// The answers are those published with the Random123 library.
func TestThreefryKnownAnswers(t *testing.T) {
	ones := [4]uint32{math.MaxUint32, math.MaxUint32, math.MaxUint32, math.MaxUint32}
	for input, want := range map[[4]uint32][4]uint32{
		{}:   {0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8},
		ones: {0x2a881696, 0x57012287, 0xf6c7446e, 0xa16a6732},
	} {
		keys := keySchedule(input, input)
		if got := threefry(&keys, 0, 0); got != want {
			t.Errorf("got %x, want %x", got, want)
		}
	}
}

func TestNormalsAreAddressableAndTheSameOnEveryInstructionSet(t *testing.T) {
	source, want := Source{Seed: 1<<40 + 7, Purpose: Noise, Stream: 1<<33 + 1}, make([]float32, 301*Tile)
	const first = 1<<32 - 100
	for group := range len(want) / Tile {
		source.normalsBy(&portable, want[group*Tile:][:Tile], first+uint64(group))
	}
	for _, set := range Sets {
		got := make([]float32, len(want))
		source.normalsBy(set, got, first)
		if !slices.Equal(got, want) {
			t.Errorf("%s differs", set.Name)
		}
	}
}

func TestBoxMullerFollowsItsFormula(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 100_000 {
		p, q := rng.Uint32()>>(i%32), rng.Uint32()&^3
		radius, angle := math.Sqrt(-2*math.Log(float64(float32(p>>1)+0.5)/(1<<31))), (float64(q>>8)+0.5)*arc
		x, y := boxMuller(p, q)
		if math.Hypot(float64(x)-radius*math.Cos(angle), float64(y)-radius*math.Sin(angle)) > 1e-6*radius {
			t.Fatalf("%#x, %#x give %v, %v", p, q, x, y)
		}
	}
}

func TestNormalsAreNormalAndUncorrelated(t *testing.T) {
	drawn := make([]float32, 1<<19)
	Source{Seed: 1}.Normals(drawn, 0)
	values, limit := make([]float64, len(drawn)), 4/math.Sqrt(float64(len(drawn)))
	for i, value := range drawn {
		values[i] = float64(value)
	}
	for _, lag := range []int{1, Lanes, 2 * Lanes, Tile} {
		if c := stat.Correlation(values[lag:], values[:len(values)-lag], nil); math.Abs(c) > limit {
			t.Errorf("correlation %v at lag %d", c, lag)
		}
	}
	slices.Sort(values)
	for i, value := range values {
		if gap := distuv.UnitNormal.CDF(value) - float64(i)/float64(len(values)); math.Abs(gap) > limit/2 {
			t.Fatalf("the distribution is off by %v at %v", gap, value)
		}
	}
}
