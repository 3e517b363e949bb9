package migrate

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

func checkSolution(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// storedSolution returns a limit as format 2 stored it, and the solution that it converts to.
func storedSolution(t *testing.T, name string) ([]byte, *limit.Solution) {
	old, err := os.ReadFile("testdata/" + name + ".limit")
	checkSolution(t, err)
	converted, err := converter{}.Solution(old)
	checkSolution(t, err)
	s, err := limit.Load(converted, limit.Options{})
	checkSolution(t, err)
	return old, s
}

// The wanted values are the released program's predictions at x = (1, …, 1) and t = 1.
func TestStoredSolutionsPredictAsTheyDid(t *testing.T) {
	for name, want := range map[string]float64{
		"relu-frame":      0.8338498683638349,
		"relu-two-blocks": 0.3458462475828128,
		"late-heat":       0.32609448209404945,
		"sharp-unit":      0.22072511024917815,
		"relu-norm":       0.39814932438472966,
	} {
		_, s := storedSolution(t, name)
		state, err := s.At(t.Context(), 1)
		checkSolution(t, err)
		got, err := state.Predict(t.Context(), slices.Repeat([]float64{1}, s.Model().Data.Dim))
		if err != nil || !(math.Abs(got[0]-want) <= 1e-6) {
			t.Errorf("%s: ŷ is %v (%v), want %v", name, got, err, want)
		}
	}
}

// Result folders hold such bytes for ever. If this fails, old ones would predict and sample something else.
func TestStoredSolutionsReplayAsTheyDid(t *testing.T) {
	const between, rounding = 0.4, 1e-5
	for name, want := range map[string]struct{ prediction, w1 float64 }{
		"mesh":     {0.2384803, 0.6740285},
		"table":    {-0.1027004, 0.5767130},
		"cube":     {-0.2913055, 0.6636443},
		"grid":     {0.0000000, 0.4262951},
		"langevin": {-0.3589470, 1.0253003},
	} {
		old, s := storedSolution(t, name)
		state, err := s.At(t.Context(), between)
		checkSolution(t, err)
		x, random := make([]float64, s.Model().Data.Dim), rand.New(rand.NewPCG(3, 0))
		for j := range x {
			x[j] = random.NormFloat64()
		}
		prediction, err := state.Predict(t.Context(), x)
		checkSolution(t, err)
		draw, err := s.Sample(t.Context(), between, 1, model.Span{To: 1})
		checkSolution(t, err)
		w1 := s.Model().Layout().W.Of(draw)[0]
		if !(math.Abs(prediction[0]-want.prediction) <= rounding && math.Abs(w1-want.w1) <= rounding) {
			t.Errorf("%s: ŷ is %v and w1 of a draw %v, want %+v", name, prediction[0], w1, want)
		}
		// A value under another's name would break these.
		for _, p := range s.Points {
			norms := p.MeanNorm > math.Abs(p.MeanW1) && p.MeanNorm2 >= p.MeanNorm*p.MeanNorm
			if !(p.Risk > 0 && p.RiskError > 0 && norms) {
				t.Errorf("%s: %+v", name, p)
			}
		}
		old[len(old)/2]++
		if _, err := (converter{}).Solution(old); !errors.Is(err, limit.ErrFormat) {
			t.Errorf("%s: damaged bytes gave %v", name, err)
		}
	}
}
