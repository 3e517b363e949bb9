package plan

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/shell"
	"github.com/meanfield/meanfield/internal/store"
)

// Lines words the advice for a terminal, given the sentences on what the run costs. The last line has the flags.
func (a *Advice) Lines(cost string) []string {
	run := a.Experiment.Runs[0]
	step := figure.Count(run.Model.Steps, "step") + " of size ε = " + figure.Digits(a.size.epsilon, 4)
	if run.Model.Flows() {
		step = "their population flow (ε = 0)"
	}
	var flags []string
	for _, s := range a.Settings {
		flags = append(flags, "--set "+shell.Quote(s.String()))
	}
	const (
		answer = "N = %d particles and %s keep %s within %s at every observed time up to t = %s, for 19 seeds in 20."
		usage  = "Add these flags to the command that made %s, with a new --out, or to `coordinator run %s --out NEW`:"
	)
	return slices.Concat([]string{
		fmt.Sprintf(answer, a.size.n, step, a.subject(), figure.Number(a.Within), figure.Number(a.end())),
		cost,
	}, a.tightest(), a.notes(), []string{
		"",
		fmt.Sprintf(usage, a.Dir, shell.Quote(filepath.Join(a.Dir, store.ExperimentName))),
		strings.Join(flags, " "),
	})
}

func (e *evidence) subject() string {
	if e.Of == observe.FunctionDistance {
		return "the function distance"
	}
	return "the gap in " + e.Of
}

// tightest gives the parts of the gap at the time when it most often leaves the tolerance, if it ever does.
func (a *Advice) tightest() []string {
	x := a.termsAt(a.size)
	ever, each := a.forecast.misses(x, a.Within)
	if ever == 0 {
		return nil
	}
	m := a.forecast.moments[slices.Index(each, slices.Max(each))]
	bias, _ := m.bias.at(x.bias)
	square, _ := m.square.at(x.square)
	runs := figure.Count(len(a.runs), "run")
	parts := fmt.Sprintf("by the theory the gap scatters by %s, and by a fit to %s its mean is %s",
		figure.Digits(math.Sqrt(firstOrder(m.variance, x)), 2), runs, figure.Digits(bias+square, 2))
	if a.forecast.rooted {
		parts = fmt.Sprintf("by a fit to %s the distance is about %s", runs, figure.Digits(math.Sqrt(square), 2))
	}
	return []string{fmt.Sprintf("The tolerance is tightest at t = %s: there, %s.", figure.Number(m.t), parts)}
}

// notes say what bounded the choice, and what would make the run cheaper.
func (a *Advice) notes() (notes []string) {
	const fewRuns, largeShare = 8, 0.25
	switch {
	case a.fixesWidth():
		notes = append(notes, "N stays that of init.file.")
	case a.size.n == a.widths()[0]:
		notes = append(notes, "Fewer particles were not considered, since the theory is one of large N.")
	}
	switch {
	case a.run().Settings.Discrete:
		notes = append(notes, "ε stays, since the limit takes the same steps.")
	case !a.fixesStep() && a.size.epsilon == a.steps()[0]:
		notes = append(notes, "A longer step was not considered, since the runs do not show that it is stable.")
	}
	if limitError := a.forecast.coarsestLimit().limitError; limitError > largeShare*a.Within {
		const note = "The limit's own error takes up to %s of the tolerance%s."
		notes = append(notes, fmt.Sprintf(note, figure.Digits(limitError, 2), a.limitRemedy()))
	}
	if len(a.runs) < fewRuns {
		notes = append(notes, "With so few runs the second-order part is in doubt, and the plan allows for that. "+
			"A small sweep over N, ε and the seed often gives a far cheaper plan.")
	}
	return notes
}
