package report

import (
	"fmt"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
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
		solvers := distinct(each(results.Limits, func(l *store.Limit) string { return l.Solver }))
		row("Limit solver", "%s, in %s s", solvers, num(seconds))
		inRisk, inMeans := worstErrors(results.Limits)
		row("Limit's error", "%s in the risk and %s in the means, as the solver estimates it", inRisk, inMeans)
	}
	return table
}

func distinct(names []string) string {
	slices.Sort(names)
	return joined(slices.Compact(names)...)
}

func worstErrors(limits []*store.Limit) (inRisk, inMeans string) {
	var risk, means float64
	for _, limit := range limits {
		for _, state := range limit.States {
			risk, means = max(risk, state.Records[observe.Risk].Error), max(means, state.Records.MeanError())
		}
	}
	return figure.Digits(risk, 2), figure.Digits(means, 2)
}

// caveats are sentences for the answer, if something is missing or a limit is short of its tolerance.
func caveats(results *store.Results) []string {
	var warnings []string
	warn := func(format string, values ...any) { warnings = append(warnings, fmt.Sprintf(format, values...)) }
	if results.Damaged > 0 {
		warn("The folder's record has %s, so results may be missing here. Run the experiment's command again to "+
			"recompute them.", count(results.Damaged, "damaged line"))
	}
	if failed := only(results.Runs, func(r store.Run) bool { return r.LimitFailure != "" }); len(failed) > 0 {
		warn("%s had no limit to compare with: %s.", count(len(failed), "run"), failed[0].LimitFailure)
	}
	if short := only(results.Limits, func(l *store.Limit) bool { return !l.Converged }); len(short) > 0 {
		inRisk, inMeans := worstErrors(short)
		warn("The limit's solver stopped short of limit.tolerance = %s, with an estimated error of %s in the risk "+
			"and %s in the means; for more, %s.", num(short[0].Tolerance), inRisk, inMeans,
			rates.SolverRemedy(short[0]))
	}
	if held := only(results.Limits, func(l *store.Limit) bool { return l.Horizon > 0 }); len(held) > 0 {
		warn("The limit was solved only as far as t = %s. "+
			"Later times repeat the law there, and their error estimates allow for that.", num(held[0].Horizon))
	}
	return warnings
}
