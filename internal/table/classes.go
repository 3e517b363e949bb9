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
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/meanfield/meanfield/pkg/samples"
)

// This file reads a target that holds classes.

// MaxClasses is the most classes that a target may hold.
const MaxClasses = samples.MostOutputs

// These are part of the errors for a target that was read as the wrong kind, so that the caller can add its advice.
var (
	ErrText        = errors.New("the target holds text")
	ErrManyClasses = errors.New("too many classes")
	ErrManyColumns = errors.New("classes must stand in one column")
)

// Class is the name of a class as a cell for a Writer, which leaves a number as it is and keeps all else text.
type Class string

// classes numbers the classes of a target in the order in which they are met.
type classes struct {
	names  []string       // as each was first spelled, but for spaces and the form of accents
	places map[string]int // by that spelling, and by its className
	// fixed says that the classes are those of the training table, and that no other is allowed.
	fixed bool
	text  bool // an array has stored them as text
	// respelled has two spellings of one number, such as 1.1 and 1.10, which may be two classes if these are text.
	respelled []string
}

// newClasses starts from the classes of the training table, if there is one.
func newClasses(training *Schema) *classes {
	c := &classes{places: map[string]int{}, fixed: training != nil}
	if c.fixed {
		for _, name := range training.Classes {
			c.add(name)
		}
	}
	return c
}

func (c *classes) add(name string) int {
	at := len(c.names)
	c.names, c.places[name], c.places[className(name)] = append(c.names, name), at, at
	return at
}

func (c *classes) find(cell string) (at int, found bool) {
	at, found = c.places[cell] // most cells need no respelling
	if !found {
		at, found = c.places[className(cell)]
	}
	return at, found
}

// className spells equal numbers alike, so that 1, 1.0 and true are one class, and likewise texts that look the same.
func className(cell string) string {
	if v, _, ok := number(cell); ok {
		return numberName(v)
	}
	return tidy(cell)
}

// exactWholes is the size up to which a float64 holds every whole number.
const exactWholes = 1<<53 - 1

func numberName(v float64) string {
	format := byte('g')
	if v == math.Trunc(v) && math.Abs(v) <= exactWholes {
		format = 'f' // a code such as 1000000 keeps its digits
	}
	return strconv.FormatFloat(v+0, format, -1, 64) // adding 0 turns −0 into 0
}

var noClass = regexp.MustCompile(`^(?i:|[.?]|na|n/a|<na>|nan|null|[-+]?inf|#n/a|#[a-z/0]+[!?])$`)

// check refuses a missing value, and a class that the training table lacks. It may run beside place and itself.
func (c *classes) check(cell string) error {
	switch v, _, numeric := number(cell); {
	case cell == "":
		return errors.New(whyNotNumber(cell))
	case !numeric && noClass.MatchString(cell):
		return fmt.Errorf("%s marks a missing value: delete the row, or rename the class if it is one", quote(cell))
	case numeric && math.Abs(v) > exactWholes:
		return fmt.Errorf("%s is too long a number to tell classes apart: put a letter before each", quote(cell))
	case !c.fixed:
		return nil
	}
	if _, found := c.find(cell); !found {
		return fmt.Errorf("%s is not among the training table's classes, %s", quote(cell), List(c.names))
	}
	return nil
}

// place returns the place of a checked cell's class among those met so far.
func (c *classes) place(cell string) (float64, error) {
	at, found := c.find(cell)
	switch {
	case found:
		if c.respelled == nil && cell != c.names[at] && tidy(cell) != c.names[at] {
			c.respelled = []string{c.names[at], strings.Clone(cell)}
		}
	case len(c.names) == MaxClasses:
		const shown = 4
		return 0, fmt.Errorf("%w: the target has over %d classes, such as %s",
			ErrManyClasses, MaxClasses, List(c.names[:shown]))
	default:
		at = c.add(strings.Clone(tidy(cell)))
	}
	return float64(at), nil
}

