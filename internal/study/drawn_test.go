package study

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/internal/observe"
)

// A linear network predicts ⟨v,x⟩, where v is the mean of w. Its risk under the law is ‖v − e1‖² + noise², and on a
// table the limit's v follows a linear equation.
func TestTheTestRiskOfAFiniteSampleIsThatUnderTheLaw(t *testing.T) {
	const rows, dim, noise = 6, 3, 0.5
	set := []string{"data.samples=6", "data.noise=0.5", "sgd.batch=full", "observe.times=[1]", "limit.spread=true"}
	dir, table := t.TempDir(), load(t, set...).Runs[0].Model.Data.Table
	results := finish(t, dir, set...)
	underLaw := func(v []float64) float64 {
		return math.Pow(floats.Distance(v, []float64{1, 0, 0}, 2), 2) + noise*noise
	}

	// v(1) = (I − exp(−2XᵀX/n)) times the solution by least squares.
	x := mat.NewDense(rows, dim, table.X)
	var gram, decay mat.Dense
	var fitted, left mat.VecDense
	check(t, fitted.SolveVec(x, mat.NewVecDense(rows, table.Y)))
	gram.Mul(x.T(), x)
	gram.Scale(-2.0/rows, &gram)
	decay.Exp(&gram)
	left.MulVec(&decay, &fitted)
	fitted.SubVec(&fitted, &left)
	ofLimit, want := results.Limits[0].States[0].Records[observe.TestRisk], underLaw(fitted.RawVector().Data)
	if !(math.Abs(ofLimit.Value-want) <= ofLimit.Error && ofLimit.Error < 0.1*(want-noise*noise)) {
		t.Errorf("the limit's test risk is %g ± %g, want %g", ofLimit.Value, ofLimit.Error, want)
	}

	v, end := make([]float64, dim), array(t, dir, "particles.npy")
	for i := range 50 {
		floats.AddScaled(v, 1.0/50, end[5*i+2:][:dim])
	}
	ofNetwork, want := results.Runs[0].Observations[0].Records[observe.TestRisk], underLaw(v)
	if !(math.Abs(ofNetwork.Value-want) <= 3*ofNetwork.Error && ofNetwork.Error < 0.1*(want-noise*noise)) {
		t.Errorf("the network's test risk is %g ± %g, want %g", ofNetwork.Value, ofNetwork.Error, want)
	}

	// The mean of the start has the variance I/(dim·N), and reaches v through the same decay.
	fitted.SetVec(0, fitted.AtVec(0)-1)
	left.MulVec(&decay, &fitted)
	want = 2 * mat.Norm(&left, 2) / math.Sqrt(dim*50)
	if ofNetwork.ExpectedSD == nil || math.Abs(*ofNetwork.ExpectedSD/want-1) > 0.1 {
		t.Errorf("the test risk has the variance %+v, want a deviation of %g", ofLimit.Variance, want)
	}
}

// The sign of ⟨v,x⟩ misses that of x1 with a chance of their angle over π.
func TestTheTestAccuracyOfAFiniteSampleIsThatUnderTheLaw(t *testing.T) {
	dir := t.TempDir()
	results := finish(t, dir, "data.samples=4", "data.target=sign(x1)", "observe.times=[1]", "init.w.scale=0",
		"sgd.batch=full", "limit.discrete=true", "sgd.epsilon=0.1")
	v := array(t, dir, "particles.npy")[2:5] // every particle is the same, and so is the limit's
	want := 1 - math.Acos(v[0]/floats.Norm(v, 2))/math.Pi
	ofNetwork := results.Runs[0].Observations[0].Records.Get(observe.TestAccuracy)
	ofLimit := results.Limits[0].States[0].Records.Get(observe.TestAccuracy)
	if !(math.Abs(ofNetwork.Value-want) <= 3*ofNetwork.Error && math.Abs(ofLimit.Value-want) <= ofLimit.Error) ||
		max(ofNetwork.Error, ofLimit.Error) > 0.03 {
		t.Errorf("the test accuracy is %+v, and %+v in the limit; want %g", ofNetwork, ofLimit, want)
	}
}
