package model_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/meanfield/meanfield/pkg/model"
)

func TestTheCrossEntropyIsItsFormula(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prediction := rapid.SliceOfN(rapid.Float64Range(-5, 5), 2, 12).Draw(t, "prediction")
		class, y := rapid.IntRange(0, len(prediction)-1).Draw(t, "class"), make([]float64, len(prediction))
		y[class] = 1
		total, want := floats.LogSumExp(prediction), make([]float64, len(y))
		for c, value := range prediction {
			want[c] = (y[c] - math.Exp(value-total)) / 2
		}
		loss := total - prediction[class]

		// A shift of all outputs changes nothing, though the plain exponentials would overflow.
		floats.AddConst(rapid.SampledFrom([]float64{0, 1000, -1000}).Draw(t, "shift"), prediction)
		if got := model.CrossEntropy.Of(y, prediction); !(math.Abs(got-loss) < 1e-12) {
			t.Errorf("the loss is %v, want %v", got, loss)
		}
		model.CrossEntropy.Residuals(prediction, y, prediction)
		if !floats.EqualApprox(prediction, want, 1e-12) {
			t.Errorf("the residuals are %v, want %v", prediction, want)
		}
	})
}

// With two classes, the cross-entropy is the logistic loss of the difference of the outputs.
func TestAConfidentPredictionKeepsItsDigits(t *testing.T) {
	for _, margin := range []float64{-300, -40, 0, 1, 40, 300} {
		y, prediction, got := []float64{0, 1}, []float64{2, 2 + margin}, make([]float64, 3)
		model.CrossEntropy.Residuals(got, y, prediction)
		got[2] = model.CrossEntropy.Of(y, prediction)
		r := model.Logistic.Residual(1, margin)
		for i, want := range []float64{-r, r, model.Logistic.At(1, margin)} {
			if !(math.Abs(got[i]/want-1) < 1e-14) {
				t.Errorf("margin %v: number %d is %v, want %v", margin, i, got[i], want)
			}
		}
	}
}

func TestAPredictionThatIsNotFiniteShowsInTheResiduals(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		for place := range 3 {
			residuals := []float64{1, 2, 3}
			residuals[place] = bad
			model.CrossEntropy.Residuals(residuals, []float64{0, 1, 0}, residuals)
			if !slices.ContainsFunc(residuals, math.IsNaN) {
				t.Errorf("%v at %d gives %v", bad, place, residuals)
			}
		}
	}
}

func TestAccuracySharesTies(t *testing.T) {
	second := []float64{0, 1, 0}
	for _, c := range []struct {
		y, prediction []float64
		want          float64
	}{
		{second, []float64{-3, -1, -2}, 1},
		{second, []float64{0, 1, 2}, 0},
		{second, []float64{2, 1, 2}, 0},
		{second, []float64{0, 2, 2}, 0.5},
		{second, []float64{0, 0, 0}, 1.0 / 3},
		{second, []float64{0, math.NaN(), 0}, 0},
		{[]float64{-1}, []float64{-0.1}, 1},
		{[]float64{1}, []float64{-0.1}, 0},
		{[]float64{1}, []float64{0}, 0.5},
	} {
		if got := model.Accuracy(c.y, c.prediction); got != c.want {
			t.Errorf("%v against %v counts %v, want %v", c.prediction, c.y, got, c.want)
		}
	}
}
