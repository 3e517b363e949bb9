package experiment

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// reader takes typed values from the settings of one run. It keeps the first fault, after which
// its answers are only placeholders, and notes every value that it hands out.
type reader struct {
	file     string
	settings settings
	inputs   *inputs
	used     map[string]any
	err      error

	variables []string // that a formula may read: d and N, once they are known
	values    []float64
	end       float64       // the time at which the run was asked to end, before it was rounded to a step
	outcome   func() string // says what came of the formula in the value being read, if it has one
}

func (r *reader) failf(key, format string, args ...any) {
	if r.err == nil {
		r.err = &Error{cmp.Or(r.settings[key].where, r.file), key, fmt.Sprintf(format, args...)}
	}
}

// check fails the key with an error from elsewhere, and reports whether all is well so far.
func (r *reader) check(key string, err error) bool {
	if err != nil {
		r.failf(key, "%v", err)
	}
	return r.err == nil
}

func (r *reader) checkLength(key string, length, most int) {
	if length > most {
		r.failf(key, "has %d entries; the limit is %d", length, most)
	}
}

func (r *reader) has(key string) bool {
	_, found := r.settings[key]
	return found
}

func (r *reader) define(variable string, value int) {
	r.variables, r.values = append(r.variables, variable), append(r.values, float64(value))
}

// read converts the key's value, or else the fallback, or else its default. want, a text or a fmt.Stringer, says
// what convert accepts.
func read[T any](r *reader, key string, fallback, want any, convert func(any) (T, bool)) T {
	raw := r.settings[key].value
	if raw == nil {
		raw = fallback
	}
	if raw == nil {
		raw = defaults[key]
	}
	r.outcome = nil
	value, ok := convert(raw)
	r.used[key] = value
	switch {
	case raw == nil:
		r.failf(key, "is missing; give %s", want)
	case r.outcome != nil && ok:
		r.used[key] = raw
	case r.outcome != nil:
		r.failf(key, "must be %s, %s", want, r.outcome())
	case !ok:
		r.failf(key, "must be %s, not %s", want, excerpt(raw))
	}
	return value
}

func asReal(raw any) (float64, bool) {
	switch v := raw.(type) {
	case int:
		return float64(v), true
	case int64:
		return float64(v), !outOfRange(float64(v))
	case float64:
		return v, !outOfRange(v)
	}
	return 0, false
}

func outOfRange(x float64) bool { return !(math.Abs(x) <= maxMagnitude) }

// evaluate takes a number, or a formula in N and d.
func (r *reader) evaluate(raw any) (float64, bool) {
	text, isFormula := raw.(string)
	if !isFormula {
		return asReal(raw)
	}
	f, err := r.inputs.formula(text, r.variables...)
	if err != nil {
		r.outcome = func() string { return fmt.Sprintf("not %s: %v", excerpt(text), err) }
		return 0, false
	}
	value := f.At(r.values)
	r.outcome = func() string {
		var at []string
		for _, i := range f.Uses() {
			at = append(at, fmt.Sprintf(" at %s = %.0f", r.variables[i], r.values[i]))
		}
		return fmt.Sprintf("but is %g%s", value, strings.Join(at, " and"))
	}
	return asReal(value)
}

func asText(raw any) (string, bool) {
	text, ok := raw.(string)
	return text, ok && strings.TrimSpace(text) != ""
}

// asList makes a converter of lists from one of their items.
func asList[T any](item func(any) (T, bool)) func(any) ([]T, bool) {
	return func(raw any) ([]T, bool) {
		typed, ok := raw.([]T)
		if ok {
			return typed, true
		}
		items, ok := raw.([]any)
		list := make([]T, len(items))
		for i := 0; ok && i < len(items); i++ {
			list[i], ok = item(items[i])
		}
		return list, ok
	}
}

func asChoice(choices ...string) func(any) (string, bool) {
	return func(raw any) (string, bool) {
		text, _ := raw.(string)
		text = strings.ToLower(strings.TrimSpace(text))
		return text, slices.Contains(choices, text)
	}
}

