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
	var floors row
	for _, q := range slices.Concat(means, rest) {
		record := o.Records[q.Name]
		cells.add(q.Name, record.Value)
		cells.add(q.ErrorColumn, record.Error)
		if record.Floor != nil {
			floors.add(q.FloorColumn, *record.Floor)
		}
		// The floors of a coordinate follow both of its distances.
		if !strings.HasPrefix(q.Name, "wasserstein1_") {
			cells, floors = append(cells, floors...), nil
		}
	}
	return cells
}

// WriteLimits writes limit.csv. uses holds the key of the limit at each point of the plan's grid.
// Where there are several limits, a swept key gets a column if some limit has one value of it.
func (f *Folder) WriteLimits(results *Results, uses []string) error {
	var columns []string
	swept := map[string]row{}
	if len(results.Limits) > 1 {
		columns, swept = f.manifest.limitCells(uses)
	}
	columns = slices.Concat(columns, []string{"t", observe.Risk, "risk_error"}, namesOf(model.StandardMeans))
	limits := inOrderOfUse(results.LimitsByKey(), uses)
	return f.writeTable("limit.csv", columns, func(yield func(row) bool) {
		for _, limit := range limits {
			for _, state := range limit.States {
				if !yield(append(limitRow(state), swept[limit.Key]...)) {
					return
				}
			}
		}
	})
}

func limitRow(state LimitState) row {
	records := state.Records
	cells := row{{"t", state.T}, {"risk_error", records[observe.Risk].Error}}
	means, rest := inColumnOrder(records, nil)
	for _, q := range means {
		cells.add(q.Name, records[q.Name].Value)
	}
	cells.add("mean_error", records.MeanError())
	for _, q := range rest {
		cells.add(q.Name, records[q.Name].Value)
	}
	return cells
}

// limitCells gives each limit a cell for each swept value that all of its points have in common.
func (p Plan) limitCells(uses []string) (columns []string, swept map[string]row) {
	shared, swept := p.sharedValues(uses), map[string]row{}
	for k, axis := range p.Axes {
		for key, values := range shared {
			if values[k] != (Value{}) {
				swept[key] = append(swept[key], cell{axis.Key, values[k].content()})
				columns = append(columns, axis.Key)
			}
		}
	}
	return slices.Compact(columns), swept
}
