package limit

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
)

// ladder is a knob with a number at each level.
type ladder struct {
	refine.Knob
	rungs []int
}

func (l *ladder) value() int { return l.rungs[l.Level] }

// turned is the value after one more turn, if there is one.
func (l *ladder) turned() int { return l.rungs[min(l.Level+1, l.Top)] }

// newLadder grows from first by the factor, in even steps, for as long as its values are allowed.
func newLadder(first int, factor float64, allowed func(int) bool) ladder {
	l := ladder{Knob: refine.Knob{Top: -1}}
	for value := first; allowed(value); value += 2 * int(math.Ceil(float64(value)*(factor-1)/2)) {
		l.rungs, l.Top = append(l.rungs, value), l.Top+1
	}
	return l
}

// doubling returns the knob for a sample from so many items, which may be infinitely many.
// If they are few it takes all, and otherwise it stops at most items.
func doubling(first, few, most int, all float64) ladder {
	l := ladder{Knob: refine.Knob{Fall: refine.Random}}
	for n := first; all > float64(few) && 1.4*float64(n) < all && (n <= most || len(l.rungs) < 2); n *= 2 {
		l.rungs = append(l.rungs, n)
	}
	if all <= float64(max(most, few)) {
		l.rungs, l.Exact = append(l.rungs, int(all)), true
	}
	l.Top = len(l.rungs) - 1
	return l
}
