package limit

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
)

type benchCase struct {
	name  string
	model *model.Model
	times []float64
}

func evenTimes(end float64) []float64 { return floats.Span(make([]float64, 11), 0, end) }

func benchCases() []benchCase {
	var cases []benchCase
	add := func(name string, m *model.Model, times ...float64) { cases = append(cases, benchCase{name, m, times}) }
	for _, c := range slices.Concat(references, networks) {
		add(c.name, c.model, c.times...)
	}
	normalA, normalB := withA(model.Normal, 0, 1), withB(model.Normal, 0, 1)
	narrowB := withB(model.Normal, 0, 0.5)
	add("erf-teacher", newModel(gaussian(10, "erf(x1)"), erf, "aw", 1), 0, 1, 10)
	add("softplus", newModel(gaussian(10, "relu(x1)"), typed("softplus(z)"), "aw", 1), 0, 1, 10)
	add("two-coordinates", newModel(gaussian(12, "relu(x1) + 0.5*x2^2"), relu, "aw", 1), 0, 1, 3)
	add("three-coordinates", newModel(gaussian(12, "relu(x1) + x2*x3"), relu, "aw", 1), 0, 1, 3)
	add("random-a-b", newModel(twoClasses(32, 6, 0.6), relu, "abw", 0.8, normalA, narrowB), 0, 1, 5)
	add("relu-plane", newModel(gaussian(2, "relu(x1)"), relu, "aw", 1), 0, 1, 4)
	add("signs", newModel(gaussian(10, "sign(x1)"), relu, "aw", 1, withLoss(model.Logistic)), 0, 1, 5)
	add("given-particles", newModel(gaussian(3, "tanh(x1) + x2*x3"), tanh, "abw", 0, fromRows(100, 1)), 0, 1, 3)
	add("csv", waveModel(), wave.times...)
	add("440x10", newModel(table(440, 10), relu, "abw", 1, normalA, normalB), evenTimes(4)...)
	add("hypercube", newModel(cube(10, "x1 + x1*x2 + x1*x2*x3"), tanh, "abw", 1, withA(model.Uniform, 0, 1),
		narrowB), 0, 1, 10)

	committee := gaussian(100, "(erf(x1/sqrt(2)) + erf(x2/sqrt(2)) + erf(x3/sqrt(2)) + erf(x4/sqrt(2)))/4")
	long := []float64{0, 0.25, 1, 2.5, 10, 25, 100, 250, 500, 1000, 2500}
	add("committee", newModel(committee, erf, "w", math.Sqrt2/2), long...)
	add("committee-of-8", newModel(committee, erf, "w", math.Sqrt2/2, drawn(8)), long...)
	teachers := gaussian(100, "relu(x1) + relu(x2) - relu(x3) + relu(x4) - relu(x5)")
	add("five-teachers", newModel(teachers, relu, "aw", 0.3, withA(model.Signs, 0, 0.3), onSphere), evenTimes(100)...)
	staircase := cube(100, "x1 + x1*x2 + x1*x2*x3 + x1*x2*x3*x4")
	add("wide-staircase", newModel(staircase, sigmoid, "aw", 1, withA(model.Uniform, 0, 1),
		withB(model.Constant, -0.5, 0)),
		evenTimes(500)...)
	add("noisy-parity", newModel(cube(20, "x1*x2"), tanh, "abw", 1, normalA, normalB, withNoise(0.005, 0.001)),
		evenTimes(30)...)
	add("long-hypercube", newModel(cube(24, "x1 + 2"), relu, "w", 1, withNoise(0.1, 0)), evenTimes(60)...)
	add("noisy-line", newModel(twoClasses(40, 40, 0.8), saturated, "w", 0.8, withNoise(0.01, 0.001)), 0, 1, 10)
	add("noisy-plane", newModel(gaussian(16, "relu(x1)"), relu, "w", 1, withNoise(0.1, 0.005)), 0, 1, 4)
	add("noisy-particles", newModel(gaussian(16, "relu(x1)"), relu, "aw", 1, withNoise(0.1, 0.005)), 0, 1, 4)
	return cases
}

func largeTable() benchCase {
	return benchCase{"60000x784", newModel(table(60000, 784), relu, "abw", 1, withA(model.Normal, 0, 1)), evenTimes(1)}
}

// BenchmarkSolve gives the figures in the docs; run it with -benchtime 1x.
func BenchmarkSolve(b *testing.B) {
	for _, c := range append(benchCases(), largeTable()) {
		b.Run(c.name, func(b *testing.B) {
			var s *Solution
			for b.Loop() {
				s = solve(b, c.model, c.times, Options{})
			}
			var risk, means float64
			for _, p := range s.Points {
				risk, means = max(risk, p.RiskError), max(means, p.MeanError)
			}
			b.ReportMetric(s.fine.Spent, "work-s")
			b.ReportMetric(risk*1e6, "risk-error/1e-6")
			b.ReportMetric(means*1e6, "mean-error/1e-6")
		})
	}
}
