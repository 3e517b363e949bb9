package particles_test

import (
	"fmt"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/pkg/particles"
)

// BenchmarkStep is for profiling; bench/ has the figures that count.
func BenchmarkStep(b *testing.B) {
	for _, shape := range [][2]int{{16, 8}, {800, 40}, {800, 320}, {1e5, 40}, {1e6, 40}, {1e5, 320}, {1e6, 4}} {
		for _, window := range []int{0, 1} {
			b.Run(fmt.Sprintf("%dx%d/window=%d", shape[0], shape[1], window), func(b *testing.B) {
				m := enginetest.Isotropic(shape[0], shape[1])
				m.Steps = int64(b.N)
				trainer := particles.NewTrainer(m, best.Whole(b, m), particles.Progress{Window: window})
				b.ResetTimer()
				if err := trainer.Advance(b.Context(), m.Steps); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(trainer.Progress().Rounds)/float64(b.N), "rounds/op")
			})
		}
	}
}
