package experiment

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/pkg/model"
)

// This file reads [network], but for the number of particles and the loss.

func (r *reader) network(m *model.Model) {
	m.Activation = r.activation()
	trained := read(r, "network.train", nil, `a list of "a", "b" or "w"`, asList(asChoice("a", "b", "w")))
	m.Train.A, m.Rates.A = r.rate(trained, "a")
	m.Train.B, m.Rates.B = r.rate(trained, "b")
	m.Train.W, m.Rates.W = r.rate(trained, "w")
	m.OutputScale = canonical.Unless(r.positive("network.output_scale"), 1)
	if r.has("network.sphere") {
		m.Sphere = r.positive("network.sphere")
		if !m.Train.W {
			r.failf("network.sphere", `needs w to be trained: list "w" in network.train, with a rate above 0`)
		}
	}
}

// rate says whether a group moves, and at what rate.
func (r *reader) rate(trained []string, group string) (bool, float64) {
	if !slices.Contains(trained, group) {
		return false, 0
	}
	rate := r.nonNegative("sgd.rates." + group)
	return rate > 0, canonical.Unless(rate, 1)
}

func (r *reader) activation() model.Activation {
	key := "network.activation"
	typed, _ := r.settings[key].value.(string)
	name := strings.ToLower(strings.TrimSpace(typed))
	s := model.Activation{Kind: model.ActivationKind(name)}
	r.used[key] = name
	switch {
	case model.Named[s.Kind] != "":
	case s.Kind == model.Piecewise:
		key = "network.knots"
		s.Knots = read(r, key, nil, "a list of pairs [z, σ(z)]", asList(r.asPair))
		r.checkLength(key, len(s.Knots), maxKnots)
	case s.Kind == model.Polynomial:
		key = "network.coefficients"
		s.Coefficients = read(r, key, nil, "a list of numbers, constant term first", asList(r.evaluate))
		r.checkLength(key, len(s.Coefficients), maxCoefficients)
	case readsZ.MatchString(name):
		s = model.Activation{Kind: model.Formula, Formula: r.formula(key)}
	default:
		read(r, key, nil, activationChoices(name), func(any) (string, bool) { return "", false })
	}
	if r.err == nil {
		r.check(key, s.Validate())
	}
	return s
}

var readsZ = regexp.MustCompile(`\bz\b`)

// activationChoices says what may be typed in the place of a word that names no activation.
func activationChoices(word string) string {
	var names oneOf
	for _, kind := range append(slices.Sorted(maps.Keys(model.Named)), model.Piecewise, model.Polynomial) {
		names = append(names, string(kind))
	}
	example := "softplus(z)"
	_, err := model.Activation{Kind: model.Formula, Formula: word + "(z)"}.Shape()
	if err == nil {
		example = word + "(z)"
	}
	return names.String() + `, or a formula in z such as "` + example + `"`
}

func (r *reader) asPair(raw any) ([2]float64, bool) {
	pair, ok := asList(r.evaluate)(raw)
	if !ok || len(pair) != 2 {
		return [2]float64{}, false
	}
	return [2]float64(pair), true
}
