package limit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file holds a plain solver that shares nothing with the package's: tensor rules in Cartesian
// coordinates over the data and over ρ₀, and the classical Runge–Kutta scheme with a fixed step.

type weighted struct {
	at     []float64
	weight float64
}

func tensor(points []weighted, x, w []float64) (product []weighted) {
	for _, p := range points {
		for i := range x {
			if p.weight*w[i] > 1e-13 {
				product = append(product, weighted{append(slices.Clone(p.at), x[i]), p.weight * w[i]})
			}
		}
	}
	return product
}

func ruleOf(law model.Law, n int) (x, w []float64) {
	x, w = make([]float64, n), make([]float64, n)
	switch law.Kind {
	case model.Constant:
		return []float64{law.Mean}, []float64{1}
	case model.Signs:
		return []float64{law.Mean - law.Scale, law.Mean + law.Scale}, []float64{0.5, 0.5}
	case model.Uniform:
		x, w = x[:4], w[:4]
		quad.Legendre{}.FixedLocations(x, w, -law.Scale, law.Scale)
	default:
		for i, z := range floats.Span(make([]float64, n), -7, 7) {
			x[i], w[i] = law.Scale*z, math.Exp(-z*z/2)
		}
	}
	floats.AddConst(law.Mean, x)
	floats.Scale(1/floats.Sum(w), w)
	return x, w
}

// plainSamples returns rows y, x1 … xd.
func plainSamples(law samples.Law, n int) (all []weighted) {
	if law.Kind == samples.File {
		for i, y := range law.Table.Y {
			all = append(all, weighted{append([]float64{y}, law.Table.X[i*law.Dim:][:law.Dim]...),
				1 / float64(len(law.Table.Y))})
		}
		return all
	}
	labels := []weighted{{[]float64{0}, 1}}
	if law.Kind == samples.TwoGaussians {
		labels = []weighted{{[]float64{-1}, 0.5}, {[]float64{1}, 0.5}}
	}
	for _, label := range labels {
		points := []weighted{label}
		for j := range law.Dim {
			coordinate := model.Law{Kind: model.Normal, Scale: 1}
			if law.Kind == samples.Hypercube {
				coordinate.Kind = model.Signs
			} else if j < law.Informative {
				coordinate.Scale += label.at[0] * law.Delta
			}
			x, w := ruleOf(coordinate, n)
			points = tensor(points, x, w)
		}
		all = append(all, points...)
	}
	if target, err := formula.ParseTarget(law.Target, law.Dim); err == nil {
		for _, p := range all {
			p.at[0] = target.At(p.at[1:])
		}
	}
	return all
}

func plainStart(m *model.Model, n int) (nodes []weighted) {
	if m.Init.Rows != nil {
		for row := range slices.Chunk(m.Init.Rows, m.Width()) {
			nodes = append(nodes, weighted{row, 1 / float64(m.N)})
		}
		return nodes
	}
	w := model.Law{Kind: model.Normal, Scale: m.Init.W.Scale / math.Sqrt(float64(m.Data.Dim))}
	nodes = []weighted{{weight: 1}}
	for _, law := range append([]model.Law{m.Init.A, m.Init.B}, slices.Repeat([]model.Law{w}, m.Data.Dim)...) {
		x, w := ruleOf(law, n)
		nodes = tensor(nodes, x, w)
	}
	return nodes
}

