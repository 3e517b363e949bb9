package figure

import (
	"math"
	"strconv"
	"strings"
)

// Number writes x to three significant digits, as 0.0123 or 1.23×10⁻⁵. Counts up to 99999 stay whole.
func Number(x float64) string {
	if x == math.Trunc(x) && math.Abs(x) < 1e5 {
		return Digits(x, 5)
	}
	return Digits(x, 3)
}

// Digits is Number with a chosen number of significant digits. What is not a number is a dash.
func Digits(x float64, digits int) string {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return "–"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	if size := math.Abs(rounded); size >= 1e-3 && size < 1e5 {
		return minus(strconv.FormatFloat(rounded, 'f', -1, 64))
	}
	return scientific(x, digits)
}

// Measured writes a value to so many significant digits, if its error leaves them all right. Otherwise it writes the
// error too, to two digits, and ends the value at the same place.
func Measured(value, err float64, digits int) string {
	if !(err > math.Pow(10, magnitude(value)+1-float64(digits))/2) || math.IsInf(err, 0) {
		return Digits(value, digits)
	}
	return Within(value, err) + " ± " + Within(err, err)
}

// Within writes x as far as the second significant digit of a positive error.
func Within(x, err float64) string {
	const mostDecimals = 5
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(err, 'e', 1, 64), 64)
	place := magnitude(rounded) - 1
	if place <= 0 && place >= -mostDecimals {
		return minus(strconv.FormatFloat(x, 'f', int(-place), 64))
	}
	x = math.Round(x/math.Pow(10, place)) * math.Pow(10, place)
	return Digits(x, int(max(magnitude(x)-place+1, 1)))
}

// magnitude is the power of ten of the first digit, and −Inf for 0.
func magnitude(x float64) float64 { return math.Floor(math.Log10(math.Abs(x)) + 1e-12) }

// Count writes "1 run", "12 runs" or "10⁶ steps".
func Count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Whole(float64(n)) + " " + noun
}

// Whole writes every digit of a whole number, as 131072 or 10⁶.
func Whole(x float64) string {
	if math.Mod(x, 1000) != 0 && math.Abs(x) < 1e15 {
		return minus(strconv.FormatFloat(x, 'f', 0, 64))
	}
	return Digits(x, 15)
}

func scientific(x float64, digits int) string {
	if x == 0 {
		return "0"
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', digits-1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	if strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if mantissa == "1" {
		return powerOfTen(power)
	}
	return minus(mantissa) + "×" + powerOfTen(power)
}

// minus sets a true minus sign, and none on a zero.
func minus(number string) string {
	if strings.Trim(number, "-0.") == "" {
		return strings.TrimPrefix(number, "-")
	}
	return strings.Replace(number, "-", "−", 1)
}

var superscript = strings.NewReplacer(
	"-", "⁻", "0", "⁰", "1", "¹", "2", "²", "3", "³", "4", "⁴", "5", "⁵", "6", "⁶", "7", "⁷", "8", "⁸", "9", "⁹")

func powerOfTen(power int) string { return "10" + superscript.Replace(strconv.Itoa(power)) }
