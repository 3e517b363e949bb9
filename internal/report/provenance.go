package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/store"
)

// provenance says what computed the results, and at what cost.
func provenance(results *store.Results) figure.Table {
	var table figure.Table
	row := func(name, format string, values ...any) {
		table.Rows = append(table.Rows, []string{name, fmt.Sprintf(format, values...)})
	}
	row("Version", "meanfield %s", results.Version)
	if len(results.Runs) > 0 {
		var total store.Summary
		for _, run := range results.Runs {
			total.Steps += run.Summary.Steps
			total.TrainSeconds += run.Summary.TrainSeconds
			total.LabelError = max(total.LabelError, run.Summary.LabelError)
		}
		row("Kernel", "%s", distinct(each(results.Runs, func(r store.Run) string { return r.Summary.Kernel })))
		row("Training", "%s in %s s", count(total.Steps, "step"), num(total.TrainSeconds))
		row("Label error", "%s", num(total.LabelError))
	}
	if len(results.Runs) == 1 && results.Runs[0].Summary.ResumedFromStep > 0 {
		row("Resumed", "from step %d", results.Runs[0].Summary.ResumedFromStep)
	}
	if len(results.Limits) > 0 {
		seconds := 0.0
		for _, limit := range results.Limits {
			seconds += limit.Seconds
		}
		row("Limit solver", "%s, in %s s", distinct(each(results.Limits, func(l *store.Limit) string { return l.Solver })), num(seconds))
		row("Limit's error", "%s in the risk, as the solver estimates it", figure.Digits(worstError(results.Limits...), 2))
	}
	return table
}

func distinct(names []string) string {
	slices.Sort(names)
	return strings.Join(slices.DeleteFunc(slices.Compact(names), func(s string) bool { return s == "" }), ", ")
}

func worstError(limits ...*store.Limit) float64 {
	worst := 0.0
	for _, limit := range limits {
		for _, state := range limit.States {
			worst = max(worst, state.RiskError)
		}
	}
	return worst
}

// solverWarning is a sentence for the answer, if a solver stopped short of its tolerance.
func solverWarning(limits ...*store.Limit) []string {
	short := slices.DeleteFunc(slices.Clone(limits), func(l *store.Limit) bool { return l == nil || l.Converged })
	if len(short) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The limit's solver stopped short of limit.tolerance = %s; it estimates its error in the risk at %s.",
		num(short[0].Tolerance), figure.Digits(worstError(short...), 2))}
}
