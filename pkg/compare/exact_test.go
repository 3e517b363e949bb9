package compare

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file has the closed forms that the tests go by.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newModel(n, dim int, activation model.Activation, target string) *model.Model {
	return &model.Model{
		Seed:       1,
		N:          n,
		Data:       samples.Law{Kind: samples.Gaussian, Dim: dim, Target: target},
		Activation: activation,
		Train:      model.Groups{W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
		Epsilon:    1e-4,
	}
}

func solve(t *testing.T, m *model.Model, times ...float64) *Limit {
	t.Helper()
	return NewLimit(m, must(limit.Solve(t.Context(), m, times, limit.Options{Tolerance: 1e-5})), Options{})
}

func startOf(m *model.Model) []float64 { return m.StartRows(model.Span{To: m.N}) }

func networkOf(t *testing.T, m *model.Model, rows []float64) Network {
	t.Helper()
	start := particles.Start{State: bytes.NewReader(particles.EncodeRows(rows))}
	engine := must(particles.NewShard(m, model.Span{To: m.N}, start, particles.Options{}))
	t.Cleanup(func() { engine.Close() })
	return engine
}

// rungeKutta integrates dy/dt = slope(y) for a time, in classical steps.
func rungeKutta(y []float64, time float64, steps int, slope func(y []float64) []float64) []float64 {
	y, h := slices.Clone(y), time/float64(steps)
	ahead := func(by float64, k []float64) []float64 {
		return slope(floats.AddScaledTo(make([]float64, len(y)), y, by, k))
	}
	for range steps {
		k1 := slope(y)
		k2 := ahead(h/2, k1)
		k3 := ahead(h/2, k2)
		k4 := ahead(h, k3)
		for i := range y {
			y[i] += h / 6 * (k1[i] + 2*k2[i] + 2*k3[i] + k4[i])
		}
	}
	return y
}

// With square units, a = 1 and b = 0, a network predicts xᵀSx, where S is the mean of wwᵀ. The target is xᵀAx.

var square = model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 0, 1}}

func diagonal(dim int, first, others float64) *mat.Dense {
	d := mat.NewDense(dim, dim, nil)
	for j := range dim {
		d.Set(j, j, others)
	}
	d.Set(0, 0, first)
	return d
}

func weightsOf(m *model.Model, rows []float64) *mat.Dense {
	return mat.NewDense(len(rows)/m.Width(), m.Width(), rows).Slice(0, len(rows)/m.Width(), 2, m.Width()).(*mat.Dense)
}

func secondMoments(m *model.Model, rows []float64) *mat.Dense {
	var s mat.Dense
	s.Mul(weightsOf(m, rows).T(), weightsOf(m, rows))
	s.Scale(1/float64(m.N), &s)
	return &s
}

// squaredDistance is E(xᵀ(S − A)x)².
func squaredDistance(s, a mat.Matrix) float64 {
	var difference mat.Dense
	difference.Sub(s, a)
	return 2*math.Pow(difference.Norm(2), 2) + math.Pow(difference.Trace(), 2)
}

// squareSlope is dL/dt, where w(t) = L·w(0), for the target x1² and second moments that began as start.
func squareSlope(start *mat.Dense) func(l []float64) []float64 {
	dim, _ := start.Dims()
	return func(entries []float64) []float64 {
		l := mat.NewDense(dim, dim, entries)
		var excess, pull, slope mat.Dense
		excess.Product(l, start, l.T())
		excess.Sub(diagonal(dim, 1, 0), &excess)
		pull.Scale(8, &excess)
		pull.Add(&pull, diagonal(dim, 4*excess.Trace(), 4*excess.Trace()))
		slope.Mul(&pull, l)
		return slope.RawMatrix().Data
	}
}

// squareMap is L at a time.
func squareMap(start *mat.Dense, time float64) *mat.Dense {
	dim, _ := start.Dims()
	return mat.NewDense(dim, dim, rungeKutta(diagonal(dim, 1, 1).RawMatrix().Data, time, 400, squareSlope(start)))
}

// limitStart is S of a normal start with scale 1.
func limitStart(dim int) *mat.Dense { return diagonal(dim, 1/float64(dim), 1/float64(dim)) }

func mapped(m *model.Model, rows []float64, l mat.Matrix) []float64 {
	moved := slices.Clone(rows)
	weightsOf(m, moved).Mul(weightsOf(m, rows), l.T())
	return moved
}

// pairKernel is E σ(⟨u,x⟩)σ(⟨v,x⟩), with its derivatives in ⟨u,v⟩ and ‖u‖².
type pairKernel func(uv, uu, vv float64) (value, inUV, inUU float64)

var pairKernels = map[model.ActivationKind]pairKernel{
	model.ReLU: func(uv, uu, vv float64) (value, inUV, inUU float64) {
		norms := math.Sqrt(uu * vv)
		angle := math.Acos(min(uv/norms, 1))
		inUV = (math.Pi - angle) / (2 * math.Pi)
		across := norms * math.Sin(angle) / (2 * math.Pi)
		return across + uv*inUV, inUV, across / (2 * uu)
	},
	model.Erf: func(uv, uu, vv float64) (value, inUV, inUU float64) {
		scale := (1 + 2*uu) * (1 + 2*vv)
		inUV = 4 / math.Pi / math.Sqrt(scale-4*uv*uv)
		return 2 / math.Pi * math.Asin(2*uv/math.Sqrt(scale)), inUV, -inUV * uv / (1 + 2*uu)
	},
}

// pairRisk returns the risk of rows with a = 1 and b = 0 against the teacher σ(x1), and their velocities.
func pairRisk(m *model.Model, rows []float64) (risk float64, velocities []float64) {
	kernel, width := pairKernels[m.Activation.Kind], m.Width()
	teacher := make([]float64, width)
	teacher[m.Layout().W.From] = 1
	all := slices.Concat(rows, teacher)
	masses := append(slices.Repeat([]float64{1 / float64(m.N)}, m.N), -1)
	velocities = make([]float64, len(all))
	for i, mass := range masses {
		u, velocity := all[i*width:][2:width], velocities[i*width:][2:width]
		for j, other := range masses {
			v := all[j*width:][2:width]
			value, inUV, inUU := kernel(floats.Dot(u, v), floats.Dot(u, u), floats.Dot(v, v))
			risk += mass * other * value
			floats.AddScaled(velocity, -2*other*inUV, v)
			floats.AddScaled(velocity, -4*other*inUU, u)
		}
	}
	return risk + m.Data.Noise*m.Data.Noise, velocities[:len(rows)]
}
