package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// Folder is results under the name that a report gives them.
type Folder struct {
	Name string
	*store.Results
}

// Together lays out one report of several folders.
func Together(folders []Folder) *figure.Page {
	subjects := each(folders, func(f Folder) *subject { return subjectOf(f.Results) })
	s := shared(subjects)
	page := &figure.Page{Title: count(len(folders), "result") + " side by side", Subtitle: s.subtitle("In common")}
	differences := figure.Table{Header: []string{"Folder", "Its own settings"}}
	var cells []*rates.Cell
	var findings []figure.Section
	for i, f := range folders {
		own := only(subjects[i].changed, func(setting string) bool { return !slices.Contains(s.changed, setting) })
		for _, axis := range f.Axes {
			own = append(own, axis.Key+" is swept")
		}
		differences.Rows = append(differences.Rows, []string{f.Name, strings.Join(own, " · ")})
		for _, c := range cellsOf(f.Results) {
			cells = append(cells, called(f.Name, c))
		}
		section := experimentSection(f.Name, f.Results)
		section.Text = Page(f.Results).Answer
		findings = append(findings, section)
		if len(section.Text) > 0 {
			page.Answer = append(page.Answer, fmt.Sprintf("%s: %s", f.Name, section.Text[0]))
		}
	}
	grid := rates.NewGrid(cells)
	grid.Distances = s.distances(grid.Distances)
	s.chooseTimeAxis(sound(cells)...)
	ends := figure.Section{Heading: "At the final time", Tables: s.cellTable(grid)}
	for _, key := range grid.Keys {
		distances := withKeys(grid.Distances, rates.CouplingKey, rates.FunctionKey, rates.NormKey)
		ends.Figures = append(ends.Figures, s.finalFigures(grid, key, s.followed(grid), distances)...)
	}
	page.Sections = []figure.Section{{Tables: []figure.Table{differences}}}
	grid.Cells = fewOfEach(sound(cells), len(folders))
	overTime := figure.Section{Heading: "Against time", Figures: s.timeFigures(grid, s.withStandard(grid))}
	if remark := ofShown(len(grid.Cells), len(sound(cells)), "points"); remark != "" {
		overTime.Text = []string{remark}
	}
	addSection(page, overTime)
	addSection(page, ends)
	page.Sections = append(page.Sections, findings...)
	nameApart(page)
	return page
}

func cellsOf(results *store.Results) []*rates.Cell {
	switch {
	case results.Kind == store.KindSweep:
		return rates.Arrange(results).Cells
	case len(results.Runs) > 0:
		run := &results.Runs[0]
		return []*rates.Cell{rates.Alone(run, results.LimitsByKey()[run.LimitKey])}
	}
	return limitCells(results)
}

// fewOfEach picks cells so that a large sweep does not crowd the other folders out of a figure.
func fewOfEach(cells []*rates.Cell, folders int) (picked []*rates.Cell) {
	for len(cells) > 0 {
		ofFolder := only(cells, func(c *rates.Cell) bool { return c.Settings[0] == cells[0].Settings[0] })
		picked = append(picked, spaced(ofFolder, max(mostLines/folders, 1))...)
		cells = cells[len(ofFolder):]
	}
	return picked
}
