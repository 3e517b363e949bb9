package tabulate

import (
	"math"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/numeric"
)

// periodOf finds the least period of σ′, if it has one.
func periodOf(g accuracy) kernel.Period {
	const (
		origin   = 0.3137 // no place of note for any formula
		shortest = 1e-3
		longest  = 1e4
		ratio    = 1.001 // of the lengths between which one is looked for
		trials   = 24
		rounding = 1e-10
	)
	if len(g.Kinks) > 0 {
		return kernel.Period{}
	}
	value, slope := g.At(origin)
	steeper := func(length float64) bool {
		_, there := g.At(origin + length)
		return there > slope
	}
	repeats := func(length float64) bool {
		for i := range trials {
			z := math.Sinh(float64(i-trials/2) * origin)
			_, here := g.At(z)
			_, there := g.At(z + length)
			if !(math.Abs(there-here) <= rounding*g.slope) {
				return false
			}
		}
		return true
	}
	// At the end of a period the slope passes through its value at the origin again.
	for low := shortest; low < longest; low *= ratio {
		if steeper(low) == steeper(low*ratio) {
			continue
		}
		atLow := steeper(low)
		_, length := numeric.Bisect(low, low*ratio, func(length float64) bool { return steeper(length) == atLow })
		if repeats(length) {
			end, _ := g.At(origin + length)
			if math.Abs(end-value) <= rounding*g.value {
				end = value
			}
			return kernel.Period{Length: length, Rise: end - value}
		}
	}
	return kernel.Period{}
}
