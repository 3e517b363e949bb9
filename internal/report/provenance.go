package report

import (
	"fmt"

	"github.com/meanfield/meanfield/internal/figure"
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
		kernels := each(results.Runs, func(r store.Run) string { return r.Summary.Kernel })
		row("Kernel", "%s", joined(withoutRepeats(kernels)...))
		row("Training", "%s in %s s", count(total.Steps, "step"), num(total.TrainSeconds))
		row("Label error", "%s", figure.Digits(total.LabelError, 2))
	}
	if len(results.Runs) == 1 && results.Runs[0].Summary.ResumedFromStep > 0 {
		row("Resumed", "from step %d", results.Runs[0].Summary.ResumedFromStep)
	}
	if len(results.Limits) > 0 {
		seconds := 0.0
		for _, limit := range results.Limits {
			seconds += limit.Seconds
		}
		solvers := each(results.Limits, func(l *store.Limit) string { return l.Solver })
		row("Limit solver", "%s, in %s s", joined(withoutRepeats(solvers)...), num(seconds))
		inRisk, inMeans := worstErrors(results.Limits)
		row("Limit's error", "%s in the risk and %s in the means, as the solver estimates it", inRisk, inMeans)
	}
	return table
}

func worstErrors(limits []*store.Limit) (inRisk, inMeans string) {
	risk, means := rates.WorstErrors(limits...)
	return figure.Digits(risk, 2), figure.Digits(means, 2)
}
