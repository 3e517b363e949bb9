package measure

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func near(t testing.TB, what string, got, want, relative float64) {
	t.Helper()
	if !(math.Abs(got-want) <= relative*math.Abs(want)) {
		t.Errorf("%s = %v, want %v within %v of it", what, got, want, relative)
	}
}

// wave is the input that the reference libraries were given.
func wave(n int, frequency float64) (values, weights []float64) {
	for i := range n {
		values = append(values, math.Sin(frequency*float64(i+1))*float64(1+i%3))
		weights = append(weights, float64(1+i*7%5))
	}
	return values, weights
}

// quantiles is the law with the given quantile function, as n nodes.
func quantiles(n int, quantile func(float64) float64) *Law {
	nodes := make([]float64, n)
	for i := range nodes {
		nodes[i] = quantile((float64(i) + 0.5) / float64(n))
	}
	return must(Condense(nodes, nil))
}

func uniform(lo, hi float64) *Law {
	quarter := lo + (hi-lo)/4
	return fromLumps([]lump{{lo, quarter, 1}, {quarter, hi, 3}})
}

func normals(seed uint64, n int) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float64, n)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

// W1 is from SciPy 1.10.1 (stats.wasserstein_distance) and W2 from POT 0.8.2 (wasserstein_1d).
func TestDistancesMatchSciPyAndPOT(t *testing.T) {
	for _, c := range []struct {
		n, m   int
		f, g   float64
		w1, w2 float64
	}{
		{1, 4, 1.0, 2.0, 1.4388560262675807, 1.6731772800109632},
		{7, 3, 1.3, 0.4, 2.2197454074262213, 2.353866321465964},
		{100, 37, 0.7, 2.9, 0.3175647152850969, 0.38877478428896955},
		{1000, 1001, 0.11, 5.3, 0.04321088775410582, 0.054983120444653553},
	} {
		a, b := must(NewLaw(wave(c.n, c.f))), must(NewLaw(wave(c.m, c.g)))
		near(t, "W1", W1(a, b), c.w1, 1e-11)
		near(t, "W2", W2(a, b), c.w2, 1e-11)
	}
}

// The value is from POT's exact transport (emd2) along each of the same directions.
func TestSlicedMatchesPOT(t *testing.T) {
	slice := func(n int, frequency float64) Sliced {
		points, _ := wave(2*n, frequency)
		_, weights := wave(n, 1)
		return must(NewSliced(points, weights, 2))
	}
	near(t, "sliced W2", must(SlicedW2(slice(30, 1.3), slice(11, 0.4))), 0.5626058285872811, 1e-11)
}

// Dimensions 2, 3 and 4 all have twelve directions.
func TestSlicedRefusesUnequalDimensions(t *testing.T) {
	laws := []Sliced{{}}
	for dim := 1; dim <= 5; dim++ {
		laws = append(laws, must(NewSliced(normals(1, 60), nil, dim)))
	}
	for i, a := range laws {
		for j, b := range laws {
			if _, err := SlicedW2(a, b); (err == nil) != (i == j && i > 0) {
				t.Errorf("dimensions %d and %d: the error is %v", i, j, err)
			}
		}
	}
}

func TestSlicedDistanceOfAShift(t *testing.T) {
	for _, dim := range []int{1, 2, 3, 5, 20} {
		points, shift := normals(1, 50*dim), normals(2, dim)
		var shifted []float64
		for point := range slices.Chunk(points, dim) {
			shifted = append(shifted, floats.AddTo(make([]float64, dim), point, shift)...)
		}
		got := must(SlicedW2(must(NewSliced(points, nil, dim)), must(NewSliced(shifted, nil, dim))))
		near(t, "sliced W2", got, floats.Norm(shift, 2)/math.Sqrt(float64(dim)), 1e-12)
	}
}

func TestDistancesBetweenContinuousLaws(t *testing.T) {
	// The quantiles differ by 2u − 1, which changes sign.
	near(t, "W1", W1(uniform(0, 1), uniform(-1, 2)), 0.5, 1e-14)
	near(t, "W2", W2(uniform(0, 1), uniform(-1, 2)), math.Sqrt(1.0/3), 1e-14)
	near(t, "W2 to an atom", W2(uniform(0, 1), must(NewLaw([]float64{0.5}, nil))), math.Sqrt(1.0/12), 1e-14)
}

func TestDistancesAreMetrics(t *testing.T) {
	laws := rapid.Custom(func(t *rapid.T) *Law {
		values := rapid.SliceOfN(rapid.Float64Range(-5, 5), 1, 20).Draw(t, "values")
		weights := rapid.SliceOfN(rapid.Float64Range(0, 1), len(values), len(values)).Draw(t, "weights")
		weights[0]++
		if law := must(NewLaw(values, weights)); rapid.Bool().Draw(t, "atoms") {
			return law
		}
		coarse := newBins(0, 1, 1)
		coarse.add(values, weights)
		return coarse.law()
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := laws.Draw(t, "a"), laws.Draw(t, "b"), laws.Draw(t, "c")
		for _, w := range []func(a, b *Law) float64{W1, W2} {
			if w(a, a) != 0 || !(math.Abs(w(a, b)-w(b, a)) < 1e-12) || !(w(a, c) <= w(a, b)+w(b, c)+1e-7) {
				t.Fatalf("aa %v, ab %v, ba %v, bc %v, ac %v", w(a, a), w(a, b), w(b, a), w(b, c), w(a, c))
			}
		}
		if w1, w2 := a.Floor(100); W1(a, b) > W2(a, b)+1e-12 || !(w1 >= 0 && w2 >= 0) {
			t.Fatalf("W1 %v, W2 %v, floors %v and %v", W1(a, b), W2(a, b), w1, w2)
		}
	})
}

func TestBadLawsAreRefused(t *testing.T) {
	for want, input := range map[string][2][]float64{
		"at least one": {},
		"value 1":      {{0, math.NaN()}},
		"weight 0":     {{1}, {-1}},
		"2 weights":    {{1}, {1, 1}},
		"sum to 0":     {{1}, {0}},
	} {
		if _, err := NewLaw(input[0], input[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
