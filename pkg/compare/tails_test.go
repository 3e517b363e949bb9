package compare

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// scores holds, for each quantity, the errors of its estimates in units of their standard errors.
type scores map[string][]float64

func (s scores) add(name string, got Estimate, want float64) {
	s[name] = append(s[name], (got.Value-want)/got.SE)
}

func (s scores) check(t *testing.T) {
	t.Helper()
	for name, z := range s {
		rms := math.Sqrt(stat.MomentAbout(2, z, 0, nil))
		t.Logf("%s: the rms z is %.2f, and the mean %.2f", name, rms, stat.Mean(z, nil))
		if !(rms > 0.3 && rms < 1.3) {
			t.Errorf("%s has errors of %.2f standard errors: %.1f", name, rms, z)
		}
	}
}

func hermite(degree int, variable string) string {
	return fmt.Sprintf("hermite(%d, %s)/sqrt(%v)", degree, variable, math.Gamma(float64(degree+1)))
}

// On the sphere, two Hermite units of an even degree k have the kernel ⟨w,w′⟩ᵏ. Its mean over a uniform w′ is
// (k − 1)!!/(d·(d + 2)···(d + k − 2)).
func TestHermiteUnitsHaveTheDistanceAndRiskOfTheirKernel(t *testing.T) {
	const seeds = 30
	for _, c := range []struct{ degree, dim, n int }{
		{6, 16, 500}, {4, 16, 128}, {4, 100, 70},
	} {
		unit := model.Activation{Kind: model.Formula, Formula: hermite(c.degree, "z")}
		m := newModel(c.n, c.dim, unit, hermite(c.degree, "x1"))
		m.Sphere, m.Init.W.Kind = 1, model.Sphere
		m.DataMeans = []model.Mean{{Name: "fit", Formula: "y*prediction"}}
		l, uniform, z := solve(t, m, 0), 1.0, scores{}
		for j := 0; j < c.degree; j += 2 {
			uniform *= float64(j+1) / float64(c.dim+j)
		}
		for m.Seed = range seeds {
			rows, pairs, fit := startOf(m), 0.0, 0.0
			for row := range slices.Chunk(rows, m.Width()) {
				w := m.Layout().W.Of(row)
				fit += math.Pow(w[0], float64(c.degree)) / float64(m.N)
				for other := range slices.Chunk(rows, m.Width()) {
					pairs += math.Pow(floats.Dot(w, m.Layout().W.Of(other)), float64(c.degree)) / float64(m.N*m.N)
				}
			}
			probe := must(must(NewRuler(m, Options{})).Probe(t.Context(), networkOf(t, m, rows), 200))
			alone, got := probe.Reading(), must(probe.Against(t.Context(), l, 0))
			name := fmt.Sprintf("%+v, ", c)
			z.add(name+"the risk alone", alone.Risk, 1-2*fit+pairs)
			z.add(name+"the mean alone", alone.DataMeans[0], fit)
			z.add(name+"the distance", got.Distance, math.Sqrt(pairs-uniform))
			z.add(name+"the gap", got.Gap, pairs-2*fit+uniform)
		}
		z.check(t)
	}
}

// Linear units predict ⟨v,x⟩, where v is the mean of w. Here its norm is about 3.
func TestRareLargeLossesUnderEachLaw(t *testing.T) {
	const dim = 20
	z := scores{}
	for name, c := range map[string]struct {
		law  samples.Law
		loss model.Loss
		risk func(v []float64) float64
	}{
		"a far step": {samples.Law{Kind: samples.Gaussian, Target: "500*(1+sign((x2+x3)/sqrt(2)-4))"}, model.Square,
			func(v []float64) float64 {
				density := math.Exp(-8) / math.Sqrt(2*math.Pi)
				return 1e6*math.Erfc(4/math.Sqrt2)/2 - 2000*density*(v[1]+v[2])/math.Sqrt2 + floats.Dot(v, v)
			}},
		"a hypercube": {samples.Law{Kind: samples.Hypercube, Target: "x1"}, model.Exponential,
			func(v []float64) float64 {
				risk := math.Exp(-v[0])
				for _, value := range v[1:] {
					risk *= math.Cosh(value)
				}
				return risk
			}},
		"two Gaussians": {samples.Law{Kind: samples.TwoGaussians, Delta: 0.3, Informative: dim}, model.Exponential,
			func(v []float64) float64 {
				return (math.Exp(1.3*1.3*floats.Dot(v, v)/2) + math.Exp(0.7*0.7*floats.Dot(v, v)/2)) / 2
			}},
	} {
		m := newModel(100, dim, linear, "")
		m.Data, m.Loss = c.law, c.loss
		m.Data.Dim = dim
		rows, v := startOf(m), make([]float64, dim)
		for row := range slices.Chunk(rows, m.Width()) {
			floats.AddConst(3/math.Sqrt(dim), m.Layout().W.Of(row))
			floats.AddScaled(v, 1/float64(m.N), m.Layout().W.Of(row))
		}
		seeds := uint64(40)
		if m.Data.IsFinite() {
			seeds = 300 // a hypercube's rms is 1.2, which takes more seeds to tell from 1.3
		}
		for m.Seed = range seeds {
			probe := must(must(NewRuler(m, Options{})).Probe(t.Context(), networkOf(t, m, rows), 1000))
			z.add(name, probe.Reading().Risk, c.risk(v))
		}
	}
	z.check(t)
}