// wholeNumbers and oneOf are put into words only after a fault, since a sweep reads millions of values.
type (
	wholeNumbers struct{ least, most int64 }
	oneOf        []string
)

func (w wholeNumbers) String() string {
	return fmt.Sprintf("a whole number from %d to %d", w.least, w.most)
}

func (o oneOf) String() string { return `one of "` + strings.Join(o, `", "`) + `"` }

func (r *reader) count(key string, least, most int64) int64 { return r.countOr(key, nil, least, most) }

func (r *reader) countOr(key string, fallback any, least, most int64) int64 {
	return read(r, key, fallback, wholeNumbers{least, most}, r.asCount(least, most))
}

// asCount rounds a formula in N or d, and takes no other fraction.
func (r *reader) asCount(least, most int64) func(any) (int64, bool) {
	return func(raw any) (int64, bool) {
		whole, ok := raw.(int64)
		if !ok {
			value, isReal := r.evaluate(raw)
			text, _ := raw.(string)
			whole, ok = Whole(value)
			ok = isReal && (ok || sizeVariable.MatchString(text))
		}
		return min(max(whole, least), most), ok && least <= whole && whole <= most
	}
}

func (r *reader) seed(key string) uint64 { return uint64(r.count(key, 0, math.MaxInt64)) }

func (r *reader) real(key string) float64 {
	return read(r, key, nil, "a number within ±1e15", r.evaluate)
}

func (r *reader) nonNegative(key string) float64 {
	return read(r, key, nil, "a number from 0 to 1e15", func(raw any) (float64, bool) {
		value, ok := r.evaluate(raw)
		return value, ok && value >= 0
	})
}

func (r *reader) positive(key string) float64 {
	return read(r, key, nil, "a positive number up to 1e15", func(raw any) (float64, bool) {
		value, ok := r.evaluate(raw)
		return value, ok && value > 0
	})
}

func (r *reader) flag(key string) bool { return r.flagOr(key, nil) }

func (r *reader) flagOr(key string, fallback any) bool {
	return read(r, key, fallback, "true or false", func(raw any) (bool, bool) {
		value, ok := raw.(bool)
		return value, ok
	})
}

func (r *reader) text(key string) string { return read(r, key, nil, "text in quotes", asText) }

func (r *reader) path(key string) string {
	path := r.inputs.locate(r.text(key))
	r.used[key] = path
	return path
}

// formula returns a formula in variables of its own, with N and d filled in. A number needs no quotes.
func (r *reader) formula(key string) string {
	text := read(r, key, nil, "a formula in quotes", func(raw any) (string, bool) {
		value, ok := asReal(raw)
		if ok {
			return fmt.Sprint(value), true
		}
		return asText(raw)
	})
	if r.err != nil || !sizeVariable.MatchString(text) {
		return text
	}
	text, err := r.inputs.substitute(text, r.values[0], r.values[1])
	r.check(key, err)
	return text
}

func (r *reader) choice(key string, choices ...string) string {
	return read(r, key, nil, oneOf(choices), asChoice(choices...))
}

// checkUnused refuses the keys that were not read.
func (r *reader) checkUnused() {
	for _, key := range keys {
		_, used := r.used[key]
		if !used && r.has(key) {
			table, _, _ := strings.Cut(key, ".")
			r.noEffect(cmp.Or(selectors[key], selectors[table]), key)
		}
	}
}

// noEffect refuses keys that have no effect under the selector's value, unless --set or [sweep] gave it that value.
// Either way they stay out of experiment.toml.
func (r *reader) noEffect(selector string, unused ...string) {
	for _, key := range unused {
		if r.has(key) && !r.settings[selector].override {
			r.failf(key, "has no effect with %s = %s; remove it", selector, encode(r.used[selector]))
		}
		r.used[key] = nil
	}
}
