package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/meanfield/meanfield/pkg/samples"
)

// This file chooses the target columns, and checks what was read from them.

// targets returns the columns of the targets, which are none if none is wanted.
func (l *layout) targets(want Columns) ([]int, error) {
	switch {
	case want.noTarget:
		return nil, nil
	case len(l.names) < 2:
		return nil, errors.New("a table needs at least two columns, separated by commas, semicolons, tabs or spaces")
	case want.Targets == nil:
		target, err := l.defaultTarget(want)
		return []int{target}, err
	case want.Classes && len(want.Targets) > 1:
		return nil, fmt.Errorf("the targets are %s, but %w", List(want.Targets), ErrManyColumns)
	case len(want.Targets) > samples.MostOutputs:
		return nil, fmt.Errorf("%d targets pass the limit of %d", len(want.Targets), samples.MostOutputs)
	}
	var targets []int
	for _, name := range want.Targets {
		j, err := l.column(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(targets, j) {
			return nil, fmt.Errorf("the target %s is chosen twice", quote(name))
		}
		targets = append(targets, j)
	}
	return targets, nil
}

func (l *layout) defaultTarget(want Columns) (int, error) {
	target, err := len(l.names)-1, error(nil)
	if l.has("y") {
		target, err = l.column("y")
	}
	for j, name := range l.names {
		isFeature := func(feature string) bool { return fold(feature) == fold(name) }
		if j != target && want.training == nil && targetName.MatchString(name) &&
			!slices.ContainsFunc(want.Features, isFeature) {
			return 0, fmt.Errorf("either %s or %s may be meant: %s", quote(name), quote(l.names[target]), nameTheTarget)
		}
	}
	return target, err
}

var targetName = regexp.MustCompile(`^(?i:label|target|class)$`)

// checkDefaultTarget refuses a target that the user did not name and that is the same in every row.
func (t *Table) checkDefaultTarget() error {
	if len(t.Targets) == 1 && len(t.Y) > 1 && slices.Min(t.Y) == slices.Max(t.Y) {
		return fmt.Errorf("the default target, %s, is the same in every row: %s", List(t.Targets), nameTheTarget)
	}
	return nil
}

const nameTheTarget = "name the target, with data.target in an experiment or --target for regress"

var total = regexp.MustCompile(`(?i)\b(totals?|sum)\b`)

// checkTotal refuses a last row that calls itself a total, and whose features are the sums of the rows above.
func (t *Table) checkTotal(last row) error {
	const rounding = 0.01 // a spreadsheet saves the digits that it shows
	width := len(t.Features)
	if t.Rows() < 3 || !total.MatchString(last.text()) {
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
