package trained

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
)

// Points lists the points of a folder's grid that meet some conditions, each of which is key=value.
func Points(stored *store.Stored, conditions []string) ([]int, error) {
	f := folder{Stored: stored}
	for i := range f.Keys {
		f.points = append(f.points, i)
	}
	for _, condition := range conditions {
		if err := f.narrow(condition); err != nil {
			return nil, err
		}
	}
	return f.points, nil
}

// narrow keeps the points that meet a condition, which is key=value.
func (f *folder) narrow(condition string) error {
	key, value, _ := strings.Cut(condition, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	axis := slices.IndexFunc(f.Axes, func(axis store.Axis) bool { return axis.Key == key })
	switch {
	case axis >= 0:
		meant := valuesMeant(f.Axes[axis].Values, value)
		f.points = slices.DeleteFunc(f.points, func(i int) bool { return !slices.Contains(meant, f.ValuesAt(i)[axis]) })
	case key == "run":
		f.points = slices.DeleteFunc(f.points, func(i int) bool { return f.Keys[i] != value })
	default:
		return fmt.Errorf("--where %s: %s is not swept in %s", condition, key, f.Dir)
	}
	if len(f.points) == 0 {
		return fmt.Errorf("--where %s: %s has no such run", condition, f.Dir)
	}
	return nil
}

// valuesMeant returns the swept values that equal a text or, if none does, those that differ from it only by
// letter case, as True does from true, or by rounding.
func valuesMeant(swept []store.Value, text string) []store.Value {
	number, err := strconv.ParseFloat(text, 64)
	var equal, alike []store.Value
	for _, value := range swept {
		numeric := value.Numeric && err == nil
		switch {
		case value.Text == text || numeric && value.Number == number:
			equal = append(equal, value)
		case strings.EqualFold(value.Text, text) || numeric && experiment.Alike(value.Number, number):
			alike = append(alike, value)
		}
	}
	if len(equal) > 0 {
		return equal
	}
	return alike
}
