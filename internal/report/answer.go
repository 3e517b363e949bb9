package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// answer states the findings of one folder, whose grid is g. It has at least one sentence.
func (s *subject) answer(results *store.Results, g grid) []string {
	answer := progressAnswer(results, g)
	switch {
	case g.single():
		answer = append(answer, s.singleAnswer(g.Cells[0])...)
	case len(results.Runs) > 0:
		answer = slices.Concat(answer, rateAnswer(g), s.finalAnswer(g))
	default:
		answer = append(answer, s.limitsAnswer(g)...)
	}
	if g.fits.Diverged > 0 {
		const diverged = "%d of %s diverged. " +
			"The points of the grid where that happened are left out of every average and fit."
		answer = append(answer, fmt.Sprintf(diverged, g.fits.Diverged, count(g.fits.Planned, "run")))
	}
	if len(answer) == 0 {
		answer = []string{"Nothing has been observed yet."}
	}
	if s.ownFlow && len(results.Limits) > 0 {
		answer = append(answer, "With init.file the “limit” is those same particles' own flow at ε = 0, "+
			"not N = ∞: no distance to it comes of finite N, and none has a floor.")
	}
	return slices.Concat(answer, flowNoiseAnswer(results.Runs), caveats(results))
}

// progressAnswer says so if the results stop before the experiment's end.
func progressAnswer(results *store.Results, g grid) []string {
	if left := g.fits.Planned - g.fits.Finished - g.fits.Diverged; left > 0 {
		const unfinished = "The sweep is not finished: %d of %s remain. The report shows the rest."
		return []string{fmt.Sprintf(unfinished, left, count(g.fits.Planned, "run"))}
	}
	if results.Kind == store.KindSweep || len(results.Runs) == 0 {
		return nil
	}
	switch run := &results.Runs[0]; run.Status {
	case store.Diverged:
		when := fmt.Sprintf(" at step %d (t = %s)", run.DivergedStep, num(float64(run.DivergedStep)*run.Epsilon))
		if run.Epsilon == 0 {
			when = ""
		}
		const diverged = "The run diverged%s: %s. The report shows what was observed before that."
		return []string{fmt.Sprintf(diverged, when, run.Remedy())}
	case store.Running:
		return []string{"The run is not finished. The report shows what has been observed so far."}
	}
	return nil
}

// limitsAnswer says where each of several limits ends.
func (s *subject) limitsAnswer(g grid) []string {
	answer := each(g.drawn, func(c *rates.Cell) string {
		return "With " + last(c.Samples).Limit.Setting + ", " + s.limitsEnd(c)
	})
	if len(g.Cells) > len(g.drawn) {
		answer = append(answer, fmt.Sprintf("limit.csv has all %d limits.", len(g.Cells)))
	}
	return answer
}

func (s *subject) limitsEnd(c *rates.Cell) string {
	const digits = 7 // a limit that is solved alone is there to be quoted
	risk, end := s.risk(), last(c.Samples)
	return fmt.Sprintf("at t = %s the limit's %s is %s.",
		exact(end.T), risk.Symbol, figure.Measured(risk.Limit(end), risk.Solver(end), digits))
}

// asked keeps the quantities that only this experiment has, under their full names.
func (s *subject) asked(means []rates.Quantity) []rates.Quantity {
	return each(only(means, func(q rates.Quantity) bool { return q.Kind != observe.StandardMean }), s.quantity)
}

// flowNoiseAnswer says so if a population flow had too few samples.
func flowNoiseAnswer(runs []store.Run) []string {
	noise := 0.0
	for _, run := range runs {
		for _, o := range run.Observations {
			noise = max(noise, o.FlowNoise)
		}
	}
	if noise == 0 {
		return nil
	}
	const noisy = "The population flow is noisy: even with the most samples allowed, their noise is %s times the " +
		"finite-N term, which therefore reads up to %s times too high."
	return []string{fmt.Sprintf(noisy, figure.Digits(noise, 2), num(math.Ceil(10*math.Hypot(1, noise))/10))}
}

func worstError(l *store.Limit) float64 {
	risk, means := rates.WorstErrors(l)
	return max(risk, means)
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
		worst := slices.MaxFunc(short, func(a, b *store.Limit) int { return cmp.Compare(worstError(a), worstError(b)) })
		why := rates.SolverRemedy(worst, worstError(worst))
		if why != "" {
			why = " " + capital(why) + "."
		}
		warn("The limit's solver stopped short of its tolerance of %s, with an estimated error of %s in the risk "+
			"and %s in the means.%s", figure.Digits(worst.Tolerance, 2), inRisk, inMeans, why)
	}
	if held := only(results.Limits, func(l *store.Limit) bool { return l.Horizon > 0 }); len(held) > 0 {
		warn("The limit was solved only as far as t = %s. "+
			"Later times repeat the law there, and their error estimates allow for that.", num(held[0].Horizon))
	}
	return warnings
}
