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
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/model"
)

func num(x float64) string { return figure.Number(x) }

// exact writes a setting, such as N or a time, without rounding it visibly.
func exact(x float64) string { return figure.Digits(x, 7) }

// rounded writes a setting to three digits, or as many more as tell it from the others. Whole numbers stay whole.
func rounded(x float64, others []float64) string {
	digits := 3
	for _, other := range others {
		for digits < 17 && other != x && math.Abs(other-x) < math.Abs(x)*math.Pow10(1-digits) {
			digits++
		}
	}
	if x == math.Trunc(x) {
		return figure.Whole(x)
	}
	return figure.Digits(x, digits)
}

func count[T int | int64](n T, noun string) string { return figure.Count(n, noun) }

// These are the most digits of a value, a distance and a gap. Their errors may leave them fewer.
const valueDigits, distanceDigits, gapDigits = 5, 3, 2

func measured(value, err float64) string { return figure.Measured(value, err, valueDigits) }

// rounding reads how far a square loss moves if ŷ is off by the label error. That matters once a table is fitted.
func rounding(q rates.Quantity) rates.Reading {
	return func(at rates.Sample) float64 {
		isLoss := q.Name == observe.Risk || q.Name == observe.TestRisk
		if !isLoss || !trained(at) || at.Run.Settings.Model.Loss != model.Square {
			return 0
		}
		return 2 * math.Sqrt(max(q.Run(at), 0)) * at.Run.Summary.LabelError
	}
}

// distanceAt writes a distance of one run.
func distanceAt(d rates.Quantity, at rates.Sample) string {
	return figure.Measured(d.Distance(at), d.Noise(at), distanceDigits)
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
	names := map[string]string{"−0.50": "−½", "+0.50": "+½", "−0.25": "−¼", "+1.00": "+1"}
	return cmp.Or(names[signed(x)], signed(x))
}

// constant writes a fitted number with its 95% interval, to the digits which that supports. With no interval it
// writes two.
func constant(e measure.Estimate) string {
	reach := e.High - e.Value
	if !(reach > 1e-6*math.Abs(e.Value)) {
		return figure.Digits(e.Value, 2)
	}
	write := func(x float64) string { return figure.Within(x, reach) }
	return fmt.Sprintf("%s [%s, %s]", write(e.Value), write(e.Low), write(e.High))
}

// exponent writes a fitted slope with its 95% interval, if it has one.
func exponent(e measure.Estimate) string {
	switch {
	case !e.Known():
		return "–"
	case !e.Bounded():
		return signed(e.Value)
	case e.High-e.Value >= 1: // too wide for two decimals
		return constant(e)
	}
	return fmt.Sprintf("%s [%s, %s]", signed(e.Value), signed(e.Low), signed(e.High))
}

// symbols holds the short name of a swept key, and what to call it on an axis.
var symbols = map[string][2]string{
	rates.ParticlesKey: {"N", "particles N"}, rates.EpsilonKey: {"ε", "step size ε"},
	"data.delta": {"Δ", "separation Δ"}, "data.dim": {"d", "dimension d"}, "data.target": {"y", "target"},
	"network.activation": {"σ", "activation σ"}, "network.output_scale": {"α", "output scale α"},
	"network.sphere": {"‖w‖", "radius ‖w‖"}, "network.loss": {"ℓ", "loss ℓ"},
	"sgd.decay": {"λ", "weight decay λ"}, "sgd.temperature": {"τ", "temperature τ"},
	"sgd.schedule": {"ξ", "schedule ξ"},
	"sgd.batch":    {"batch", "batch size"}, "sgd.time": {"t", "time t"}, "sgd.rates": {"η", "rates η"},
	"sgd.rates.a": {"η(a)", "rate η of a"}, "sgd.rates.b": {"η(b)", "rate η of b"},
	"sgd.rates.w": {"η(w)", "rate η of w"},
	"init.a":      {"a(0)", "start of a"}, "init.b": {"b(0)", "start of b"}, "init.w": {"w(0)", "start of w"},
	"init.file": {"start", "start"}, "init.seed": {"start's seed"}, "data.seed": {"samples' seed"},
	"data.rows_seed": {"rows' seed"}, "data.samples": {"n", "training rows n"},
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
		if s.Key == "" {
			return s.Text
		}
		return symbol(s.Key) + " = " + settingValue(s)
	})...)
}

func settingValue(s rates.Setting) string {
	if !s.Numeric || rates.IsSeed(s.Key) {
		return s.Text
	}
	return rounded(s.Number, each(s.Axis.Values, func(v store.Value) float64 { return v.Number }))
}

// timeNote names one of several times.
func timeNote(t float64, all []float64) string { return "t = " + rounded(t, all) }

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

// listed joins words as a sentence does: "a, b and c".
func listed(words []string) string {
	if len(words) < 2 {
		return joined(words...)
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + last(words)
}
