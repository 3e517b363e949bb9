package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

func num(x float64) string { return figure.Number(x) }

// exact writes a setting, such as N or a time, without rounding it visibly.
func exact(x float64) string { return figure.Digits(x, 7) }

// count writes "1 run" or "12 runs".
func count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	if n%1000 != 0 {
		return fmt.Sprintf("%d %s", n, noun)
	}
	return figure.Digits(float64(n), 17) + " " + noun
}

// withError writes a value that is not negative to as many digits as its error allows, and the error to two.
func withError(value, err float64) string {
	if err == 0 {
		return figure.Digits(value, 6)
	}
	size, decimals := math.Floor(math.Log10(max(math.Abs(value), err))), 1-math.Floor(math.Log10(err))
	if decimals >= 0 && decimals <= 5 {
		return fmt.Sprintf("%.[3]*[1]f ± %.[3]*[2]f", value, err, int(decimals))
	}
	return figure.Digits(value, int(min(size+decimals+1, 9))) + " ± " + figure.Digits(err, 2)
}

// ratio writes two significant digits, the zero of "1.0" included.
func ratio(x float64) string {
	if x >= 0.995 && x < 9.95 {
		return fmt.Sprintf("%.1f", x)
	}
	return figure.Digits(x, 2)
}

// signed writes an exponent with its sign and two decimals.
func signed(x float64) string {
	if math.Abs(x) < 0.005 {
		return "0.00"
	}
	return strings.Replace(fmt.Sprintf("%+.2f", x), "-", "−", 1)
}

// fraction writes a slope that theory gives.
func fraction(x float64) string {
	if name, ok := map[string]string{"−0.50": "−½", "+0.50": "+½", "−0.25": "−¼"}[signed(x)]; ok {
		return name
	}
	return signed(x)
}

func withInterval(e measure.Estimate, write func(float64) string) string {
	switch {
	case !e.Known():
		return "–"
	case !e.Bounded():
		return write(e.Value)
	}
	return fmt.Sprintf("%s [%s, %s]", write(e.Value), write(e.Low), write(e.High))
}

// symbol is the short name of a swept key.
func symbol(key string) string {
	symbols := map[string]string{
		rates.ParticlesKey: "N", rates.EpsilonKey: "ε", "data.delta": "Δ", "data.dim": "d", "sgd.decay": "λ", "sgd.temperature": "τ",
	}
	if short, ok := symbols[key]; ok {
		return short
	}
	return key
}

func describe(settings []rates.Setting) string {
	words := make([]string, len(settings))
	for i, s := range settings {
		if words[i] = s.Text; s.Numeric && s.Key != rates.SeedKey {
			words[i] = exact(s.Number)
		}
		words[i] = symbol(s.Key) + " = " + words[i]
	}
	return strings.Join(words, ", ")
}

func capital(s string) string {
	if s == "" || s[0] < 'a' || s[0] > 'z' {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

// fileName joins words into the stem of a figure's files.
func fileName(words ...string) string {
	return strings.Trim(strings.NewReplacer("_", "-", ".", "-").Replace(strings.Join(words, "-")), "-")
}

// numbered tells apart the files of several things, and adds nothing when there is only one.
func numbered(i, of int) string {
	if of == 1 {
		return ""
	}
	return strconv.Itoa(i + 1)
}

// spaced picks at most so many items evenly, the first and the last among them.
func spaced[T any](items []T, most int) []T {
	if len(items) <= most {
		return items
	}
	picked := make([]T, most)
	for i := range picked {
		picked[i] = items[(i*(len(items)-1)+(most-1)/2)/(most-1)]
	}
	return picked
}

// ofShown is a remark for a caption, if spaced has left something out.
func ofShown(shown, all int, things string) string {
	if shown >= all {
		return ""
	}
	return fmt.Sprintf(" Only %d of the %d %s are shown.", shown, all, things)
}

func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func last[T any](items []T) T { return items[len(items)-1] }