// take is check and then place.
func (c *classes) take(cell string) (float64, error) {
	if err := c.check(cell); err != nil {
		return 0, err
	}
	return c.place(cell)
}

// order gives a table its Classes, sorted by value if all are numbers and otherwise by their text, and makes its Y
// places in that list.
func (c *classes) order(t *Table) error {
	if c.fixed {
		t.Classes = c.names
		return nil
	}
	sorted := slices.Sorted(slices.Values(c.names))
	numeric := !slices.ContainsFunc(sorted, func(name string) bool { return !isNumber(name) })
	if numeric {
		slices.SortFunc(sorted, func(a, b string) int { return cmp.Compare(valueOf(a), valueOf(b)) })
	}
	t.TextClasses = !numeric || c.text && len(sorted) > 1 // a lone class is looked up among −1, 0 and 1
	ranks, rows := make([]int, len(sorted)), make([]int, len(sorted))
	for rank, name := range sorted {
		ranks[c.places[name]] = rank
		if !t.TextClasses {
			sorted[rank] = className(name)
		}
	}
	for i, y := range t.Y {
		rank := ranks[int(y)]
		t.Y[i] = float64(rank)
		rows[rank]++
	}
	t.Classes = sorted
	if !t.TextClasses && areScattered(sorted) && oftenUnique(rows, len(t.Y)) {
		const problem = "column %s: %w: the target has %d numbers from %s to %s, and some stand in only one row; " +
			"if these are classes, number them 0, 1, 2… or put a letter before each"
		return fmt.Errorf(problem, quote(t.Targets[0]), ErrManyClasses, len(sorted), sorted[0], sorted[len(sorted)-1])
	}
	if t.TextClasses && c.respelled != nil {
		return alikeError(c.respelled[0], c.respelled[1])
	}
	return t.checkSpelling()
}

func valueOf(name string) float64 {
	v, _, _ := number(name)
	return v
}

// areScattered reports whether sorted numbers are many and, unlike the numbers of classes, have fractions or wide gaps.
// A small table of measurements stays below MaxClasses, and shows itself so.
func areScattered(names []string) bool {
	const few = 20
	hasFraction := func(name string) bool { return valueOf(name) != math.Trunc(valueOf(name)) }
	span := valueOf(names[len(names)-1]) - valueOf(names[0])
	return len(names) > few && (span > 2*float64(len(names)) || slices.ContainsFunc(names, hasFraction))
}

// oftenUnique reports whether over one row in 200 is the only one of its class, given the rows of each class. Rounded
// measurements have many such rows, and a large table with a few rare classes has not.
func oftenUnique(rowsOfClass []int, rows int) bool {
	const rarely = 200
	unique := 0
	for _, count := range rowsOfClass {
		if count == 1 {
			unique++
		}
	}
	return unique*rarely > rows
}

// checkSpelling refuses two classes that may well be one, such as "Gentoo" and "gentoo.". Where all names are short, as
// letters and genotypes are, their case has a meaning, and the user is only told.
func (t *Table) checkSpelling() error {
	const shortName = 2
	isLong := func(name string) bool { return utf8.RuneCountInString(name) > shortName }
	seen := map[string]string{}
	for _, name := range t.Classes {
		key := fold(strings.TrimSuffix(norm.NFKC.String(name), "."))
		switch earlier, twice := seen[key]; {
		case !twice:
			seen[key] = name
		case slices.ContainsFunc(t.Classes, isLong):
			return alikeError(earlier, name)
		default:
			t.Notes = append(t.Notes, fmt.Sprintf("%s and %s are read as two classes.", quote(earlier), quote(name)))
			return nil
		}
	}
	return nil
}

func alikeError(name, other string) error {
	return fmt.Errorf("the classes %s and %s are spelled almost alike: "+
		"spell them the same if they are one class, or else rename one", quote(name), quote(other))
}
