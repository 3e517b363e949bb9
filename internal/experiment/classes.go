package experiment

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/model"
)

// This file turns a table's classes into labels. Until then, its Y holds places in its list of classes.

// signClasses gives the first of two classes the label −1, and the second 1. If the training table has only one class,
// that must be −1, 0 or 1, and a test table may then hold any of the three.
func (in *inputs) signClasses(s *table.Schema, loss model.Loss) (map[string]float64, error) {
	if len(s.Classes) == 2 {
		const note = "The class %q of %q is read as −1, and %q as 1."
		in.note(fmt.Sprintf(note, s.Classes[0], s.Targets[0], s.Classes[1]))
		return map[string]float64{s.Classes[0]: -1, s.Classes[1]: 1}, nil
	}
	const problem = "the column %q has the classes %s, but network.loss = %q needs exactly two"
	if len(s.Classes) > 2 {
		return nil, fmt.Errorf(problem+"; for more, set %s", s.Targets[0], table.List(s.Classes), loss, forClasses)
	}
	signOf := map[string]float64{"-1": -1, "0": -1, "1": 1}
	if signOf[s.Classes[0]] == 0 {
		return nil, fmt.Errorf(problem, s.Targets[0], table.List(s.Classes), loss)
	}
	s.Classes = slices.Sorted(maps.Keys(signOf))
	return signOf, nil
}

func toSigns(t *table.Table, signOf map[string]float64) {
	for i, place := range t.Y {
		t.Y[i] = signOf[t.Classes[int(place)]]
	}
}

// toOneHot gives each row a label for every class, which is 1 for its own and otherwise 0.
func (in *inputs) toOneHot(train, test *table.Table) error {
	if err := checkAllTrained(train); err != nil {
		return err
	}
	count := len(train.Classes)
	if err := in.reserve((count - 1) * (len(train.Y) + len(test.Y))); err != nil {
		return fmt.Errorf("with a label for each of the %d classes, %w", count, err)
	}
	for _, t := range []*table.Table{train, test} {
		labels := make([]float64, len(t.Y)*count)
		for i, place := range t.Y {
			labels[i*count+int(place)] = 1
		}
		t.Y = labels
	}
	const note = "The %d classes of %q have an output each, in this order: %s."
	in.note(fmt.Sprintf(note, count, train.Targets[0], table.List(train.Classes)))
	return nil
}

// noteNumberedClasses says so if a target that is fitted as a number counts 0, 1, 2… or 1, 2, 3…, as classes often do.
func (in *inputs) noteNumberedClasses(t *table.Table) {
	least, most := slices.Min(t.Y), slices.Max(t.Y)
	if least != 0 && least != 1 || most-least < 2 || most > table.MaxClasses {
		return
	}
	seen := map[float64]bool{}
	for _, y := range t.Y {
		if y != math.Trunc(y) {
			return
		}
		seen[y] = true
	}
	if len(seen) == int(most-least)+1 && len(seen) < len(t.Y) {
		const note = "The target %q takes only the values %g to %g, which are fitted as numbers. " +
			"If they are classes, set %s."
		in.note(fmt.Sprintf(note, t.Targets[0], least, most, forClasses))
	}
}

// checkAllTrained refuses a split that holds out all the rows of a class. A test file has no such class, since it is
// read with the classes of the training table.
func checkAllTrained(train *table.Table) error {
	trained := make([]bool, len(train.Classes))
	for _, place := range train.Y {
		trained[int(place)] = true
	}
	var unseen []string
	for place, name := range train.Classes {
		if !trained[place] {
			unseen = append(unseen, name)
		}
	}
	if unseen == nil {
		return nil
	}
	const problem = "holds out every row of the %s %s, which training would then never see; " +
		"delete those rows from the table, or split it yourself and give data.test"
	class := english.PluralWord(len(unseen), "class", "classes")
	return &Error{Key: "data.holdout", Problem: fmt.Sprintf(problem, class, table.List(unseen))}
}
