package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

// slopeAnswer has a line for each slope of the coupling and of the function distance, and then the notes on them.
// If there are several groups of runs, it states only the slopes of the first distance.
func slopeAnswer(g grid) []string {
	distances, groups := withKeys(g.Distances, observe.Coupling, observe.FunctionDistance), g.rateGroups()
	if len(groups) > 1 {
		distances = distances[:min(len(distances), 1)]
	}
	var lines []string
	var notes footnotes
	for _, group := range groups {
		for _, d := range distances {
			for _, key := range resolutionKeys(g, group) {
				lines = append(lines, slopeLine(group, d, key, &notes))
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	explained := each(distances, func(d rates.Quantity) string { return "the " + d.Symbol + " is " + meanings[d.Name] })
	opening := capital(strings.Join(explained, ", and ")) + "."
	if hasSeeds(g.Cells) {
		opening += " Brackets hold 95% intervals."
	}
	opening += ofShown(len(groups), len(g.fits.Groups), "groups of runs")
	return slices.Concat([]string{opening}, lines, notes.lines())
}

func slopeLine(group *rates.Group, d rates.Quantity, key string, notes *footnotes) string {
	slope := group.Fits[d.Name].Slopes[key]
	line := fmt.Sprintf("the %s has no log-log slope in %s", d.Symbol, symbol(key))
	if slope.Known() {
		line = fmt.Sprintf("the %s has log-log slope %s in %s", d.Symbol, exponent(slope.Estimate), symbol(key))
	}
	if slope.Known() && slope.Expected != 0 {
		line += ", where theory gives " + fraction(slope.Expected)
	}
	if setting := groupName(group); setting != "" {
		line = "with " + setting + ", " + line
	}
	remarks := slices.Clone(slope.Notes)
	mayBeZero := slope.Bounded() && slope.Low < 0 && slope.High > 0
	if mayBeZero && slope.High-slope.Low > cmp.Or(math.Abs(slope.Expected), 0.5) {
		remarks = append(remarks, "the slope is inconclusive, since it may be 0: sweep more seeds")
	}
	return capital(line) + "." + notes.cite(remarks)
}

// footnotes numbers notes, so that each is written once.
type footnotes []string

// cite returns the marks of some notes.
func (f *footnotes) cite(notes []string) (marks string) {
	for _, note := range notes {
		*f = withoutRepeats(append(*f, note))
		marks += fmt.Sprintf(" (%d)", slices.Index(*f, note)+1)
	}
	return marks
}

func (f *footnotes) lines() (lines []string) {
	for i, note := range *f {
		lines = append(lines, fmt.Sprintf("(%d) %s.", i+1, capital(note)))
	}
	return lines
}

// missOf rounds up, since the factor is a bound.
func missOf(terms *rates.Terms) string { return num(math.Ceil(100*terms.Miss) / 100) }

// groupName gives the settings that a group shares or, if there are none, how its ε depends on N.
func groupName(group *rates.Group) string {
	if len(group.Where) > 0 || !group.Joint() {
		return describe(group.Where)
	}
	return "ε ∝ " + cmp.Or(map[string]string{"−1": "1/N", "−0.5": "1/√N"}[num(group.Path)], "N^"+num(group.Path))
}

// slopeTable lists every distance's slopes in one group, with the remarks on them as numbered notes.
func slopeTable(g grid, group *rates.Group) figure.Table {
	table := figure.Table{Header: []string{"Distance"}, Caption: "Log-log slopes at the final time."}
	if hasSeeds(group.Cells) {
		table.Caption += " They are of the root mean square over seeds, with 95% intervals from resampling the seeds."
	}
	keys := resolutionKeys(g, group)
	for _, key := range keys {
		table.Header = append(table.Header, "Slope in "+symbol(key))
	}
	hasTerms := slices.ContainsFunc(g.Distances, func(d rates.Quantity) bool { return group.Fits[d.Name].Terms != nil })
	if hasTerms {
		table.Header = append(table.Header, "A", "B", "C", "Worst miss")
		table.Caption += fmt.Sprintf(" A, B and C fit distance² ≈ A/N + B·ε/batch + C·ε², without the terms that the "+
			"runs lack or the points do not show. The worst miss is the largest factor between a point and that fit. "+
			"A slope uses the points where its term is at least %.0f%% of the fit; the others still bend it a little.",
			100*rates.Dominance)
	}
	var notes footnotes
	for _, d := range g.Distances {
		row, fit := []string{capital(d.Symbol)}, group.Fits[d.Name]
		for _, key := range keys {
			row = append(row, exponent(fit.Slopes[key].Estimate)+notes.cite(fit.Slopes[key].Notes))
		}
		if fit.Terms != nil {
			row = append(append(row, each(fit.Terms.Terms[:], constant)...), missOf(fit.Terms))
		} else if hasTerms {
			row = append(row, "–", "–", "–", "–")
		}
		table.Rows = append(table.Rows, row)
	}
	table.Caption += " " + strings.Join(notes.lines(), " ")
	return table
}

// resolutionKeys lists those of N and ε that the group varies.
func resolutionKeys(g grid, group *rates.Group) []string {
	return slices.DeleteFunc([]string{rates.ParticlesKey, rates.EpsilonKey}, func(key string) bool {
		return !slices.ContainsFunc(g.Distances, func(d rates.Quantity) bool {
			_, fitted := group.Fits[d.Name].Slopes[key]
			return fitted
		})
	})
}
