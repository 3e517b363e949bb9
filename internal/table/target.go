package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxClasses is the most classes that a target may hold.
const MaxClasses = 256

// ErrText is part of the error for a target that holds text where numbers were asked for.
var ErrText = errors.New("the target holds text")

// className spells equal numbers alike, so that 1, 1.0 and true are one class.
func className(cell string) string {
	if v, _, ok := number(cell); ok {
		return strconv.FormatFloat(v+0, 'g', -1, 64) // adding 0 turns −0 into 0
	}
	return cell
}

// checkClass refuses a missing value, and a class that the training table lacks. It is safe for concurrent use.
func (l *layout) checkClass(cell string) error {
	if cell == "" {
		return errors.New(whyNotNumber(cell))
	}
	if !isNumber(cell) && noClass.MatchString(cell) {
		return fmt.Errorf("%s marks a missing value", quote(cell))
	}
	if training := l.want.training; training != nil && !slices.Contains(training.Classes, className(cell)) {
		return fmt.Errorf("%s is not among the training table's classes, %s", quote(cell), List(training.Classes))
	}
	return nil
}

var noClass = regexp.MustCompile(`^(?i:|[.?]|na|n/a|<na>|nan|null|[-+]?inf|#n/a|#[a-z/0]+[!?])$`)

// class returns the place of a cell's class among those met so far. File.Table puts them in order at the end.
func (t *Table) class(cell string) (float64, error) {
	if at := slices.Index(t.Classes, cell); at >= 0 { // most cells need no respelling
		return float64(at), nil
	}
	name := className(cell)
	at := slices.Index(t.Classes, name)
	if at < 0 {
		at, t.Classes = len(t.Classes), append(t.Classes, strings.Clone(name))
	}
	if len(t.Classes) > MaxClasses {
		return 0, fmt.Errorf("the column %s has over %d classes: %s", quote(t.Target), MaxClasses, List(t.Classes[:4]))
	}
	return float64(at), nil
}

// orderClasses sorts the classes by value if all are numbers, and otherwise by their text.
func (t *Table) orderClasses() (err error) {
	if t.Classes == nil { // an array has given the numbers themselves
		for i := 0; i < len(t.Y) && err == nil; i++ {
			t.Y[i], err = t.class(strconv.FormatFloat(t.Y[i], 'g', -1, 64))
		}
	}
	if err != nil {
		return err
	}
	met := t.Classes
	t.Classes = slices.Sorted(slices.Values(met))
	if !slices.ContainsFunc(met, func(name string) bool { return !isNumber(name) }) {
		value := func(name string) float64 { v, _, _ := number(name); return v }
		slices.SortFunc(t.Classes, func(a, b string) int { return cmp.Compare(value(a), value(b)) })
	}
	for i, y := range t.Y {
		t.Y[i] = float64(slices.Index(t.Classes, met[int(y)]))
	}
	return nil
}

// checkDefaultTarget refuses a target that the user did not name and that is the same in every row.
func (t *Table) checkDefaultTarget() error {
	if len(t.Y) > 1 && slices.Min(t.Y) == slices.Max(t.Y) {
		return fmt.Errorf("the default target, %s, is the same in every row: %s", quote(t.Target), nameTheTarget)
	}
	return nil
}

const nameTheTarget = "name the target, with data.target in an experiment or --target for regress"

var total = regexp.MustCompile(`(?i)\b(totals?|sum)\b`)

// checkTotal refuses a last row that calls itself a total, and whose features are the sums of the rows above.
func (t *Table) checkTotal(last row) error {
	const rounding = 0.01 // a spreadsheet saves the digits that it shows
	width := len(t.Features)
	if len(t.Y) < 3 || !total.MatchString(last.text()) {
		return nil
	}
	for j, stated := range t.X[len(t.X)-width:] {
		sum, size := 0.0, 0.0
		for i := j; i < len(t.X)-width; i += width {
			sum, size = sum+t.X[i], size+math.Abs(t.X[i])
		}
		if math.Abs(stated-sum) > rounding*size {
			return nil
		}
	}
	return fmt.Errorf("line %d holds the totals of the rows above it: delete it%s", last.line, last.start())
}
