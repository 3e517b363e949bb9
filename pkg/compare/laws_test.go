package compare

import (
	"cmp"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// lawOf puts fine atoms under a distribution function.
func lawOf(lo, hi float64, cdf func(x float64) float64) *measure.Law {
	const cells = 30_000
	values, weights := make([]float64, cells), make([]float64, cells)
	below := cdf(lo)
	for i := range cells {
		values[i] = lo + (hi-lo)*(float64(i)+0.5)/cells
		upTo := cdf(lo + (hi-lo)*float64(i+1)/cells)
		weights[i], below = max(upTo-below, 0), upTo
	}
	return must(measure.NewLaw(values, weights))
}

// Square units keep the law Gaussian. In three dimensions, ‖w2, w3‖² is exponential.
func TestWassersteinDistancesAreWithinAShareOfTheFloor(t *testing.T) {
	const dim, time = 3, 0.3
	m := newModel(250_000, dim, square, "x1^2")
	l, flow := solve(t, m, time), squareMap(limitStart(dim), time)
	first, rest := flow.At(0, 0)/math.Sqrt(dim), flow.At(1, 1)/math.Sqrt(dim)
	restBelow := func(r2 float64) float64 { return -math.Expm1(-r2 / (2 * rest * rest)) }
	angles, angleWeights := make([]float64, 48), make([]float64, 48)
	quad.Legendre{}.FixedLocations(angles, angleWeights, 0, math.Pi/2)
	truth := []*measure.Law{
		lawOf(0, 7*first, func(r float64) (p float64) {
			for i, angle := range angles {
				sin, cos := math.Sincos(angle)
				p += 2 * angleWeights[i] * r * cos * distuv.Normal{Sigma: first}.Prob(r*sin) * restBelow(r*r*cos*cos)
			}
			return p
		}),
		lawOf(-6*first, 6*first, distuv.Normal{Sigma: first}.CDF),
		lawOf(0, 7*rest, func(r float64) float64 { return restBelow(r * r) }),
	}
	// The second network lies many floors away, where fewer points of the limit are taken.
	for _, stretch := range []float64{1, 1.05} {
		rows := mapped(m, mapped(m, startOf(m), flow), diagonal(dim, stretch, stretch))
		seen := must(must(NewRuler(m, Options{})).Survey(t.Context(), networkOf(t, m, rows), l.View))
		for k, got := range must(l.Distances(t.Context(), seen, m.N, 0)).Marginals {
			w1Floor, w2Floor := truth[k].Floor(m.N)
			w1, w2 := measure.W1(seen.Marginals[k], truth[k]), measure.W2(seen.Marginals[k], truth[k])
			if math.Abs(got.W1-w1) > 0.15*w1Floor || math.Abs(got.W2-w2) > 0.15*w2Floor ||
				math.Abs(got.W1Floor/w1Floor-1) > 0.05 || math.Abs(got.W2Floor/w2Floor-1) > 0.05 {
				t.Errorf("%s: got %+v, want %v and %v with floors %v and %v",
					l.View.Compared[k].Key, got, w1, w2, w1Floor, w2Floor)
			}
			if math.Abs(got.W2-w2) > 3*got.Resolution || got.Resolution > 0.3*w2Floor {
				t.Errorf("%s: W2 is %v, and the resolution of %+v misleads", l.View.Compared[k].Key, w2, got)
			}
		}
	}
}

// The first particles are independent draws, so whatever the start they lie about a floor from its law.
func TestEveryStartIsMappedAsItIsDrawn(t *testing.T) {
	for name, change := range map[string]func(m *model.Model){
		"one other coordinate": func(m *model.Model) { m.Data.Dim = 2 },
		"a sphere":             func(m *model.Model) { m.Init.W.Kind = model.Sphere },
		"a circle":             func(m *model.Model) { m.Data.Dim, m.Sphere = 2, 1.5 },
		"a mirror":             func(m *model.Model) { m.Init.Mirror = true },
		"signs and a bias": func(m *model.Model) {
			m.Init.A, m.Init.B = model.Law{Kind: model.Signs, Scale: 2}, model.Law{Kind: model.Uniform, Scale: 1}
		},
		"two blocks": func(m *model.Model) {
			m.Data = samples.Law{Kind: samples.TwoGaussians, Dim: 5, Informative: 2, Delta: 0.5}
			m.Init.W.Kind = model.Sphere
		},
		"a sphere with many signed coordinates": func(m *model.Model) {
			m.Data.Kind, m.Data.Dim, m.Sphere = samples.Hypercube, 4, 1
		},
		"a direction off the axes": func(m *model.Model) { m.Data.Target = "(x1 + x2)^2" },
		"w = 0": func(m *model.Model) {
			m.Init.W.Scale, m.Init.A = 0, model.Law{Kind: model.Normal, Scale: 1}
		},
		"a cube": func(m *model.Model) { m.Data.Kind, m.Data.Dim = samples.Hypercube, 3 },
	} {
		m := newModel(16_000, 5, square, "x1^2")
		change(m)
		l := solve(t, m, 0)
		seen := must(must(NewRuler(m, Options{})).Survey(t.Context(), networkOf(t, m, startOf(m)), l.View))
		if must(l.flowMap(t.Context(), classOf(m.N))) == nil {
			t.Errorf("%s has no flow map", name)
		}
		d := must(l.Distances(t.Context(), seen, m.N, 0))
		for k, got := range d.Marginals {
			if got.W1 > 4*got.W1Floor+got.Resolution+1e-6 || got.Resolution > got.W2Floor+1e-3 {
				t.Errorf("%s, in %s: %+v", name, l.View.Compared[k].Key, got)
			}
		}
		if m.Init.W.Kind == model.Sphere && d.Marginals[0].W2 > 1e-6 {
			t.Errorf("%s: every ‖w‖ is the same, yet %+v", name, d.Marginals[0])
		}
		if d.Sliced > 3*d.SlicedFloor {
			t.Errorf("%s: the sliced distance is %v, and its floor %v", name, d.Sliced, d.SlicedFloor)
		}
	}
}

// Twins begin with the same w and opposite a, and then part.
func TestAMirroredStartLiesOneFloorFromItsLimit(t *testing.T) {
	const seeds = 100
	m := newModel(400, 3, model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 1}}, "x1")
	m.Init.Mirror, m.Init.A = true, model.Law{Kind: model.Normal, Scale: 1}
	l := solve(t, m, 0, 0.5)
	for i := range l.Points {
		sums := make([][2]float64, len(l.View.Compared)+1) // W1 and its floor; last, the squares of the sliced ones
		for m.Seed = range seeds {
			network := networkOf(t, m, must(l.Trace(t.Context(), startOf(m)))[i])
			seen := must(must(NewRuler(m, Options{Threads: 1})).Survey(t.Context(), network, l.View))
			d := must(l.Distances(t.Context(), seen, m.N, i))
			for k, got := range d.Marginals {
				floats.Add(sums[k][:], []float64{got.W1, got.W1Floor})
			}
			floats.Add(sums[len(sums)-1][:], []float64{d.Sliced * d.Sliced, d.SlicedFloor * d.SlicedFloor})
		}
		for k, sum := range sums {
			if ratio := sum[0] / sum[1]; math.Abs(ratio-1) > 0.12 {
				t.Errorf("at time %d, distance %d is on average %.3f floors", i, k, ratio)
			}
		}
	}
}

