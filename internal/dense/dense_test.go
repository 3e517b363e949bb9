package dense

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/model"
)

type problem struct {
	dim, outputs                int
	x, rows, weights, residuals []float64
}

func newProblem(particles, points, dim, outputs int) problem {
	random := rand.New(rand.NewPCG(1, 2))
	normals := func(count int, scale float64) []float64 {
		values := make([]float64, count)
		for i := range values {
			values[i] = scale * random.NormFloat64()
		}
		return values
	}
	// The weights and residuals lie outside the range of float32.
	return problem{dim, outputs, normals(points*dim, 1/math.Sqrt(float64(dim))), normals(particles*(outputs+1+dim), 1),
		normals(particles, 1e-50), normals(points*outputs, 1e50)}
}

func (p problem) plain(sigma func(float64) (float64, float64)) (predictions, gradient []float64) {
	predictions, gradient = make([]float64, len(p.residuals)), make([]float64, len(p.rows))
	for i, weight := range p.weights {
		b, width := p.outputs, p.outputs+1+p.dim
		theta, g := p.rows[i*width:][:width], gradient[i*width:][:width]
		for at, r := range p.residuals {
			x, c := p.x[at/p.outputs*p.dim:][:p.dim], at%p.outputs
			value, slope := sigma(floats.Dot(theta[b+1:], x) + theta[b])
			predictions[at] += weight * theta[c] * value
			g[c] += r * value
			g[b] += r * theta[c] * slope
			floats.AddScaled(g[b+1:], r*theta[c]*slope, x)
		}
	}
	return predictions, gradient
}

func (p problem) fast(layer *Layer) (predictions, gradient []float64) {
	points := NewPoints(p.x, model.NewLayout(p.outputs, p.dim))
	predictions, gradient = slices.Clone(p.residuals), slices.Clone(p.rows)
	layer.Predict(predictions, points, p.rows, p.weights)
	layer.Gradient(gradient, points, p.rows, p.residuals)
	return predictions, gradient
}

func newLayer(t testing.TB, formula string, threads *team.Team) *Layer {
	layer, err := New(model.Activation{Kind: model.Formula, Formula: formula}, threads)
	if err != nil {
		t.Fatal(err)
	}
	return layer
}

func TestAgainstThePlainLoop(t *testing.T) {
	for _, formula := range []string{"3*relu(z)", "tanh(z)", "z^2-1", "gelu(z)", "z*sin(z)"} {
		shape, _ := model.Activation{Kind: model.Formula, Formula: formula}.Shape()
		layer := newLayer(t, formula, nil)
		for _, size := range [][4]int{
			{1, 1, 1, 1}, {8, 2500, 3, 1}, {70, 53, 784, 1}, {4200, 7, 1, 1}, {0, 5, 2, 1}, {5, 0, 2, 1},
			{1, 1, 1, 2}, {8, 3200, 3, 3}, {70, 67, 784, 2}, {2100, 7, 1, 10}, {9, 70, 2, 256},
			{0, 5, 2, 3}, {5, 0, 2, 3},
		} {
			p := newProblem(size[0], size[1], size[2], size[3])
			wantPredictions, wantGradient := p.plain(shape.At)
			for _, layer.kernels = range kernel.Sets {
				predictions, gradient := p.fast(layer)
				for _, pair := range [][2][]float64{{predictions, wantPredictions}, {gradient, wantGradient}} {
					miss, scale := floats.Distance(pair[0], pair[1], math.Inf(1)), floats.Norm(pair[1], math.Inf(1))
					if floats.HasNaN(pair[0]) || miss > 2e-6*scale {
						t.Errorf("%s, %v on %s: off by %g of %g", formula, size, layer.kernels.Name, miss, scale)
					}
				}
			}
		}
	}
}

func TestLongSumsKeepTheirDigits(t *testing.T) {
	const count = 1 << 20
	layer, ones := newLayer(t, "relu(z)", nil), slices.Repeat([]float64{1}, count)
	theta := []float64{1, 0, 0.1}
	out := make([]float64, len(theta))
	layer.Predict(out, NewPoints(ones[:1], model.NewLayout(1, 1)), slices.Repeat(theta, count), nil)
	prediction := out[0]
	layer.Gradient(out, NewPoints(ones, model.NewLayout(1, 1)), theta, ones)
	if !floats.EqualApprox([]float64{10 * prediction, 10 * out[0] / count, out[2] / count}, ones[:3], 1e-6) {
		t.Errorf("the prediction is %v and the gradient %v", prediction, out)
	}
}

func TestThreadsGiveTheSameBits(t *testing.T) {
	threads := team.New(3)
	defer threads.Close()
	for _, p := range []problem{newProblem(700, 2500, 5, 1), newProblem(1100, 3200, 5, 3)} {
		wantPredictions, wantGradient := p.fast(newLayer(t, "tanh(z)", nil))
		predictions, gradient := p.fast(newLayer(t, "tanh(z)", threads))
		if !slices.Equal(predictions, wantPredictions) || !slices.Equal(gradient, wantGradient) {
			t.Error("three threads differ from one")
		}
	}
}

// BenchmarkLayer reports the multiply-adds of the matrix products alone, on one thread.
func BenchmarkLayer(b *testing.B) {
	for _, formula := range []string{"relu(z)", "tanh(z)", "gelu(z)"} {
		for _, size := range [][4]int{
			{1 << 16, 4, 1, 1}, {1 << 14, 4, 10, 1}, {4096, 4, 100, 1}, // mostly the cost of laying particles out
			{1 << 14, 300, 1, 1}, {1 << 14, 440, 10, 1}, {4096, 2000, 100, 1}, {256, 20000, 784, 1},
			{4096, 32, 64, 10}, {4096, 1797, 64, 10}, {4096, 265, 46, 23}, {256, 20000, 784, 10},
		} {
			layer, p := newLayer(b, formula, nil), newProblem(size[0], size[1], size[2], size[3])
			points := NewPoints(p.x, model.NewLayout(p.outputs, p.dim))
			out := make([]float64, max(len(p.rows), len(p.residuals)))
			points.byPoint()
			measure := func(name string, products int, work func()) {
				b.Run(fmt.Sprint(formula, size, name), func(b *testing.B) {
					for b.Loop() {
						work()
					}
					terms := b.N * products * size[0] * size[1] * (size[2] + size[3])
					b.ReportMetric(float64(terms)/float64(b.Elapsed().Nanoseconds()), "terms/ns")
				})
			}
			measure("predict", 1, func() { layer.Predict(out, points, p.rows, p.weights) })
			measure("gradient", 2, func() { layer.Gradient(out, points, p.rows, p.residuals) })
		}
	}
}
