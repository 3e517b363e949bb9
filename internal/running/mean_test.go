package running

import (
	"math"
	"testing"
)

func TestMeanOfNumbersFarFromZero(t *testing.T) {
	var m Mean
	for _, x := range []float64{1, 2, 3, 6} {
		m.Add(1e9 + x)
	}
	// The sample variance is 14/3. A population of 8 is half seen, and one of 4 is known exactly.
	for population, want := range map[float64]float64{math.Inf(1): 14.0 / 12, 8: 7.0 / 12, 4: 0} {
		mean, se := m.Estimate(population)
		if mean != 1e9+3 || math.Abs(se*se-want) > 1e-12 {
			t.Errorf("of %g numbers: %g ± %g, want the variance %g", population, mean, se, want)
		}
	}
}