var linear = model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 1}}

// awkwardTable has labels of ±1, and is then spoilt.
func awkwardTable(loss model.Loss, spoil func(*samples.Table)) *model.Model {
	m := newModel(20, 3, model.Activation{Kind: model.ReLU}, "sign(x1)")
	m.Loss = loss
	x, y := must(m.Samples(samples.Training)).Rows(0, 30_000)
	m.Data = samples.Law{Kind: samples.File, Dim: 3, Table: &samples.Table{X: x, Y: y}}
	spoil(m.Data.Table)
	return m
}

func TestExtremeRowsAreNeverMissed(t *testing.T) {
	const seeds = 30
	farRows := func(by float64) func(*samples.Table) {
		return func(table *samples.Table) { table.X[3*777+1], table.X[3*778+1] = by, -by; table.Y[777] = -1 }
	}
	for name, m := range map[string]*model.Model{
		"one label": awkwardTable(model.Square, func(table *samples.Table) { table.Y[777] = -999 }),
		"labels that a larger one hides": awkwardTable(model.Square, func(table *samples.Table) {
			for row := range 300 {
				table.Y[100*row] = 20
			}
			table.Y[777] = 1e5
		}),
		"features":                        awkwardTable(model.Square, farRows(1e4)),
		"features under logistic loss":    awkwardTable(model.Logistic, farRows(1e6)),
		"features under exponential loss": awkwardTable(model.Exponential, farRows(40)),
	} {
		plain, table := must(model.NewNetwork(m)), m.Data.Table
		var risk, ofLimit float64
		for k, y := range table.Y {
			x := table.X[3*k:][:3]
			risk += m.Loss.At(y, plain.Predict(x))
			ofLimit += m.Loss.At(y, floats.Norm(x, 2)/math.Sqrt(6*math.Pi)) // E relu(⟨w,x⟩) at the start
		}
		rows, z := float64(len(table.Y)), scores{}
		l := NewLimit(m, must(limit.Solve(t.Context(), m, []float64{0}, limit.Options{Effort: 0.001})), Options{})
		if !l.Sampled {
			t.Errorf("%s: the limit sums over all rows, so its sample is not tested", name)
		}
		if point := l.Points[0]; !(math.Abs(point.Risk-ofLimit/rows) <= point.RiskError) {
			t.Errorf("%s: the limit's risk is %v ± %v, want %v", name, point.Risk, point.RiskError, ofLimit/rows)
		}
		for m.Seed = range seeds {
			probe := must(must(NewRuler(m, Options{})).Probe(t.Context(), networkOf(t, m, plain.Rows), 1000))
			z.add(name, probe.Reading().Risk, risk/rows)
			if m.Seed == 0 {
				checkDistance(t, must(probe.Against(t.Context(), l, 0)).Distance, plain, table, l)
			}
		}
		z.check(t)
	}
}

// checkDistance holds a function distance at the start to the sum over all rows.
func checkDistance(t *testing.T, got Estimate, plain *model.Network, table *samples.Table, l *Limit) {
	t.Helper()
	square := 0.0
	for k, ofLimit := range must(must(l.At(t.Context(), 0)).Predict(t.Context(), table.X)) {
		square += math.Pow(plain.Predict(table.X[3*k:][:3])-ofLimit, 2) / float64(len(table.Y))
	}
	if want := math.Sqrt(square); !(math.Abs(got.Value-want) < 3*got.SE+1e-4*want) {
		t.Errorf("the distance is %v, want %v", got, want)
	}
}

// countedExports counts the particles that are fetched from a network.
type countedExports struct {
	Network
	particles int
}

func (c *countedExports) Export(ctx context.Context, span model.Span) ([]byte, error) {
	c.particles += span.Len()
	return c.Network.Export(ctx, span)
}

// The particles may lie on workers, and be more than this process can hold.
func TestWideDrawsFetchFewParticlesInHighDimensions(t *testing.T) {
	cube := model.Activation{Kind: model.Formula, Formula: "z^3"}
	m := newModel(100, 1000, cube, "x1")
	network := &countedExports{Network: networkOf(t, m, startOf(m))}
	must(must(NewRuler(m, Options{})).Probe(t.Context(), network, 1))
	if network.particles > 2*m.N {
		t.Errorf("the network was fetched %d times", network.particles/m.N)
	}
	m = newModel(1<<20, 100_000, cube, "x1")
	if bytes := 8 * must(NewRuler(m, Options{})).wide.particles * m.Width(); bytes == 0 || bytes > 1<<30 {
		t.Errorf("the particles that the draws follow take %d bytes", bytes)
	}
}
