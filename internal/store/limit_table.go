package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// WriteLimits writes limit.csv. uses holds the key of the limit at each point of the plan's grid. The swept keys that
// change the limit come first, and a limit is written once for each of the values of those that lead to it. So these
// keys and t find exactly one row for each row of sweep.csv.
func (f *Folder) WriteLimits(results *Results, uses []string) error {
	plan, limits := f.manifest.Plan, results.LimitsByKey()
	var columns []string
	modelAt := func(i int) *model.Model { return &cmp.Or(plan.settingsAt(i), &Settings{}).Model }
	// Runs that draw their samples share a limit with runs that do not, but they do not share its B.
	contents := slices.Clone(uses)
	for i := range contents {
		contents[i] += fmt.Sprint(limit.Variance{Samples: limit.Part{Value: 1}}.For(modelAt(i)))
	}
	axes := plan.axesThatChange(contents)
	for _, k := range axes {
		columns = append(columns, plan.Axes[k].Key)
	}
	columns = slices.Concat(columns, []string{"t", observe.Risk, "risk_error"}, namesOf(model.StandardMeans))
	taken := results.takenColumns()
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
				if !yield(slices.Concat(limitRow(state, taken), varianceCells(&state, modelAt(i), taken), swept)) {
					return
				}
			}
		}
	})
}

// limitRow has the values and then their errors.
func limitRow(state LimitState, taken takenColumns) row {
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
		record := records[q.Name]
		cells = append(cells, taken.cell(q.Name+"_error", record.Error, !record.Unchecked))
	}
	return cells
}

// varianceCells has A and B, as they hold for the runs of a model.
func varianceCells(state *LimitState, m *model.Model, taken takenColumns) (cells row) {
	for _, q := range spreading(state) {
		stored := state.Records[q.Name].Variance
		v := cmp.Or(stored, &limit.Variance{}).For(m)
		partCell := func(suffix string, part limit.Part) cell {
			return taken.cell(q.Name+suffix, part.Value, stored != nil && part.Absent == "")
		}
		cells = append(cells, partCell("_variance_particles", v.Particles), partCell("_variance_samples", v.Samples))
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
