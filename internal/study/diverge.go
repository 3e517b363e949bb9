package study

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

const (
	// blowUp is the risk, and the growth in it, past which a run has diverged. A short run may never overflow.
	blowUp = 1e6
	// baselineParticles of a drawn start, and baselineSamples, tell its risk to far better than that factor.
	baselineParticles = 1 << 14
	baselineSamples   = 1 << 13
	// heatIntervals is how many midpoints add up the temperature.
	heatIntervals = 64
)

// checkRisk reports a divergence. The flow that SGD follows can only lower the risk plus λ·E‖θ‖², so a risk far
// above that of the start, or of the start after the temperature's noise alone, is one.
func (r *runner) checkRisk(ctx context.Context, step int64, risk float64) error {
	if risk <= blowUp || step == 0 {
		return nil
	}
	m := &r.run.Model
	count := m.N
	if m.Init.Rows == nil {
		count = min(count, baselineParticles)
	}
	start := m.StartRows(model.Span{To: count})
	for _, rows := range [][]float64{start, heated(m, start, r.run.Time(step))} {
		baseline, err := r.penalisedRisk(ctx, rows)
		if err != nil || risk <= blowUp*baseline {
			return err
		}
	}
	return &particles.DivergedError{Step: step}
}

// heated returns the rows as the temperature alone would leave them at time t.
func heated(m *model.Model, rows []float64, t float64) []float64 {
	xi, _ := m.Xi() // the model is valid
	tau, _ := m.Tau()
	variance, dt := 0.0, t/heatIntervals
	for i := range heatIntervals {
		middle := (float64(i) + 0.5) * dt
		variance += 4 * tau(middle) * xi(middle) * dt
	}
	random, moved := rand.New(rand.NewPCG(m.Seed, 0)), slices.Clone(rows)
	for at := range moved {
		moved[at] += math.Sqrt(variance*m.Rate(at%m.Width())) * random.NormFloat64()
	}
	return moved
}

// penalisedRisk is the risk of some rows on the first held-out samples, plus λ·E‖θ‖².
func (r *runner) penalisedRisk(ctx context.Context, rows []float64) (float64, error) {
	m := r.run.Model.Stepped()
	m.N = len(rows) / m.Width()
	start := particles.Start{State: bytes.NewReader(particles.EncodeRows(rows))}
	engine, err := particles.NewShard(m, model.Span{To: m.N}, start, particles.Options{Threads: r.ownThreads()})
	if err != nil {
		return 0, err
	}
	defer engine.Close()
	ruler, err := compare.NewRuler(m, compare.Options{Threads: r.ownThreads()})
	if err != nil {
		return 0, err
	}
	probe, err := ruler.Probe(ctx, engine, min(r.run.Observe.RiskSamples, baselineSamples))
	if err != nil {
		return 0, err
	}
	return probe.Reading().Risk.Value + m.Decay*floats.Dot(rows, rows)/float64(m.N), nil
}

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
