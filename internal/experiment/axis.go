package experiment

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/meanfield/meanfield/internal/store"
)

// axis is one line of [sweep]: a key, or several that move together.
type axis struct {
	keys   []string
	values [][]any // each has one for each key
	where  string
}

func (a axis) name() string { return strings.Join(a.keys, ", ") }

func (a axis) errorf(format string, args ...any) error {
	return &Error{a.where, sweepTable + "." + abridge(a.name()), fmt.Sprintf(format, args...)}
}

func newAxis(name string, e entry) (axis, error) {
	a := axis{where: e.where}
	for key := range strings.SplitSeq(name, ",") {
		a.keys = append(a.keys, strings.TrimSpace(key))
	}
	for k, key := range a.keys {
		if !isKey(key) && key != "sgd.rates" {
			return a, unknownKey(key, e.where)
		}
		if slices.ContainsFunc(a.keys[:k], func(earlier string) bool { return clash(earlier, key) }) {
			return a, a.errorf("sets %s twice", key)
		}
	}
	values, _ := e.value.([]any)
	for _, value := range values {
		together := []any{value}
		if len(a.keys) > 1 {
			together, _ = value.([]any)
		}
		if len(together) != len(a.keys) {
			return a, a.errorf("needs lists of %d values, one for each key, not %s", len(a.keys), excerpt(value))
		}
		a.values = append(a.values, together)
	}
	if len(values) == 0 {
		return a, a.errorf("needs a list of one value or more, such as [1, 2, 3]")
	}
	return a, nil
}

// axisOf returns the place of the axis that leaves the key no room, or −1.
func (d *document) axisOf(key string) int {
	return slices.IndexFunc(d.axes, func(a axis) bool {
		return slices.ContainsFunc(a.keys, func(swept string) bool { return clash(swept, key) })
	})
}

// sweep adds a line of [sweep]. One from --set takes the place of what it contradicts.
func (d *document) sweep(name string, e entry) error {
	a, err := newAxis(name, e)
	if err != nil {
		return err
	}
	place := len(d.axes)
	for _, key := range a.keys {
		other := d.axisOf(key)
		if other < 0 {
			continue
		}
		if !e.override {
			return a.errorf("cannot be swept together with %s", d.axes[other].name())
		}
		d.unsweep(key)
		place = min(place, other)
	}
	d.axes = slices.Insert(d.axes, min(place, len(d.axes)), a)
	return nil
}

// unsweep takes a key out of the sweep. Those that moved with it go on through their own values.
func (d *document) unsweep(key string) {
	for i := d.axisOf(key); i >= 0; i = d.axisOf(key) {
		a := &d.axes[i]
		k := slices.IndexFunc(a.keys, func(swept string) bool { return clash(swept, key) })
		rest, seen := axis{keys: slices.Delete(a.keys, k, k+1), where: a.where}, map[string]bool{}
		for _, values := range a.values {
			values = slices.Concat(values[:k], values[k+1:])
			if !seen[encode(values)] {
				rest.values, seen[encode(values)] = append(rest.values, values), true
			}
		}
		*a = rest
		if len(a.keys) == 0 {
			d.axes = slices.Delete(d.axes, i, i+1)
		}
	}
}

// written gives the values as experiment.toml has them.
func (a axis) written(in *inputs) []any {
	list := make([]any, len(a.values))
	for i, values := range a.values {
		values = slices.Clone(values)
		for k, value := range values {
			path, isText := value.(string)
			if isText && slices.Contains(paths, a.keys[k]) {
				values[k] = in.locate(path)
			}
		}
		list[i] = values
		if len(values) == 1 {
			list[i] = values[0]
		}
	}
	return list
}

// describe gives each key as the results show it. Values that stand twice would count as two independent runs, so
// they are refused.
func (a axis) describe() ([]store.Axis, error) {
	described, seen := make([]store.Axis, len(a.keys)), map[string]bool{}
	for k, key := range a.keys {
		described[k] = store.Axis{Key: key, Follows: k > 0}
	}
	for _, values := range a.values {
		texts := make([]string, len(values))
		for k, raw := range values {
			value := shownValue(raw)
			described[k].Values, texts[k] = append(described[k].Values, value), value.Text
		}
		text := strings.Join(texts, ", ")
		if seen[text] {
			return nil, a.errorf("lists %s twice", abridge(text))
		}
		seen[text] = true
	}
	return described, nil
}

func shownValue(raw any) store.Value {
	switch v := raw.(type) {
	case string:
		return store.Value{Text: v}
	case int64:
		return store.Value{Text: encode(v), Number: float64(v), Numeric: true}
	}
	value := store.Value{Text: encode(raw)}
	value.Number, value.Numeric = asReal(raw)
	if whole, ok := Whole(value.Number); ok && value.Numeric {
		value.Text, value.Number = strconv.FormatInt(whole, 10), float64(whole)
	}
	return value
}
