package measure

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// For the uniform law E W2² = 1/(6n) exactly, and E W1 tends to √(π/(32n)).
func TestFloorOfTheUniformLaw(t *testing.T) {
	for _, n := range []int{1, 2, 10, 30, 1000, 1e6, 1e9} {
		w1, w2 := uniform(3, 4).Floor(n)
		near(t, fmt.Sprint("W2 at ", n), w2, math.Sqrt(1/(6*float64(n))), 0.005)
		if n >= 1000 {
			near(t, fmt.Sprint("W1 at ", n), w1, math.Sqrt(math.Pi/(32*float64(n))), 0.005)
		}
	}
}

// For two atoms a unit apart, W1 = W2² = |G − ½|, so W2 falls only as n^(−¼).
func TestFloorOfTwoAtoms(t *testing.T) {
	const n = 1e8
	w1, w2 := must(NewLaw([]float64{0, 1}, nil)).Floor(n)
	near(t, "W1", w1, math.Sqrt(1/(2*math.Pi*n)), 0.002)
	near(t, "W2²", w2*w2, math.Sqrt(1/(2*math.Pi*n)), 0.002)
	if w1, w2 := must(NewLaw([]float64{7}, nil)).Floor(5); w1 != 0 || w2 != 0 {
		t.Errorf("one atom has floors %v and %v", w1, w2)
	}
}

func TestFloorMatchesSimulation(t *testing.T) {
	split := func(u float64) float64 { // an atom at 0, a gap, and a bump
		if u < 0.14 {
			return 0
		}
		return 2 + 0.1*distuv.UnitNormal.Quantile((u-0.14)/0.86)
	}
	laws := map[string]*Law{
		"normal":      quantiles(5000, distuv.UnitNormal.Quantile),
		"exponential": quantiles(5000, distuv.Exponential{Rate: 1}.Quantile),
		"split":       quantiles(5000, split),
		"weighted":    must(NewLaw(wave(150, 0.7))),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for name, law := range laws {
		for _, n := range []int{3, 50, 800} {
			const repeats = 3000
			var mean, meanSquare float64
			draws := make([]float64, n)
			for range repeats {
				for i := range draws {
					draws[i] = law.Quantile(random.Float64())
				}
				empirical := must(NewLaw(draws, nil))
				mean += W1(empirical, law) / repeats
				meanSquare += math.Pow(W2(empirical, law), 2) / repeats
			}
			w1, w2 := law.Floor(n)
			near(t, fmt.Sprint(name, " W1 at ", n), w1, mean, 0.04)
			near(t, fmt.Sprint(name, " W2 at ", n), w2, math.Sqrt(meanSquare), 0.04)
		}
	}
}

func TestSlicedFloorMatchesSimulation(t *testing.T) {
	const dim, n, repeats = 3, 100, 300
	limit := must(NewSliced(normals(0, 3000*dim), nil, dim))
	meanSquare := 0.0
	for seed := range uint64(repeats) {
		draws := must(NewSliced(normals(seed+1, n*dim), nil, dim))
		meanSquare += math.Pow(must(SlicedW2(draws, limit)), 2) / repeats
	}
	near(t, "sliced floor", limit.Floor(n), math.Sqrt(meanSquare), 0.04)
}

func accumulate(values []float64, chunk int) *Law {
	var a Accumulator
	for part := range slices.Chunk(values, chunk) {
		a.Add(part...)
	}
	return must(a.Law())
}

func TestAccumulatorIsExactForModerateSizes(t *testing.T) {
	values := normals(1, ExactValues)
	if w := W2(accumulate(values, 1000), must(NewLaw(values, nil))); w != 0 {
		t.Errorf("W2 to the exact law is %v", w)
	}
}

func TestAccumulatorStaysFarBelowTheFloor(t *testing.T) {
	const n = 1_000_000
	for name, shape := range map[string]func(i int, z float64) float64{
		"narrow":   func(_ int, z float64) float64 { return 1000 + z/1000 },
		"skewed":   func(_ int, z float64) float64 { return math.Exp(z) },
		"constant": func(int, float64) float64 { return 1 },
		"atom":     func(i int, z float64) float64 { return float64(min(i%7, 1)) * (2 + z/10) },
		"outlier":  func(i int, z float64) float64 { return z + 1e7*float64(max(1-i, 0)) },
	} {
		values := normals(2, n)
		for i, z := range values {
			values[i] = shape(i, z)
		}
		exact, binned := must(NewLaw(values, nil)), accumulate(values, 4099)
		floor, _ := must(NewLaw(values[1:20_000], nil)).Floor(n)
		if w := W1(exact, binned); w > 0.02*floor || len(binned.pieces) > 50_000 {
			t.Errorf("%s: %d pieces move the law by %v; the floor is %v", name, len(binned.pieces), w, floor)
		}
		if w := W2(binned, accumulate(values, n)); w != 0 {
			t.Errorf("%s: the size of the chunks moves the law by %v", name, w)
		}
	}
}

func TestAccumulatorRefusesWhatIsNotFinite(t *testing.T) {
	var a Accumulator
	a.Add(normals(1, 2*ExactValues)...)
	a.Add(math.Inf(1))
	if _, err := a.Law(); err == nil {
		t.Error("no error")
	}
}

func TestCondenseBarelyMovesALaw(t *testing.T) {
	_, weights := wave(32768, 1)
	for name, shape := range map[string]func(i int, z float64) float64{
		"normal": func(_ int, z float64) float64 { return 5 + z },
		"spike":  func(i int, z float64) float64 { return z * math.Pow(1e-9, float64(i%2)) },
		"atoms":  func(i int, _ float64) float64 { return float64(i % 3) },
	} {
		values := normals(3, len(weights))
		for i, z := range values {
			values[i] = shape(i, z)
		}
		exact, condensed := must(NewLaw(values, weights)), must(Condense(values, weights))
		if w := W2(exact, condensed); w > 7e-4 || name == "atoms" && w != 0 || len(condensed.pieces) > 2000 {
			t.Errorf("%s: %d pieces move the law by %v", name, len(condensed.pieces), w)
		}
	}
}

func TestPairedSize(t *testing.T) {
	for want, pairs := range map[int][]float64{50: {1, 1, 4, 4, 2, 2}, Even: {1, -1, 1, -1, -1, 1}} {
		if got := PairedSize(pairs, 100); got != want {
			t.Errorf("100 draws in pairs like %v are worth %d, want %d", pairs, got, want)
		}
	}
}