// plainVelocity returns the risk and dθ/du.
func plainVelocity(m *model.Model, data, nodes []weighted, rows []float64) (risk float64, velocity []float64) {
	width, velocity := m.Width(), make([]float64, len(rows))
	shape := must(m.Activation.Shape())
	values, slopes := make([]float64, len(nodes)), make([]float64, len(nodes))
	for _, sample := range data {
		residual, x := sample.at[0], sample.at[1:]
		for i, node := range nodes {
			row := rows[i*width:][:width]
			values[i], slopes[i] = shape.At(row[1] + floats.Dot(row[2:], x))
			residual -= node.weight * row[0] * values[i]
		}
		risk += sample.weight * residual * residual
		for i := range nodes {
			v, push := velocity[i*width:][:width], sample.weight*residual*rows[i*width]*slopes[i]
			v[0], v[1] = v[0]+sample.weight*residual*values[i], v[1]+push
			floats.AddScaled(v[2:], push, x)
		}
	}
	trained := []bool{m.Train.A, m.Train.B, m.Train.W}
	for i := range velocity {
		velocity[i] = 2 * (velocity[i] - m.Decay*rows[i])
		if !trained[min(i%width, 2)] {
			velocity[i] = 0
		}
	}
	return risk + m.Data.Noise*m.Data.Noise, velocity
}

// plainLimit returns the quantities at u = end, with NaN for E‖w‖, whose kink Gauss rules miss.
func plainLimit(m *model.Model, data, nodes []weighted, end float64, steps int) (values [6]float64) {
	var rows []float64
	for _, node := range nodes {
		rows = append(rows, node.at...)
	}
	h := end / float64(steps)
	for range steps {
		next, stage := slices.Clone(rows), slices.Clone(rows)
		for i, share := range []float64{1, 2, 2, 1} {
			_, velocity := plainVelocity(m, data, nodes, stage)
			floats.AddScaled(next, h*share/6, velocity)
			floats.AddScaledTo(stage, rows, h*[]float64{0.5, 0.5, 1, 0}[i], velocity)
		}
		rows = next
	}
	values[0], _ = plainVelocity(m, data, nodes, rows)
	values[1] = math.NaN()
	for i, node := range nodes {
		row := rows[i*m.Width():][:m.Width()]
		for j, x := range []float64{floats.Dot(row[2:], row[2:]), row[0], row[1], row[2]} {
			values[j+2] += node.weight * x
		}
	}
	return values
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// gentleModel returns a random model that the plain solver gets right: few dimensions and a smooth unit.
func gentleModel(random *rand.Rand) *model.Model {
	dim := 1 + random.IntN(2)
	target := pick(random, "tanh(x1)", "0.5*x1*xd + 0.3", "sin(x1 - xd/2)", "erf(xd) - 0.2*x1^2")
	target = strings.ReplaceAll(target, "xd", fmt.Sprint("x", dim))
	data := pick(random, gaussian(dim, target), gaussian(dim, target),
		twoClasses(dim, 1+random.IntN(dim), 0.1+0.3*random.Float64()),
		table(24, dim), samples.Law{Kind: samples.Hypercube, Dim: dim, Target: target, Noise: 0.1})
	quadratic := model.Activation{Kind: model.Polynomial, Coefficients: []float64{0.1, 0.5, 0.2}}
	m := newModel(data, pick(random, erf, tanh, sigmoid, quadratic), pick(random, "w", "aw", "bw", "abw", "a", "ab"),
		0.15+0.15*random.Float64())
	pick(random, withA(model.Uniform, 0.5, 0.5), withA(model.Signs, 0.2, 0.7), withB(model.Normal, 0.2, 0.3),
		withB(model.Constant, 0.4, 0), fromRows(7, 0.4))(m)
	m.Decay = pick(random, 0, 0.2)
	return m
}

func TestAgainstPlainSolver(t *testing.T) {
	const end, plainError = 0.4, 1e-6
	for seed := range uint64(16) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := gentleModel(rand.New(rand.NewPCG(seed, 11)))
			dim := m.Data.Dim
			want := plainLimit(m, plainSamples(m.Data, 64/dim), plainStart(m, 30/dim), end, 8)
			s := solve(t, m, []float64{0, end}, Options{Effort: 0.02})
			got, errors := quantities(s, 1)
			for q := range want {
				if math.Abs(got[q]-want[q]) > min(errors[q], 1e-5)+plainError {
					t.Errorf("%+v\n%s solver, quantity %d: %.9f ± %.1e, want %.9f", m, s.Solver, q, got[q],
						errors[q], want[q])
				}
			}
		})
	}
}
