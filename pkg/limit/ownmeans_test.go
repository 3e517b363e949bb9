package limit

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/pkg/model"
)

// expectMeans checks that each error holds, and is no larger than most.
func expectMeans(t *testing.T, point Point, most float64, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		got, found := point.Values[name]
		if !found || !(math.Abs(got.Value-value) <= got.Error && got.Error <= most) {
			t.Errorf("t = %g: %s is %+v, want %g", point.T, name, got, value)
		}
	}
}

// meanAbs is E|X| for a normal X.
func meanAbs(law distuv.Normal) float64 {
	return 2*law.Sigma*law.Sigma*law.Prob(0) + law.Mu*(1-2*law.CDF(0))
}

// With σ(z) = z and y = x1, w1 is normal about μ = 1 − e⁻²ᵗ. Each coordinate starts with the variance 1/4, and gains 4τ
// a unit of time. Without temperature the nodes are Gauss rules, and with it a grid.
func TestMeansWithKinksStepsAndBumps(t *testing.T) {
	const kink, step, bump, across = "abs(w1)", "(1+sign(w1-0.3))/2", "exp(-2000*(w1-0.1)^2)", "abs(w3)"
	for _, temperature := range []float64{0, 0.05} {
		m := newModel(gaussian(4, "x1"), linear, "w", 1, withMeans(kink, step, bump, across), withNoise(0, temperature))
		for _, point := range solve(t, m, []float64{0, 0.1, 0.5}, Options{Tolerance: 1e-4}).Points {
			deviation := math.Sqrt(0.25 + 4*temperature*point.T)
			w1 := distuv.Normal{Mu: 1 - math.Exp(-2*point.T), Sigma: deviation}
			blurred := distuv.Normal{Mu: w1.Mu, Sigma: math.Hypot(deviation, math.Sqrt(1.0/4000))}
			want := map[string]float64{
				kink: meanAbs(w1), step: w1.Survival(0.3), across: meanAbs(distuv.Normal{Sigma: deviation}),
			}
			narrow := map[string]float64{bump: math.Sqrt(math.Pi/2000) * blurred.Prob(0.1)}
			expectMeans(t, point, 5e-3, want)
			// A grid cannot be replayed at more points, so a bump that is narrower than its cells has a wide error.
			expectMeans(t, point, 5e-3+2*temperature, narrow)
		}
	}
}

// No sample has a point so far out, and a fixed b lies exactly on the step.
func TestARareEventHasAnErrorAndAFixedValueNone(t *testing.T) {
	const rare, fixed = "(1+sign(w1-3))/2", "sign(b)"
	m := newModel(gaussian(4, "x1"), linear, "w", 1, withMeans(rare, fixed))
	point := solve(t, m, []float64{0.5}, Options{}).Points[0]
	w1 := distuv.Normal{Mu: 1 - math.Exp(-1), Sigma: 0.5}
	expectMeans(t, point, 5e-3, map[string]float64{rare: w1.Survival(3), fixed: 0})
}

// Here ŷ = μ·x1, so y − ŷ is normal.
func TestDataMeansHaveErrorsOfTheirOwn(t *testing.T) {
	const noise = 0.5
	m := newModel(gaussian(4, "x1"), linear, "w", 1)
	m.Data.Noise = noise
	for _, text := range []string{"abs(y-prediction)", "(1+sign(y-prediction-0.4))/2", "y^2", "prediction^2"} {
		m.DataMeans = append(m.DataMeans, model.Mean{Name: text, Formula: text})
	}
	for _, point := range solve(t, m, []float64{0, 0.5}, Options{}).Points {
		mu := 1 - math.Exp(-2*point.T)
		residual := distuv.Normal{Sigma: math.Hypot(1-mu, noise)}
		expectMeans(t, point, 5e-3, map[string]float64{
			"abs(y-prediction)": meanAbs(residual), "(1+sign(y-prediction-0.4))/2": residual.Survival(0.4),
			"y^2": 1 + noise*noise, "prediction^2": mu * mu,
		})
	}
}

// On a table, a mean that does not read the prediction is exact, and one that magnifies it has a larger error.
func TestADataMeanBorrowsNoError(t *testing.T) {
	m := newModel(table(20, 6), tanh, "w", 1)
	m.DataMeans = []model.Mean{{Name: "label", Formula: "y"}, {Name: "magnified", Formula: "1000*prediction*x1"}}
	values := solve(t, m, []float64{0}, Options{Tolerance: 1e-2}).Points[0].Values
	if label := values["label"]; label.Error > 1e-11 {
		t.Errorf("the mean label is %+v", label)
	}
	if got := values["magnified"]; got.Value == 0 || math.Abs(got.Value) > got.Error { // an odd unit starts at ŷ = 0
		t.Errorf("the magnified mean is %+v, want 0", got)
	}
}

func TestTheNormOnALineHasAKink(t *testing.T) {
	m := newModel(gaussian(1, "x1"), linear, "w", 1)
	for _, point := range solve(t, m, []float64{0.2, 0.5, 1}, Options{Tolerance: 1e-4}).Points {
		want := meanAbs(distuv.Normal{Mu: 1 - math.Exp(-2*point.T), Sigma: 1})
		expectMeans(t, point, 1e-3, map[string]float64{"mean_norm": want})
		near(t, "E‖w‖", point.MeanNorm, want, point.MeanError)
	}
}

// Nearly all of E He₆² = 720 lies beyond three deviations.
func TestADataMeanWithHeavyTails(t *testing.T) {
	m := newModel(gaussian(16, "x1"), linear, "w", 1)
	m.DataMeans = []model.Mean{{Name: "heavy", Formula: "hermite(6,x1)^2/720"}}
	expectMeans(t, solve(t, m, []float64{0}, Options{}).Points[0], 0.02, map[string]float64{"heavy": 1})
}

// The labels are ±1 plus noise, so two corners hold the whole law.
func TestADataMeanWithAKinkIsSharpOnFewCorners(t *testing.T) {
	const kink, step = "abs(y)", "(1+sign(y-0.4))/2"
	m := newModel(cube(24, "x1"), linear, "w", 1)
	m.Data.Noise, m.DataMeans = 0.5, []model.Mean{{Name: kink, Formula: kink}, {Name: step, Formula: step}}
	label := distuv.Normal{Mu: 1, Sigma: m.Data.Noise}
	expectMeans(t, solve(t, m, []float64{0}, Options{Effort: 0.03}).Points[0], 5e-3, map[string]float64{
		kink: meanAbs(label), step: (label.Survival(0.4) + label.CDF(-0.4)) / 2,
	})
}
