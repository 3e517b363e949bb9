package figure_test

import (
	"math"
	"testing"

	"github.com/meanfield/meanfield/internal/figure"
)

func TestMeasuredWritesOnlyDigitsThatTheErrorSupports(t *testing.T) {
	for _, c := range []struct {
		value, err float64
		want       string
	}{
		{0.987654, 0, "0.98765"},
		{0.987654, 4e-6, "0.98765"},
		{0.987654, 9e-5, "0.987654 ± 9×10⁻⁵"},
		{0.39321, 0.00731, "0.3932 ± 0.0073"},
		{-0.39321, 0.0996, "−0.39 ± 0.10"},
		{-0.001, 0.52, "0.00 ± 0.52"},
		{1.234e-9, 3.1e-7, "0 ± 3.1×10⁻⁷"},
		{2.08951e-4, 9.9e-7, "2.0895×10⁻⁴ ± 9.9×10⁻⁷"},
		{12345, 1234, "12300 ± 1200"},
		{0, 0, "0"},
		{math.NaN(), 1, "–"},
	} {
		if got := figure.Measured(c.value, c.err, 5); got != c.want {
			t.Errorf("%v ± %v is written as %s, not %s", c.value, c.err, got, c.want)
		}
	}
}
