package experiment

import (
	"cmp"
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
	v := reflect.ValueOf(value)
	switch v.Kind() {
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

// DecodeValue reads a value in TOML, and is nil if there is none.
func DecodeValue(text string) any {
	var line struct{ Value any }
	_ = toml.Unmarshal([]byte("value = "+text), &line)
	return line.Value
}

// excerpt is the start of a value, for a message.
func excerpt(value any) string {
	list, ok := value.([]any)
	if ok {
		value = list[:min(len(list), abridgedLength)]
	}
	return abridge(encode(value))
}

var shortExponent = regexp.MustCompile(`e\+?(-?)0*(\d+)`)

// varies stands for a value on which the runs of a sweep differ.
type varies struct{}

// mergeUsed adds the values of one run to those that all runs share. A key that had no effect is nil, and has no say.
func mergeUsed(shared, used map[string]any) {
	for key, value := range used {
		old := shared[key]
		if old == nil {
			shared[key] = value
		} else if value != nil && old != (varies{}) && !reflect.DeepEqual(old, value) {
			shared[key] = varies{}
		}
	}
}

// text writes the experiment with its defaults filled in, but for those that differ among runs.
func (d *document) text(shared map[string]any, in *inputs) string {
	var text strings.Builder
	section := ""
	for _, key := range writtenKeys(shared) {
		value := d.written(key, shared)
		if value == nil {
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
		fmt.Fprintf(&text, "%q = %s\n", a.name(), encode(a.written(in)))
	}
	return strings.TrimLeft(text.String(), "\n")
}

// writtenKeys lists the keys, with the user's own means in the place of their tables.
func writtenKeys(shared map[string]any) (list []string) {
	for _, key := range keys {
		if key == particleMeans || key == dataMeans {
			list = append(list, keysIn(shared, key)...)
		} else {
			list = append(list, key)
		}
	}
	return list
}

// written is the value of a key in the text, or nil if it is left out.
func (d *document) written(key string, shared map[string]any) any {
	switch {
	case d.axisOf(key) >= 0:
		return nil
	case key == "observe.spacing" && d.written("observe.times", shared) != nil:
		return nil
	case shared[key] == varies{}:
		return d.settings[key].value
	}
	return shared[key]
}

// nominal holds the defaults that only the size of a run lowers.
var nominal = map[string]any{"observe.risk_samples": fullRiskSamples, "observe.tracers": fullTracers}

// unlisted are the settings that only say what is stored, and have no fixed default.
var unlisted = []string{"observe.times", "observe.particles", "limit.trial"}

// Changed lists the settings of an experiment's Text that are not at their defaults, as a reader would have them shown.
// It leaves out the swept keys, and finds nothing in a text that cannot be read.
func Changed(text string) (changed []store.Shown) {
	d, err := parseDocument(store.ExperimentName, []byte(text))
	if err != nil {
		return nil
	}
	for _, key := range d.order {
		e, found := d.settings[key]
		if !found || slices.Contains(unlisted, key) {
			continue
		}
		shown, usual := unquoted(e.value), cmp.Or(nominal[key], defaults[key])
		if usual == nil || shown != unquoted(usual) {
			changed = append(changed, store.Shown{Key: key, Text: shown})
		}
	}
	return changed
}

// unquoted is encode without the quotes around text.
func unquoted(value any) string {
	v := reflect.ValueOf(value)
	switch v.Kind() {
	case reflect.String:
		return v.String()
	case reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = unquoted(v.Index(i).Interface())
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return encode(value)
}
