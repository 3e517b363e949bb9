package regress

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/meanfield/meanfield/internal/table"
)

// shape makes row i of some awkward data: it fills x, which starts standard normal, and returns y.
type shape struct {
	name           string
	rows, features int
	row            func(r *rand.Rand, i int, x []float64) float64
}

func (s shape) table(seed uint64) *table.Table {
	r := rand.New(rand.NewPCG(seed, 7))
	t := &table.Table{Targets: []string{"y"}, X: make([]float64, s.rows*s.features)}
	for j := range s.features {
		t.Features = append(t.Features, fmt.Sprint("x", j+1))
	}
	for i := range s.rows {
		x := t.X[i*s.features:][:s.features]
		for j := range x {
			x[j] = r.NormFloat64()
		}
		t.Y = append(t.Y, s.row(r, i, x))
	}
	return t
}

func plane(x []float64) float64 {
	y := 1.0
	for j, v := range x {
		y += float64(j%5-1) * v
	}
	return y
}

func noisyPlane(r *rand.Rand, _ int, x []float64) float64 { return plane(x) + r.NormFloat64() }

func cauchy(r *rand.Rand) float64 { return r.NormFloat64() / r.NormFloat64() }

var shapes = []shape{
	{"plain", 500, 4, noisyPlane},
	{"many features", 300, 40, noisyPlane},
	{"several parts", 90_000, 4, noisyPlane},
	{"pure noise", 200, 3, func(r *rand.Rand, _ int, _ []float64) float64 { return r.NormFloat64() }},
	{"badly scaled", 300, 3, func(r *rand.Rand, i int, x []float64) float64 {
		y := noisyPlane(r, i, x)
		x[0], x[1], x[2] = x[0]*1e-90, x[1]*1e80, 1.7e9+x[2]
		return 1e30 * (y + 1e5)
	}},
	{"nearly collinear", 300, 3, func(r *rand.Rand, _ int, x []float64) float64 {
		y := plane(x) + 0.1*r.NormFloat64()
		x[2] = x[0] + x[1] + 1e-8*x[2]
		return y
	}},
	{"powers", 80, 8, func(r *rand.Rand, _ int, x []float64) float64 {
		t := 3 + 6*r.Float64()
		for j := range x {
			x[j] = math.Pow(t, float64(j+1))
		}
		return math.Sin(t) + 0.01*r.NormFloat64()
	}},
	{"heavy-tailed features", 2000, 3, func(r *rand.Rand, i int, x []float64) float64 {
		x[0], x[2] = cauchy(r), math.Exp(4*x[2])
		return noisyPlane(r, i, x)
	}},
	{"heavy-tailed noise", 2000, 3, func(r *rand.Rand, _ int, x []float64) float64 {
		return plane(x) + math.Abs(cauchy(r))
	}},
	{"one wild target", 3000, 2, func(r *rand.Rand, i int, x []float64) float64 {
		if i == 17 {
			return 1e6
		}
		return noisyPlane(r, i, x)
	}},
	{"one far row", 5000, 3, func(r *rand.Rand, i int, x []float64) float64 {
		y := noisyPlane(r, i, x)
		if i == 17 {
			x[0] = 1e7
		}
		return y
	}},
	{"rare indicator", 5000, 3, func(r *rand.Rand, i int, x []float64) float64 {
		x[2] = 0
		if i == 4000 {
			x[2] = 1
		}
		return noisyPlane(r, i, x) + 500*x[2]
	}},
	{"exact", 100, 5, func(_ *rand.Rand, _ int, x []float64) float64 { return plane(x) }},
	{"almost exact", 100, 5, func(r *rand.Rand, _ int, x []float64) float64 { return plane(x) + 1e-9*r.NormFloat64() }},
	{"wide", 12, 40, noisyPlane},
	{"square", 9, 8, noisyPlane},
	{"one row", 1, 2, noisyPlane},
	{"two rows", 2, 1, noisyPlane},
	{"three rows", 3, 1, noisyPlane},
	{"constant target", 50, 2, func(*rand.Rand, int, []float64) float64 { return 0.1 }},
	{"zero target", 50, 2, func(*rand.Rand, int, []float64) float64 { return 0 }},
}

