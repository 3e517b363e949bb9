package progress

import (
	"testing"
	"time"
)

func TestStatusInWords(t *testing.T) {
	quarter := Status{Runs: 1, Step: 2500, Fraction: 0.25, StepsPerSecond: 1249.7, Left: 66100 * time.Millisecond}
	for want, status := range map[string]Status{
		"":                  {Runs: 1, Step: 50, Fraction: 0.05, Solving: true},
		"error 2.3e-04":     {Runs: 1, Step: 50, Fraction: 0.05, Solving: true, LimitError: 2.34e-4},
		"50%, 3s left":      {Runs: 1, Fraction: 0.5, Left: 3 * time.Second},
		"0%, 0 of 12 runs":  {Runs: 12},
		"99%, step 999,999": {Runs: 1, Step: 999_999, Fraction: 0.999999},
		"25%, step 2,500, 1,250 steps/s, 1m6s left": quarter,
	} {
		if got := status.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
