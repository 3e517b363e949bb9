package limit

import (
	"errors"
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
)

// With σ(z) = z² the network predicts c‖x‖²/d for any c ≥ 0, and with a ReLU it predicts c‖x‖.
// Each is a least-squares fit of one number.
func TestLeastRiskHasItsClosedForm(t *testing.T) {
	const delta = 0.6
	wide, narrow := (1+delta)*(1+delta), (1-delta)*(1-delta)
	near(t, "square", must(LeastRisk(t.Context(), newModel(twoClasses(10, 10, delta), square, "w", 1), Options{})),
		1-(wide-narrow)*(wide-narrow)/(2*1.2*(wide*wide+narrow*narrow)), 1e-9)
	const meanNorm = 3.0843277597998639 // of a standard normal vector in ℝ¹⁰
	near(t, "ReLU", must(LeastRisk(t.Context(), newModel(twoClasses(10, 10, delta), relu, "w", 1), Options{})),
		1-delta*delta*meanNorm*meanNorm/(10*(1+delta*delta)), 1e-6)
	near(t, "a < 0", must(LeastRisk(t.Context(),
		newModel(twoClasses(10, 10, delta), relu, "w", 1, withA(model.Constant, -1, 0)), Options{})), 1, 1e-9)
}

func TestTheFlowStaysAboveTheLeastRisk(t *testing.T) {
	s := solve(t, newModel(twoClasses(20, 20, 0.4), saturated, "w", 0.8), []float64{100}, Options{Tolerance: 1e-3})
	if s.LeastRisk == nil || *s.LeastRisk > s.Points[0].Risk || *s.LeastRisk <= 0 {
		t.Errorf("least risk %v, final risk %v", s.LeastRisk, s.Points[0].Risk)
	}
	if _, err := LeastRisk(t.Context(), references[1].model, Options{}); !errors.Is(err, ErrNotIsotropic) {
		t.Errorf("an anisotropic problem gave %v", err)
	}
}
