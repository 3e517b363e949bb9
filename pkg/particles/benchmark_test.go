package particles_test

import (
	"fmt"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// BenchmarkStep is for profiling; bench/ has the figures that count.
func BenchmarkStep(b *testing.B) {
	for _, shape := range [][2]int{{800, 40}, {800, 320}, {1e5, 40}, {1e6, 40}, {1e5, 320}, {1e6, 4}} {
		benchmark(b, "ramp", enginetest.Isotropic(shape[0], shape[1]))
	}
	for _, kind := range []model.ActivationKind{model.ReLU, model.Tanh} {
		for _, shape := range [][2]int{{1e3, 16}, {1e3, 200}, {1e4, 30}, {1e5, 10}, {1e5, 100}, {1e6, 4}, {1e6, 30}} {
			benchmark(b, string(kind), enginetest.Teacher(shape[0], shape[1], kind))
		}
	}
	for _, shape := range [][2]int{{1e3, 64}, {1e4, 64}, {1e5, 64}, {1e3, 784}, {1e4, 784}, {5e4, 784}} {
		benchmark(b, "classes", enginetest.Classes(shape[0], shape[1], 10, model.ReLU))
	}
}

func benchmark(b *testing.B, name string, m *model.Model) {
	b.Run(fmt.Sprintf("%s/%dx%d", name, m.N, m.Data.Dim), func(b *testing.B) {
		m.Steps = int64(b.N)
		trainer := particles.NewTrainer(m, best.All(b, m), particles.Progress{})
		b.ResetTimer()
		if err := trainer.Advance(b.Context(), m.Steps); err != nil {
			b.Fatal(err)
		}
		blocks := float64(m.Steps) / float64(layout.Of(m).BlockSteps())
		b.ReportMetric(float64(trainer.Progress().Rounds)/blocks, "tries/block")
	})
}
