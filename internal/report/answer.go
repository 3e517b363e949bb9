package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// alerts says so if the results stop before the experiment's end.
func alerts(results *store.Results, g grid) (alerts []string) {
	alert := func(format string, values ...any) { alerts = append(alerts, fmt.Sprintf(format, values...)) }
	if left := g.fits.Planned - g.fits.Finished - g.fits.Diverged; left > 0 {
		alert("The sweep is not finished: %d of %s remain.", left, count(g.fits.Planned, "run"))
	}
	if g.fits.Diverged > 0 {
		alert("%d of %s diverged, and their points are left out of every average and fit.",
			g.fits.Diverged, count(g.fits.Planned, "run"))
	}
	if results.Kind != store.KindSweep && len(results.Runs) > 0 {
		switch run := &results.Runs[0]; run.Status {
		case store.Running:
			alert("The run is not finished. The report shows what has been observed so far.")
		case store.Diverged:
			when := fmt.Sprintf(" at step %d (time %s)", run.DivergedStep, num(float64(run.DivergedStep)*run.Epsilon))
			if run.Epsilon == 0 {
				when = ""
			}
			alert("The run diverged%s: %s. The report shows what was observed before that.", when, run.Remedy())
		}
	}
	if len(alerts) == 0 && len(g.sound()) == 0 {
		alert("Nothing has been observed yet.")
	}
	return alerts
}

// answer states what the opening table does not show of one folder, whose grid is g.
func (s *subject) answer(results *store.Results, g grid) []string {
	answer := slices.Concat(g.tuning.answer(), slopeAnswer(g), s.verdictAnswer(g.sound()))
	if g.single() {
		answer = append(answer, s.singleAnswer(g.Cells[0])...)
	}
	switch {
	case len(results.Limits) == 0:
	case s.discrete && s.ownFlow:
		answer = append(answer, "With init.file the discrete limit is those same particles under the same steps, "+
			"so a run differs from it only by rounding and by the solver's error.")
	case s.discrete:
		answer = append(answer, "The limit is the discrete one: infinitely many particles take the same steps on the "+
			"same samples, so a network differs from it only by being finite.")
	case s.ownFlow:
		answer = append(answer, "With init.file the “limit” is those same particles' own flow at step size 0, "+
			"not that of infinitely many: no distance to it comes of their number, and none has a floor.")
	}
	return adviseOnce(slices.Concat(answer, flowNoiseAnswer(results.Runs), caveats(results)))
}

// advice finds what a sentence says would lessen an error. It stands in brackets after that word.
var advice = regexp.MustCompile(`error \([^()]*\)`)

// adviseOnce leaves out advice that an earlier sentence has given.
func adviseOnce(answer []string) []string {
	given := map[string]bool{}
	return each(answer, func(sentence string) string {
		return advice.ReplaceAllStringFunc(sentence, func(words string) string {
			if given[words] {
				return "error"
			}
			given[words] = true
			return words
		})
	})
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
		worst := greatest(short, worstError)
		why := rates.SolverRemedy(worst, worstError(worst))
		if why != "" {
			why = " (" + why + ")"
		}
		warn("The limit's solver stopped short of its tolerance of %s, with %s in the risk and %s in the means "+
			"as its estimated error%s.", figure.Digits(worst.Tolerance, 2), inRisk, inMeans, why)
	}
	if held := only(results.Limits, func(l *store.Limit) bool { return l.Horizon > 0 }); len(held) > 0 {
		warn("The limit was solved only as far as t = %s. "+
			"Later times repeat the law there, and their error estimates allow for that.", num(held[0].Horizon))
	}
	return warnings
}
