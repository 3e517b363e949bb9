package migrate

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// Result folders hold such bytes for ever. If this fails, old ones would predict and sample something else.
func TestStoredSolutionsReplayAsTheyDid(t *testing.T) {
	const between, rounding = 0.4, 1e-5
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]struct{ prediction, w1 float64 }{
		"mesh":     {0.2384803, 0.6740285},
		"table":    {-0.1027004, 0.5767130},
		"cube":     {-0.2913055, 0.6636443},
		"grid":     {0.0000000, 0.4262951},
		"langevin": {-0.3589470, 1.0253003},
	} {
		old, err := os.ReadFile("testdata/" + name + ".limit")
		check(err)
		converted, err := converter{}.Solution(old)
		check(err)
		s, err := limit.Load(converted, limit.Options{})
		check(err)
		state, err := s.At(t.Context(), between)
		check(err)
		x, random := make([]float64, s.Model().Data.Dim), rand.New(rand.NewPCG(3, 0))
		for j := range x {
			x[j] = random.NormFloat64()
		}
		prediction, err := state.Predict(t.Context(), x)
		check(err)
		draw, err := s.Sample(t.Context(), between, 1, model.Span{To: 1})
		check(err)
		w1 := s.Model().Layout().W.Of(draw)[0]
		if !(math.Abs(prediction[0]-want.prediction) <= rounding && math.Abs(w1-want.w1) <= rounding) {
			t.Errorf("%s: ŷ is %v and w1 of a draw %v, want %+v", name, prediction[0], w1, want)
		}
		// A value under another's name would break these.
		for _, p := range s.Points {
			if !(p.Risk > 0 && p.RiskError > 0 && p.MeanNorm > math.Abs(p.MeanW1) && p.MeanNorm2 >= p.MeanNorm*p.MeanNorm) {
				t.Errorf("%s: %+v", name, p)
			}
		}
		old[len(old)/2]++
		if _, err := (converter{}).Solution(old); !errors.Is(err, limit.ErrFormat) {
			t.Errorf("%s: damaged bytes gave %v", name, err)
		}
	}
}
