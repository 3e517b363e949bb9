package limit

import (
	"context"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/model"
)

// MaxTermsSeconds, times the effort, is the most TermsSeconds that a run accepts.
const MaxTermsSeconds = 1200

// TermsSeconds estimates the work of Flow and Descend together, for the model's N particles and steps.
func TermsSeconds(m *model.Model) (float64, error) {
	const slopes, tolerance = 750, 1e-3
	p, err := NewPopulation(m, m.N, Options{Tolerance: tolerance})
	if err != nil {
		return 0, err
	}
	err = p.Fit(context.Background(), m.StartRows(model.Span{To: min(m.N, policy.PilotParticles)}), 0)
	return slopes * p.Seconds(), err
}
