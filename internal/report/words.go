package report

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

func num(x float64) string { return figure.Number(x) }

// exact writes a setting, such as N or a time, without rounding it visibly.
func exact(x float64) string { return figure.Digits(x, 7) }

func count[T int | int64](n T, noun string) string { return figure.Count(n, noun) }

// withError writes a value to as many digits as its error allows, and the error to two.
func withError(value, err float64) string {
	const beyondDigits = 1e-7
	if !(err > beyondDigits*math.Abs(value)) {
		return figure.Digits(value, 6)
	}
	size, decimals := math.Floor(math.Log10(max(math.Abs(value), err))), 1-math.Floor(math.Log10(err))
	if decimals >= 0 && decimals <= 5 {
		return strings.Replace(fmt.Sprintf("%.[3]*[1]f ± %.[3]*[2]f", value, err, int(decimals)), "-", "−", 1)
	}
	return figure.Digits(value, int(min(size+decimals+1, 9))) + " ± " + figure.Digits(err, 2)
}

// measured writes five digits of a value. If its error is large enough to show in those, it writes the error too.
func measured(value, err float64) string {
	if err > 1e-4*math.Abs(value) {
		return withError(value, err)
	}
	return figure.Digits(value, 5)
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

// withInterval writes an estimate with its 95% interval, if it has one.
func withInterval(e measure.Estimate, write func(float64) string) string {
	switch {
	case !e.Known():
		return "–"
	case !e.Bounded():
		return write(e.Value)
	}
	return fmt.Sprintf("%s [%s, %s]", write(e.Value), write(e.Low), write(e.High))
}

// symbols holds the short name of a swept key, and what to call it on an axis.
var symbols = map[string][2]string{
	rates.ParticlesKey: {"N", "particles N"}, rates.EpsilonKey: {"ε", "step size ε"},
	"data.delta": {"Δ", "separation Δ"}, "data.dim": {"d", "dimension d"}, "data.target": {"y", "target"},
	"network.activation": {"σ", "activation σ"}, "network.output_scale": {"α", "output scale α"},
	"network.sphere": {"‖w‖", "radius ‖w‖"}, "network.loss": {"ℓ", "loss ℓ"},
	"sgd.decay": {"λ", "weight decay λ"}, "sgd.temperature": {"τ", "temperature τ"},
	"sgd.schedule": {"ξ", "schedule ξ"},
	"sgd.batch":    {"batch", "batch size"}, "sgd.time": {"t", "final time t"}, "sgd.rates": {"η", "rates η"},
	"sgd.rates.a": {"η(a)", "rate η of a"}, "sgd.rates.b": {"η(b)", "rate η of b"},
	"sgd.rates.w": {"η(w)", "rate η of w"},
	"init.a":      {"a(0)", "start of a"}, "init.b": {"b(0)", "start of b"}, "init.w": {"w(0)", "start of w"},
	"init.file": {"start", "start"}, "init.seed": {"start's seed"}, "data.seed": {"samples' seed"},
	"data.rows_seed": {"rows' seed"},
}

// symbol is the short name of a swept key. One with no symbol is written as words, such as "scale of w".
func symbol(key string) string {
	if names, found := symbols[key]; found {
		return names[0]
	}
	words := strings.Split(strings.ReplaceAll(key, "_", " "), ".")
	words = words[min(1, len(words)-1):]
	slices.Reverse(words)
	return strings.Join(words, " of ")
}

func axisTitle(key string) string { return cmp.Or(symbols[key][1], symbol(key)) }

// describe names a point of the grid by its swept values, as in "N = 100, ε = 0.001".
func describe(settings []rates.Setting) string {
	return joined(each(settings, func(s rates.Setting) string {
		switch {
		case s.Key == "":
			return s.Text
		case s.Numeric && !rates.IsSeed(s.Key):
			return symbol(s.Key) + " = " + exact(s.Number)
		}
		return symbol(s.Key) + " = " + s.Text
	})...)
}

// joined lists the words that are not empty.
func joined(words ...string) string {
	return strings.Join(only(words, func(w string) bool { return w != "" }), ", ")
}

// quantityTitle opens a title with a quantity's name. The user's own names stay as they were typed.
func quantityTitle(q rates.Quantity) string {
	if q.Kind == observe.OwnMean {
		return q.Symbol
	}
	return capital(q.Symbol)
}

// quantityFile is the stem of a quantity's files. The user's own means get the prefix that the standard ones have.
func quantityFile(q rates.Quantity) string {
	if q.Kind == observe.OwnMean {
		return fileName("mean", q.Name)
	}
	return fileName(q.Name)
}

func capital(s string) string {
	if s == "" || s[0] < 'a' || s[0] > 'z' {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

var notInFileName = regexp.MustCompile(`[^a-z0-9]+`)

// fileName joins words into the stem of a figure's files, which every file system takes.
func fileName(words ...string) string {
	const longest = 120
	name := notInFileName.ReplaceAllString(strings.ToLower(strings.Join(words, "-")), "-")
	return strings.Trim(name[:min(len(name), longest)], "-")
}

// numbered is the suffix for the files of the i-th of several groups. It is empty when there is only one group.
func numbered(i, of int) string {
	if of == 1 {
		return ""
	}
	return strconv.Itoa(i + 1)
}

// ofShown is a remark for a caption, if only some of the things are shown.
func ofShown(shown, all int, things string) string {
	if shown >= all {
		return ""
	}
	return fmt.Sprintf(" Only %d of the %d %s are shown.", shown, all, things)
}
