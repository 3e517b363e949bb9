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
}

// required is the default of a key that has none.
var required any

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

func (r *reader) has(key string) bool {
	_, found := r.settings[key]
	return found
}

// read converts the key's value, or else the fallback; want, a text or a fmt.Stringer, says
// what convert accepts.
func read[T any](r *reader, key string, fallback any, want any, convert func(any) (T, bool)) T {
	raw := fallback
	if e, found := r.settings[key]; found {
		raw = e.value
	}
	value, ok := convert(raw)
	if raw == nil {
		r.failf(key, "is missing; give %s", want)
	} else if !ok {
		r.failf(key, "must be %s, not %s", want, excerpt(raw))
	}
	r.used[key] = value
	return value
}

func asReal(raw any) (float64, bool) {
	switch v := raw.(type) {
	case int:
		return float64(v), true
	case int64:
		return float64(v), math.Abs(float64(v)) <= maxMagnitude
	case float64:
		return v, math.Abs(v) <= maxMagnitude
	}
	return 0, false
}

func asText(raw any) (string, bool) {
	text, ok := raw.(string)
	return text, ok && strings.TrimSpace(text) != ""
}

// asList makes a converter of lists from one of their items.
func asList[T any](item func(any) (T, bool)) func(any) ([]T, bool) {
	return func(raw any) ([]T, bool) {
		if typed, ok := raw.([]T); ok {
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

func (r *reader) count(key string, fallback any, least, most int64) int64 {
	return read(r, key, fallback, wholeNumbers{least, most}, func(raw any) (int64, bool) {
		whole, ok := raw.(int64)
		if !ok {
			real, isReal := asReal(raw)
			whole, ok = int64(real), isReal && real == math.Trunc(real)
		}
		return min(max(whole, least), most), ok && least <= whole && whole <= most
	})
}

func (r *reader) real(key string, fallback any) float64 {
	return read(r, key, fallback, "a number within ±1e15", asReal)
}

func (r *reader) nonNegative(key string, fallback any) float64 {
	return read(r, key, fallback, "a number from 0 to 1e15", func(raw any) (float64, bool) {
		value, ok := asReal(raw)
		return value, ok && value >= 0
	})
}

func (r *reader) positive(key string, fallback any) float64 {
	return read(r, key, fallback, "a positive number up to 1e15", func(raw any) (float64, bool) {
		value, ok := asReal(raw)
		return value, ok && value > 0
	})
}

func (r *reader) flag(key string, fallback bool) bool {
	return read(r, key, fallback, "true or false", func(raw any) (bool, bool) {
		value, ok := raw.(bool)
		return value, ok
	})
}

func (r *reader) text(key string, fallback any) string {
	return read(r, key, fallback, "text in quotes", asText)
}

// formula takes a number too, which is a formula that needs no quotes.
func (r *reader) formula(key string, fallback any) string {
	return read(r, key, fallback, "a formula in quotes", func(raw any) (string, bool) {
		if value, ok := asReal(raw); ok {
			return fmt.Sprint(value), true
		}
		return asText(raw)
	})
}

func (r *reader) choice(key string, fallback any, choices ...string) string {
	return read(r, key, fallback, oneOf(choices), asChoice(choices...))
}

// checkUnused refuses a key that had no effect, unless --set or [sweep] made it so.
func (r *reader) checkUnused() {
	for _, key := range keys {
		if _, used := r.used[key]; used || !r.has(key) {
			continue
		}
		table, _, _ := strings.Cut(key, ".")
		selector := cmp.Or(selectors[key], selectors[table])
		if !r.settings[selector].override {
			r.failf(key, "has no effect with %s = %s; remove it", selector, encode(r.used[selector]))
		}
	}
}
