package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// These keep the page of a large sweep readable. rates.json and sweep.csv have everything.
const (
	mostGroups = 6
	mostRows   = 40
	mostLines  = figure.Colors - 1 // black is for fits and references
)

func (s *subject) sweepPage(results *store.Results, fitted rates.Sweep) *figure.Page {
	sweep := &fitted
	sweep.Distances = s.distances(sweep.Distances)
	page := &figure.Page{
		Title:    "A sweep of mean-field SGD",
		Subtitle: s.subtitle(count(sweep.Planned, "run") + " over " + describeAxes(results.Axes)),
		Answer:   append(s.sweepAnswer(sweep), flowNoiseAnswer(results.Runs...)...),
	}
	if s.flow {
		page.Title = "A sweep of the flow of N particles"
	}
	s.chooseTimeAxis(sound(sweep.Cells)...)
	groups := spaced(sweep.Groups, mostGroups)
	for i, g := range groups {
		addSection(page, s.rateSection(sweep, g, numbered(i, len(groups))))
	}
	ends := figure.Section{Heading: "At the final time", Tables: s.cellTable(sweep.Grid)}
	for _, key := range sweep.Keys {
		distances := withKeys(sweep.Distances, rates.CouplingKey, rates.FunctionKey, rates.NormKey)
		if rates.IsResolution(key) {
			distances = nil // the rates have them
		}
		ends.Figures = append(ends.Figures, s.finalFigures(sweep.Grid, key, s.followed(sweep.Grid), distances)...)
	}
	addSection(page, ends)
	overTime := s.timeFigures(sweep.Grid, s.followed(sweep.Grid))
	addSection(page, figure.Section{Heading: "Against time", Figures: overTime})
	addSection(page, s.fluctuationSection(sweep.Grid))
	addSection(page, divergedSection(results))
	return page
}

func describeAxes(axes []store.Axis) string {
	var words []string
	for i, axis := range axes {
		if i+1 < len(axes) && axes[i+1].Follows {
			words = append(words, axis.Key+" together with")
		} else {
			words = append(words, fmt.Sprintf("%s (%s),", axis.Key, count(len(axis.Values), "value")))
		}
	}
	return strings.TrimSuffix(strings.Join(words, " "), ",")
}

// leading lists the distances that are worth a sentence and figures of their own.
func leading(sweep *rates.Sweep) []rates.Distance {
	ofMeans := only(sweep.Distances, func(d rates.Distance) bool { return d.OfMean })
	return append(withKeys(sweep.Distances, leadingKeys...), ofMeans[:min(len(ofMeans), mostInWords)]...)
}

func (s *subject) sweepAnswer(sweep *rates.Sweep) []string {
	var answer []string
	planned := count(sweep.Planned, "run")
	if left := sweep.Planned - sweep.Finished - sweep.Diverged; left > 0 {
		const unfinished = "The sweep is not finished: %d of %s remain. The report shows the rest."
		answer = append(answer, fmt.Sprintf(unfinished, left, planned))
	}
	answer = slices.Concat(answer, rateAnswer(sweep), s.finalAnswer(sweep))
	if sweep.Diverged > 0 {
		const diverged = "%d of %s diverged. " +
			"The points of the grid where that happened are left out of every average and fit."
		answer = append(answer, fmt.Sprintf(diverged, sweep.Diverged, planned))
	}
	return answer
}

func divergedSection(results *store.Results) figure.Section {
	table := figure.Table{Header: []string{"Run", "Step", "t"}}
	for i := range results.Runs {
		if run := &results.Runs[i]; run.Status == store.Diverged {
			table.Rows = append(table.Rows, []string{
				describe(rates.Settings(results.Axes, run)), strconv.FormatInt(run.DivergedStep, 10),
				num(float64(run.DivergedStep) * run.Epsilon),
			})
		}
	}
	if len(table.Rows) == 0 {
		return figure.Section{}
	}
	table.Caption = "A smaller sgd.epsilon keeps a run stable." + ofShown(mostRows, len(table.Rows), "runs")
	table.Rows = spaced(table.Rows, mostRows)
	return figure.Section{Heading: "Runs that diverged", Tables: []figure.Table{table}}
}
