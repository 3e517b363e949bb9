package store

import (
	"cmp"
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// cell is one value of a row, under its column's name.
type cell struct{ column, text string }

type row []cell

func (r *row) add(column string, value float64) { *r = append(*r, cell{column, number(value)}) }

func (r *row) addMoments(m Moments) {
	r.add("mean_norm", m.Norm)
	r.add("mean_norm2", m.Norm2)
	r.add("mean_a", m.A)
	r.add("mean_b", m.B)
	r.add("mean_w1", m.W1)
}

// number writes the fewest digits that read back exactly.
func number(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }

// text keeps a spreadsheet from running the user's text as a formula.
func (v Value) text() string {
	if !v.Numeric && strings.IndexAny(v.Text, "=+-@\t\r") == 0 {
		return "'" + v.Text
	}
	return v.Text
}

// writeTable writes the given columns, and after them any others that the rows have. A cell that
// a row lacks is empty. It goes through the rows twice.
func writeTable(path string, columns []string, rows iter.Seq[row]) error {
	columns, place := slices.Clone(columns), map[string]int{}
	for i, column := range columns {
		place[column] = i
	}
	for r := range rows {
		for _, c := range r {
			if _, known := place[c.column]; !known {
				place[c.column], columns = len(columns), append(columns, c.column)
			}
		}
	}
	return WriteFile(path, func(w io.Writer) error {
		out, record := csv.NewWriter(w), make([]string, len(columns))
		_ = out.Write(columns) // Error reports it
		for r := range rows {
			clear(record)
			for _, c := range r {
				record[place[c.column]] = c.text
			}
			_ = out.Write(record)
		}
		out.Flush()
		return out.Error()
	})
}

var (
	momentColumns     = []string{"mean_norm", "mean_norm2", "mean_a", "mean_b", "mean_w1"}
	trajectoryColumns = slices.Concat([]string{"step", "t", "risk", "risk_se"}, momentColumns,
		[]string{"coupling", "wasserstein1_norm", "wasserstein2_norm"})
)

// WriteTables writes summary.json, and trajectory.csv or sweep.csv.
func (f *Folder) WriteTables(results *Results) error {
	if err := WriteJSON(f.Path("summary.json"), summarise(results)); err != nil {
		return err
	}
	name, columns := "trajectory.csv", []string(nil)
	if results.Kind == KindSweep {
		name = "sweep.csv"
		for _, axis := range results.Axes {
			columns = append(columns, axis.Key)
		}
	}
	return writeTable(f.Path(name), append(columns, trajectoryColumns...), results.rows)
}

// rows yields a row for each run and time. A run of a sweep that observed nothing still has one.
func (r *Results) rows(yield func(row) bool) {
	limits := r.LimitsByKey()
	for i := range r.Runs {
		run := &r.Runs[i]
		limit, labels := limits[run.LimitKey], r.labels(run)
		if len(run.Observations) == 0 && labels != nil && !yield(labels) {
			return
		}
		for k := range run.Observations {
			if !yield(append(observationRow(run, k, limit), labels...)) {
				return
			}
		}
	}
}

// labels says which run of a sweep a row belongs to.
func (r *Results) labels(run *Run) row {
	if r.Kind != KindSweep {
		return nil
	}
	cells := row{{"run", run.Key}, {"status", string(run.Status)}, {"particles", strconv.Itoa(run.N)}, {"epsilon", number(run.Epsilon)}}
	for k, axis := range r.Axes {
		cells = append(cells, cell{axis.Key, run.Values[k].text()})
	}
	if run.Status == Diverged {
		cells = append(cells, cell{"diverged_step", strconv.FormatInt(run.DivergedStep, 10)})
	}
	return cells
}

func observationRow(run *Run, k int, limit *Limit) row {
	o := &run.Observations[k]
	cells := append(make(row, 0, 64), cell{"step", strconv.FormatInt(o.Step, 10)})
	cells.add("t", o.T)
	cells.add("risk", o.Risk)
	cells.add("risk_se", o.RiskSE)
	cells.addMoments(o.Moments)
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
	cells.add("limit_risk", limit.States[k].Risk)
	cells.add("risk_gap", c.RiskGap)
	if limit.LeastRisk != nil {
		cells.add("static_risk", *limit.LeastRisk)
	}
	for i, d := range c.Distances {
		key := limit.Coordinates[i].Key
		cells.add("wasserstein1_"+key, d.W1)
		cells.add("wasserstein2_"+key, d.W2)
		cells.add("floor1_"+key, d.W1Floor)
		cells.add("floor2_"+key, d.W2Floor)
	}
	if c.Sliced != nil {
		cells.add("sliced_wasserstein2", c.Sliced.W2)
		cells.add("sliced_floor2", c.Sliced.Floor)
	}
	return cells
}

// WriteLimits writes limit.csv. uses holds the key of the limit at each point of the plan's grid.
// Where there are several limits, a swept key gets a column if some limit has one value of it.
func (f *Folder) WriteLimits(results *Results, uses []string) error {
	var columns []string
	labels := map[string]row{}
	if len(results.Limits) > 1 {
		columns, labels = f.stamp.limitLabels(uses)
	}
	columns = slices.Concat(columns, []string{"t", "risk", "risk_error"}, momentColumns)
	limits := inOrderOfUse(results.LimitsByKey(), uses)
	return writeTable(f.Path("limit.csv"), columns, func(yield func(row) bool) {
		for _, limit := range limits {
			for _, state := range limit.States {
				if !yield(append(limitRow(limit, state), labels[limit.Key]...)) {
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
	cells.addMoments(state.Moments)
	cells.add("mean_error", state.MeanError)
	if limit.LeastRisk != nil {
		cells.add("static_risk", *limit.LeastRisk)
	}
	return cells
}

// limitLabels gives each limit a cell for each swept value that all of its points have in common.
func (p Plan) limitLabels(uses []string) (columns []string, labels map[string]row) {
	shared, labels := p.sharedValues(uses), map[string]row{}
	for k, axis := range p.Axes {
		for key, values := range shared {
			if values[k] != (Value{}) {
				labels[key] = append(labels[key], cell{axis.Key, values[k].text()})
				columns = append(columns, axis.Key)
			}
		}
	}
	return slices.Compact(columns), labels
}

// summary is summary.json. A sweep has totals, and the greatest label error and resumed step.
type summary struct {
	Format  int    `json:"format"`
	Version string `json:"version"`
	Summary
	Runs         int    `json:"runs"`
	Finished     int    `json:"finished"`
	Diverged     int    `json:"diverged"`
	DivergedStep int64  `json:"diverged_step,omitempty"`
	Solver       string `json:"solver,omitempty"`
}

func summarise(results *Results) summary {
	s := summary{Format: Format, Version: results.Version, Runs: results.Planned}
	for _, run := range results.Runs {
		s.Steps += run.Summary.Steps
		s.TrainSeconds += run.Summary.TrainSeconds
		s.ObserveSeconds += run.Summary.ObserveSeconds
		s.Rounds += run.Summary.Rounds
		s.Kernel = cmp.Or(s.Kernel, run.Summary.Kernel)
		s.LabelError = max(s.LabelError, run.Summary.LabelError)
		s.ResumedFromStep = max(s.ResumedFromStep, run.Summary.ResumedFromStep)
		s.DivergedStep = cmp.Or(s.DivergedStep, run.DivergedStep)
		switch run.Status {
		case Finished:
			s.Finished++
		case Diverged:
			s.Diverged++
		}
	}
	if len(results.Limits) > 0 {
		s.Solver = results.Limits[0].Solver
	}
	return s
}
