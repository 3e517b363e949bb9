package formula

import "math"

// Interval is the numbers from Lo to Hi. Its arithmetic gives an interval that holds every result, but for rounding.
type Interval struct{ Lo, Hi float64 }

// Width is Hi − Lo.
func (a Interval) Width() float64 { return a.Hi - a.Lo }

// Size is the largest magnitude.
func (a Interval) Size() float64 { return max(-a.Lo, a.Hi) }

// hull is the least interval that holds two numbers. If either is undefined, it is the whole line.
func hull(x, y float64) Interval {
	if math.IsNaN(x) || math.IsNaN(y) {
		return wholeLine
	}
	return Interval{min(x, y), max(x, y)}
}

func (a Interval) join(b Interval) Interval  { return Interval{min(a.Lo, b.Lo), max(a.Hi, b.Hi)} }
func (a Interval) plus(b Interval) Interval  { return hull(a.Lo+b.Lo, a.Hi+b.Hi) }
func (a Interval) scaled(c float64) Interval { return hull(zeroWins(a.Lo, c), zeroWins(a.Hi, c)) }
func (a Interval) times(b Interval) Interval { return a.scaled(b.Lo).join(a.scaled(b.Hi)) }
func (a Interval) meets(b Interval) bool     { return a.Lo <= b.Hi && b.Lo <= a.Hi }
func (a Interval) changesSign() bool         { return a.Lo < 0 && a.Hi > 0 }

// zeroWins is a product in which 0·∞ is 0.
func zeroWins(x, y float64) float64 {
	if y == 0 {
		return 0
	}
	return scaled(x, y)
}

// through is the image under a function that is monotone between its turning points.
func (a Interval) through(f func(float64) float64, turns ...float64) Interval {
	image := hull(f(a.Lo), f(a.Hi))
	for _, turn := range turns {
		if a.Lo < turn && turn < a.Hi {
			image = image.join(hull(f(turn), f(turn)))
		}
	}
	return image
}

// power is the image under a constant power. One that is not whole takes no negative base.
func (a Interval) power(p float64) Interval {
	if p != math.Trunc(p) {
		a = Interval{max(a.Lo, 0), max(a.Hi, 0)}
	} else if p < 0 && a.meets(Interval{}) {
		return wholeLine
	}
	return a.through(func(x float64) float64 { return math.Pow(x, p) }, 0)
}
