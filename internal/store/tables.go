package store

import (
	"cmp"
	"fmt"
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
	limits := r.LimitsByKey()
	for i := range r.Runs {
		run := &r.Runs[i]
		limit, swept := limits[run.LimitKey], r.runCells(run)
		if len(run.Observations) == 0 && swept != nil && !yield(swept) {
			return
		}
		for k := range run.Observations {
			if !yield(append(observationRow(&run.Observations[k], limit), swept...)) {
				return
			}
		}
	}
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
		cells.add(q.ErrorColumn, record.Error)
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

// WriteLimits writes limit.csv. uses holds the key of the limit at each point of the plan's grid. The swept keys that
// change the limit come first, and a limit is written once for each of the values of those that lead to it. So these
// keys and t find exactly one row for each row of sweep.csv.
func (f *Folder) WriteLimits(results *Results, uses []string) error {
	plan, limits := f.manifest.Plan, results.LimitsByKey()
	var columns []string
	axes := plan.axesThatChange(uses)
	for _, k := range axes {
		columns = append(columns, plan.Axes[k].Key)
	}
	columns = slices.Concat(columns, []string{"t", observe.Risk, "risk_error"}, namesOf(model.StandardMeans))
	taken := map[string]bool{"mean_error": true}
	for _, limit := range limits {
		for _, state := range limit.States {
			for name := range state.Records {
				taken[name] = true
			}
		}
	}
	return f.writeTable("limit.csv", columns, func(yield func(row) bool) {
		written := map[string]bool{}
		for i, key := range uses {
			var swept row
			for _, k := range axes {
				swept = append(swept, cell{plan.Axes[k].Key, plan.ValuesAt(i)[k].content()})
			}
			name := fmt.Sprintf("%q", swept)
			if limits[key] == nil || written[name] {
				continue
			}
			written[name] = true
			for _, state := range limits[key].States {
				if !yield(append(limitRow(state, taken), swept...)) {
					return
				}
			}
		}
	})
}

// limitRow has the values and then their errors. If a user's mean has taken the name of an error's column, as
// x_error does beside x, that column gets an underscore at its end.
func limitRow(state LimitState, taken map[string]bool) row {
	records := state.Records
	cells := row{{"t", state.T}}
	means, rest := inColumnOrder(records, nil)
	for _, q := range means {
		cells.add(q.Name, records[q.Name].Value)
	}
	cells.add("mean_error", records.MeanError())
	for _, q := range rest {
		cells.add(q.Name, records[q.Name].Value)
	}
	for _, q := range means {
		column := q.Name + "_error"
		for taken[column] {
			column += "_"
		}
		if record := records[q.Name]; record.Unchecked {
			cells = append(cells, cell{column, nil})
		} else {
			cells.add(column, record.Error)
		}
	}
	return cells
}

// axesThatChange lists the places of the axes along which a key, given for each point of the grid, changes somewhere.
// Axes that move together are listed together.
func (p Plan) axesThatChange(keys []string) (places []int) {
	stride := 1 // between two points that are neighbours on the axis
	for k, axis := range slices.Backward(p.Axes) {
		for i, key := range keys {
			if i/stride%len(axis.Values) > 0 && key != keys[i-stride] {
				places = slices.Insert(places, 0, k)
				break
			}
		}
		if !axis.Follows {
			stride *= len(axis.Values)
		}
	}
	return places
}
