package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/pkg/model"
)

// firstColumns begin every trajectory, even if they are empty. The others follow as the rows have them.
func firstColumns() []string {
	return slices.Concat(
		[]string{"step", "t", observe.Risk, "risk_se"},
		namesOf(model.StandardMeans),
		[]string{observe.Coupling},
		observe.WassersteinNames("norm"),
	)
}

func namesOf(means []model.Mean) []string {
	names := make([]string, len(means))
	for i, mean := range means {
		names[i] = mean.Name
	}
	return names
}

// IsColumn reports whether the CSV files may have a column of this name, which a user's mean then cannot take.
func IsColumn(name string) bool {
	others := []string{
		"step", "t", "run", "status", "seed", "particles", "epsilon", "diverged_step", "risk_error", "mean_error",
	}
	return slices.Contains(others, name) || observe.IsReserved(name)
}

// inColumnOrder splits the quantities of some records. The scores and means, which a network and a limit both have,
// come by name. The rest come in the order of their declaration.
func inColumnOrder(records observe.Records, coordinates []observe.Coordinate) (means, rest []observe.Quantity) {
	for _, q := range observe.Held(coordinates, records) {
		if q.Kind == observe.Distance || q.Kind == observe.Reference {
			rest = append(rest, q)
		} else {
			means = append(means, q)
		}
	}
	slices.SortFunc(means, func(a, b observe.Quantity) int { return cmp.Compare(a.Name, b.Name) })
	return means, rest
}

// WriteTables writes summary.json, and trajectory.csv or sweep.csv.
func (f *Folder) WriteTables(results *Results) error {
	if err := f.Write(f.Path(summaryName), AsJSON(summarise(results))); err != nil {
		return err
	}
	name, columns := "trajectory.csv", []string(nil)
	if results.Kind == KindSweep {
		name = "sweep.csv"
		for _, axis := range results.Axes {
			columns = append(columns, axis.Key)
		}
	}
	return f.writeTable(name, append(columns, firstColumns()...), results.rows)
}

// rows yields a row for each run and time. A run of a sweep that observed nothing still has one.
func (r *Results) rows(yield func(row) bool) {
	limits, taken := r.LimitsByKey(), r.takenColumns()
	for i := range r.Runs {
		run := &r.Runs[i]
		limit, swept := limits[run.LimitKey], r.runCells(run)
		if len(run.Observations) == 0 && swept != nil && !yield(swept) {
			return
		}
		for k := range run.Observations {
			o := &run.Observations[k]
			if !yield(slices.Concat(observationRow(o, limit), swept, expectedCells(run, o, limit.At(o.T), taken))) {
				return
			}
		}
	}
}

// takenColumns holds names that the user's means have taken.
type takenColumns map[string]bool

func (r *Results) takenColumns() takenColumns {
	taken := takenColumns{"mean_error": true}
	for _, limit := range r.Limits {
		for _, state := range limit.States {
			for name := range state.Records {
				taken[name] = true
			}
		}
	}
	return taken
}

// cell holds something that belongs to a quantity, such as its error, and is empty if that is not known. If a user's
// mean has taken the column's name, as x_error does beside x, the column gets an underscore at its end.
func (taken takenColumns) cell(column string, value float64, known bool) cell {
	for taken[column] {
		column += "_"
	}
	if !known {
		return cell{column, nil}
	}
	return cell{column, value}
}

// spreading lists the quantities of a state, which may be nil, that get columns for their predicted scatter.
func spreading(state *LimitState) []observe.Quantity {
	if state == nil || state.NoSpread {
		return nil
	}
	means, _ := inColumnOrder(state.Records, nil)
	return slices.DeleteFunc(means, func(q observe.Quantity) bool { return !q.Spreads })
}

// expectedCells has the deviations that the limit predicts for an observation. If they were declined when that was
// made, they come from the state that the limit has now.
func expectedCells(run *Run, o *Observation, state *LimitState, taken takenColumns) (cells row) {
	for _, q := range spreading(state) {
		deviation := o.Records[q.Name].ExpectedSD
		if expected, known := run.Expected(state, q.Name); known && o.NoSpread {
			deviation = new(expected.SD())
		}
		cells = append(cells, taken.cell(q.Name+"_expected_sd", *cmp.Or(deviation, new(0.0)), deviation != nil))
	}
	return cells
}

// runCells says which run of a sweep a row belongs to.
func (r *Results) runCells(run *Run) row {
	if r.Kind != KindSweep {
		return nil
	}
	cells := row{{"run", run.Key}, {"status", string(run.Status)}, {"particles", run.N}, {"epsilon", run.Epsilon}}
	for k, axis := range r.Axes {
		cells = append(cells, cell{axis.Key, run.Values[k].content()})
	}
	if run.Status == Diverged {
		cells = append(cells, cell{"diverged_step", run.DivergedStep})
	}
	return cells
}

// observationRow gives each record its cells. The limit, which may be nil, names the coordinates.
func observationRow(o *Observation, limit *Limit) row {
	cells := row{{"step", o.Step}, {"t", o.T}}
	means, rest := inColumnOrder(o.Records, cmp.Or(limit, &Limit{}).Coordinates)
	var floors, bounds row
	for _, q := range slices.Concat(means, rest) {
		record := o.Records[q.Name]
		cells.add(q.Name, record.Value)
		if record.Error > 0 || !q.OftenExact {
			cells.add(q.ErrorColumn, record.Error)
		}
		bounds.add(q.BoundColumn, record.Bound())
		if record.Floor != nil {
			floors.add(q.FloorColumn, *record.Floor)
		}
		// The floors of a coordinate follow both of its distances.
		if !strings.HasPrefix(q.Name, "wasserstein1_") {
			cells, floors = append(cells, floors...), nil
		}
	}
	return append(cells, bounds...)
}
