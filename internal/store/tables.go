package store

import (
	"cmp"
	"slices"
)

// firstColumns begin every trajectory, even if they are empty. The others follow as the rows have them.
func firstColumns() []string {
	distances := []string{"coupling", "wasserstein1_norm", "wasserstein2_norm"}
	return slices.Concat([]string{"step", "t", "risk", "risk_se"}, standardNames(), distances)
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
			if !yield(append(observationRow(run, k, limit), swept...)) {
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

func observationRow(run *Run, k int, limit *Limit) row {
	o := &run.Observations[k]
	cells := append(make(row, 0, 64), cell{"step", o.Step})
	cells.add("t", o.T)
	cells.add("risk", o.Risk)
	cells.add("risk_se", o.RiskSE)
	cells.addMeans(o.Means)
	c := o.Comparison
	if c == nil || limit == nil {
		return cells
	}
	if c.Coupling != nil {
		cells.add("coupling", c.Coupling.Mean)
		cells.add("coupling_max", c.Coupling.Max)
	}
	if c.Terms != nil {
		cells.add("coupling_noise", c.Terms.Noise)
		cells.add("coupling_time_step", c.Terms.TimeStep)
		cells.add("coupling_particles", c.Terms.Particles)
	}
	cells.add("limit_risk", cmp.Or(c.LimitRisk, limit.States[k].Risk))
	cells.add("risk_gap", c.RiskGap)
	if c.RiskGapSE != nil {
		cells.add("risk_gap_se", *c.RiskGapSE)
	}
	if c.Function != nil {
		cells.add("function_distance", c.Function.Value)
		cells.add("function_distance_se", c.Function.SE)
	}
	if limit.LeastRisk != nil {
		cells.add("static_risk", *limit.LeastRisk)
	}
	hasFloors := !limit.Own || c.Function == nil // rows of format 1 keep theirs
	for i, d := range c.Distances {
		key := limit.Coordinates[i].Key
		cells.add("wasserstein1_"+key, d.W1)
		cells.add("wasserstein2_"+key, d.W2)
		if hasFloors {
			cells.add("floor1_"+key, d.W1Floor)
			cells.add("floor2_"+key, d.W2Floor)
		}
	}
	if c.Sliced != nil {
		cells.add("sliced_wasserstein2", c.Sliced.W2)
		if hasFloors {
			cells.add("sliced_floor2", c.Sliced.Floor)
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
		columns, swept = f.stamp.limitCells(uses)
	}
	columns = slices.Concat(columns, []string{"t", "risk", "risk_error"}, standardNames())
	limits := inOrderOfUse(results.LimitsByKey(), uses)
	return f.writeTable("limit.csv", columns, func(yield func(row) bool) {
		for _, limit := range limits {
			for _, state := range limit.States {
				if !yield(append(limitRow(limit, state), swept[limit.Key]...)) {
					return
				}
			}
		}
	})
}

func limitRow(limit *Limit, state LimitState) (cells row) {
	cells.add("t", state.T)
	cells.add("risk", state.Risk)
	cells.add("risk_error", state.RiskError)
	cells.addMeans(state.Means)
	cells.add("mean_error", state.MeanError)
	if limit.LeastRisk != nil {
		cells.add("static_risk", *limit.LeastRisk)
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