// With so many directions there is no flow map. The particles of the cloud differ far more in a than in ‖w‖.
func TestEachCoordinateOfACloudHasItsOwnResolution(t *testing.T) {
	const dim = 40
	truth := map[string]*measure.Law{
		"norm": lawOf(0, 3, func(r float64) float64 { return distuv.ChiSquared{K: dim}.CDF(dim * r * r) }),
		"w1":   lawOf(-2, 2, distuv.Normal{Sigma: 1 / math.Sqrt(dim)}.CDF),
		"a":    lawOf(-6, 6, distuv.UnitNormal.CDF),
	}
	for _, mirror := range []bool{false, true} {
		m := newModel(100, dim, linear, "x1*x2+x3*x4+x5")
		m.Init.Mirror, m.Init.A = mirror, model.Law{Kind: model.Normal, Scale: 1}
		quick := limit.Options{Tolerance: 1e-2, Effort: 0.01}
		l := NewLimit(m, must(limit.Solve(t.Context(), m, []float64{0}, quick)), Options{})
		// In the place of a network's laws, the true ones have a distance of 0 from the limit.
		var seen Laws
		for _, axis := range l.View.Compared {
			seen.Marginals = append(seen.Marginals, cmp.Or(truth[axis.Key], truth["w1"]))
		}
		for k, got := range must(l.Distances(t.Context(), seen, m.N, 0)).Marginals {
			key := l.View.Compared[k].Key
			if truth[key] != nil && (got.W2 > got.Resolution || got.Resolution > 10*got.W2) {
				t.Errorf("mirror = %v, in %s: %+v", mirror, key, got)
			}
		}
	}
}
