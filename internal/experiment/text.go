package experiment

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/meanfield/meanfield/internal/store"
)

// encode writes a value as TOML, on one line. The library would write 1e-9 out in full.
func encode(value any) string {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Int64:
		return strconv.FormatInt(v.Int(), 10)
	case reflect.Float64:
		text := strings.ToLower(strconv.FormatFloat(v.Float(), 'g', -1, 64))
		return shortExponent.ReplaceAllString(text, "e$1$2")
	case reflect.Slice, reflect.Array:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = encode(v.Index(i).Interface())
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	var line strings.Builder
	if toml.NewEncoder(&line).SetTablesInline(true).Encode(map[string]any{"v": value}) != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(strings.TrimPrefix(line.String(), "v = "))
}

// excerpt is the start of a value, for a message.
func excerpt(value any) string {
	if list, ok := value.([]any); ok {
		value = list[:min(len(list), abridgedLength)]
	}
	return abridge(encode(value))
}

var shortExponent = regexp.MustCompile(`e\+?(-?)0*(\d+)`)

// varies stands for a value on which the runs of a sweep differ.
type varies struct{}

// mergeUsed adds the values of one run to those that all runs share.
func mergeUsed(shared, used map[string]any) {
	for key, value := range used {
		if old, found := shared[key]; !found {
			shared[key] = value
		} else if old != (varies{}) && !reflect.DeepEqual(old, value) {
			shared[key] = varies{}
		}
	}
}

// text writes the experiment with its defaults filled in, but for those that differ among runs.
func (d *document) text(shared map[string]any, in *inputs) string {
	var text strings.Builder
	section := ""
	for _, key := range keys {
		value := shared[key]
		if value == (varies{}) {
			value = d.settings[key].value
		}
		if value == nil || slices.ContainsFunc(d.axes, func(a axis) bool { return clash(a.key, key) }) {
			continue
		}
		table, name, found := strings.Cut(key, ".")
		if !found {
			name = key
		} else if table != section {
			section = table
			fmt.Fprintf(&text, "\n[%s]\n", table)
		}
		fmt.Fprintf(&text, "%s = %s\n", name, encode(value))
	}
	if len(d.axes) > 0 {
		fmt.Fprintf(&text, "\n[%s]\n", sweepTable)
	}
	for _, a := range d.axes {
		values := slices.Clone(a.values)
		for i, value := range values {
			if path, ok := value.(string); ok && (a.key == "data.path" || a.key == "init.file") {
				values[i] = in.locate(path)
			}
		}
		fmt.Fprintf(&text, "%q = %s\n", a.key, encode(values))
	}
	return strings.TrimLeft(text.String(), "\n")
}

// describe gives the axis as the results show it. A value that stands twice would count as two
// independent runs, so it is refused.
func (a axis) describe() (store.Axis, error) {
	described, seen := store.Axis{Key: a.key}, map[string]bool{}
	for _, raw := range a.values {
		value := store.Value{Text: encode(raw)}
		if text, ok := raw.(string); ok {
			value.Text = text
		} else if whole, ok := raw.(int64); ok {
			value.Number, value.Numeric = float64(whole), true
		} else if value.Number, value.Numeric = asReal(raw); value.Numeric && value.Number == float64(int64(value.Number)) {
			value.Text = strconv.FormatInt(int64(value.Number), 10)
		}
		if seen[value.Text] {
			return described, &Error{a.where, sweepTable + "." + a.key, fmt.Sprintf("lists %s twice", abridge(value.Text))}
		}
		seen[value.Text] = true
		described.Values = append(described.Values, value)
	}
	return described, nil
}
