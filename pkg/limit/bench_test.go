package limit

import (
	"testing"

	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// BenchmarkSolve gives the table in docs/solvers.md; run it with -benchtime 1x.
func BenchmarkSolve(b *testing.B) {
	run := func(name string, m *particles.Model, times ...float64) {
		b.Run(name, func(b *testing.B) {
			var risk, means float64
			for b.Loop() {
				for _, p := range solve(b, m, times, Options{}).Points {
					risk, means = max(risk, p.RiskError), max(means, p.MeanError)
				}
			}
			b.ReportMetric(risk*1e6, "risk-error/1e-6")
			b.ReportMetric(means*1e6, "mean-error/1e-6")
		})
	}
	for _, c := range references {
		run("reference/"+c.name, c.model, c.times...)
	}
	normal := withB(particles.Normal, 0, 0.5)
	cube := samples.Law{Kind: samples.Hypercube, Dim: 10, Target: "x1 + x1*x2 + x1*x2*x3"}
	run("reduced/erf", newModel(gaussian(10, "erf(x1)"), erf, "aw", 1), 0, 1, 10)
	run("reduced/two-coordinates", newModel(gaussian(12, "relu(x1) + 0.5*x2^2"), relu, "aw", 1), 0, 1, 3)
	run("reduced/three-coordinates", newModel(gaussian(12, "relu(x1) + x2*x3"), relu, "aw", 1), 0, 1, 3)
	run("reduced/random-a-b", newModel(twoClasses(32, 6, 0.6), relu, "abw", 0.8, withA(particles.Normal, 0, 1), normal), 0, 1, 5)
	run("reduced/relu-plane", newModel(gaussian(2, "relu(x1)"), relu, "aw", 1), 0, 1, 4)
	run("general/given-particles", newModel(gaussian(3, "tanh(x1) + x2*x3"), tanh, "abw", 0, fromRows(100, 1)), 0, 1, 3)
	run("general/file", newModel(table(500, 8), relu, "abw", 1), 0, 1, 5)
	run("general/hypercube", newModel(cube, tanh, "abw", 1, withA(particles.Uniform, 0, 1), normal), 0, 1, 10)
	run("noisy/line", newModel(twoClasses(40, 40, 0.8), saturated, "w", 0.8, withNoise(0.01, 0.001)), 0, 1, 10)
	run("noisy/plane", newModel(gaussian(16, "relu(x1)"), relu, "w", 1, withNoise(0.1, 0.005)), 0, 1, 4)
	run("noisy/particles", newModel(gaussian(16, "relu(x1)"), relu, "aw", 1, withNoise(0.1, 0.005)), 0, 1, 4)
}
