package figure

import (
	"math"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/dejavu/dejavusans"
	"golang.org/x/image/font/sfnt"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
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

// The plotting library's own fonts lack ‖, ∇ and most superscripts.
var typeface = font.Font{Typeface: "DejaVu", Variant: "Sans"}

var typesetter = sync.OnceValue(func() text.Handler {
	face, err := sfnt.Parse(dejavusans.TTF)
	if err != nil {
		panic(err) // the font is compiled in
	}
	return text.Plain{Fonts: font.NewCache(font.Collection{{Font: typeface, Face: face}})}
})

func restyle(style text.Style, size vg.Length) text.Style {
	style.Font, style.Handler, style.Color = font.From(typeface, size), typesetter(), Black.solid()
	return style
}

// printable turns what XML forbids, and line breaks, into spaces.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, s)
}

// fit cuts a text to one line no longer than room.
func fit(style text.Style, words string, room vg.Length) string {
	const mostThatFit = 150
	runes := []rune(printable(words))
	if len(runes) <= mostThatFit && style.Width(string(runes)) <= room {
		return string(runes)
	}
	runes = runes[:min(len(runes), mostThatFit)]
	for len(runes) > 0 && style.Width(string(runes)+"…") > room {
		runes = runes[:len(runes)-1]
	}
	return string(runes) + "…"
}