const precision = 1500 // bits: the normal equations lose nothing

func wide(v float64) *big.Float { return big.NewFloat(v).SetPrec(precision) }

func product(a, b *big.Float) *big.Float { return new(big.Float).Mul(a, b) }

// moments returns AᵀA/n in extended precision, for rows A = (1 or 0, x, y).
func moments(t *table.Table, intercept bool) [][]*big.Float {
	width := len(t.Features) + 2
	m, row := make([][]*big.Float, width), make([]*big.Float, width)
	for j := range m {
		for range width {
			m[j] = append(m[j], wide(0))
		}
	}
	row[0] = wide(0)
	if intercept {
		row[0] = wide(1)
	}
	var term big.Float
	for i, y := range t.Y {
		for j := range t.Features {
			row[j+1] = wide(t.X[i*len(t.Features)+j])
		}
		row[width-1] = wide(y)
		for j := range m {
			for k := range m {
				m[j][k].Add(m[j][k], term.Mul(row[j], row[k]))
			}
		}
	}
	for j := range m {
		for k := range m {
			m[j][k].Quo(m[j][k], wide(float64(len(t.Y))))
		}
	}
	return m
}

// trueMSE is the mean squared error of the line as it is printed.
func trueMSE(m [][]*big.Float, l Line) float64 {
	c, sum := append(append([]float64{l.Intercept}, l.Coefficients...), -1), wide(0)
	for j := range m {
		for k := range m {
			sum.Add(sum, product(m[j][k], product(wide(c[j]), wide(c[k]))))
		}
	}
	mse, _ := sum.Float64()
	return mse
}

// leastMSE eliminates the features from the moments, which it overwrites.
func leastMSE(m [][]*big.Float) float64 {
	last := len(m) - 1
	for j := range last {
		if m[j][j].Sign() == 0 || m[j][j].MantExp(nil) < -precision*2/3 {
			continue
		}
		for k := j + 1; k <= last; k++ {
			factor := new(big.Float).Quo(m[k][j], m[j][j])
			for c := j; c <= last; c++ {
				m[k][c].Sub(m[k][c], product(factor, m[j][c]))
			}
		}
	}
	mse, _ := m[last][last].Float64()
	return mse
}

func checkShape(t *testing.T, s shape, seed uint64, intercept bool) {
	data := s.table(seed)
	m := moments(data, intercept)
	least := leastMSE(moments(data, intercept))
	meanSquare, _ := m[len(m)-1][len(m)-1].Float64()
	rounding := 1e-22 * meanSquare
	for _, method := range methods {
		o := defaults()
		o.Method, o.NoIntercept, o.Seed = method, !intercept, seed
		r := mustSolve(t, data, o)
		exact, fit := trueMSE(m, r.Exact), trueMSE(m, r.Fit.Line)
		name := fmt.Sprintf("%s, seed %d, intercept %v", method, seed, intercept)
		if math.Abs(exact-least) > 1e-6*least+rounding || math.Abs(r.Exact.MSE-least) > 1e-6*least+rounding {
			t.Fatalf("%s: the exact fit has mse %g and reports %g; the least is %g", name, exact, r.Exact.MSE, least)
		}
		if !r.Fit.Converged || fit > least*(1+1.01e-4)+rounding || math.Abs(r.Fit.MSE-fit) > 1e-6*fit+rounding {
			t.Errorf("%s: converged %v after %d steps with mse %g, reported as %g; the least is %g",
				name, r.Fit.Converged, r.Fit.Steps, fit, r.Fit.MSE, least)
		}
	}
}

func TestEveryMethodReachesTheLeastSquaresOnAwkwardData(t *testing.T) {
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			checkShape(t, s, 1, true)
			checkShape(t, s, 2, false)
		})
	}
}
