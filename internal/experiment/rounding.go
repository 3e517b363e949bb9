package experiment

import "math"

// rounding is the relative error that a script's own arithmetic may leave in a value, as in 3 × 0.1.
const rounding = 1e-13

// Alike reports whether two numbers differ by no more than rounding. Two whole numbers, such as seeds, must be equal.
func Alike(a, b float64) bool {
	bothWhole := a == math.Trunc(a) && b == math.Trunc(b)
	return a == b || !bothWhole && math.Abs(a-b) <= rounding*min(math.Abs(a), math.Abs(b))
}

// Whole rounds a value, and reports whether it was whole but for rounding, as 31.99999999999999 is.
func Whole(value float64) (whole int64, ok bool) {
	whole = int64(math.Round(value))
	return whole, Alike(value, float64(whole))
}
