// Package report turns stored results into a page of findings and figures.
//
// Every page is about a grid. A point of the grid (a rates.Cell) holds the runs that differ only in their seed, and
// their limit. A single run is a grid of one point, a limit that was solved alone is a point with no run, and several
// folders are their grids joined. The function build lists the sections of a page, and each section is left empty
// where the grid lacks what it would show. A page opens with a table and a few sentences. Four figures follow, and
// the sections with all the others are folded.
package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// Folder is the results in a folder, with the name that a report of several folders gives them.
type Folder struct {
	Name string
	*store.Results
}

// Write puts report.html and figures/ in a directory, and rates.json too for a sweep.
// It returns the opening of the page, as lines for a terminal.
func Write(dir string, results *store.Results) (answer []string, err error) {
	page, g := build([]Folder{{Results: results}})
	if results.Kind == store.KindSweep {
		if err := store.WriteJSON(filepath.Join(dir, rates.FileName), g.fits); err != nil {
			return nil, err
		}
	}
	return page.Lines(), page.Write(dir)
}

// Page lays out the report of one folder, whose results need not be complete.
func Page(results *store.Results) *figure.Page { return Together([]Folder{{Results: results}}) }

// Together lays out one report of several folders.
func Together(folders []Folder) *figure.Page {
	page, _ := build(folders)
	return page
}

func build(folders []Folder) (*figure.Page, grid) {
	s := subjectOf(folders)
	g := gridOf(folders, s)
	s.chooseTimeAxis(g.sound())
	page := &figure.Page{Title: s.title(folders, g), Subtitle: subtitle(folders), Table: s.openingTable(g)}
	page.Sections = append(s.rateSections(g),
		s.finalSection(g),
		s.riskSection(g),
		s.predictionSection(g),
		s.pathSection(g),
		s.lawSection(g),
		s.distanceSection(g),
		s.meanSection(g),
		s.fluctuationSection(g),
	)
	for _, f := range folders {
		experiment := figure.Section{
			Heading: "The experiment", Tables: []figure.Table{provenance(f.Results)},
			Code: strings.TrimSpace(f.Experiment),
		}
		if len(folders) == 1 {
			page.Alerts, page.Answer = alerts(f.Results, g), s.answer(f.Results, g)
		} else {
			// Each folder's findings stand in its own section, but its alerts stand at the top.
			alone := []Folder{{Results: f.Results}}
			own := subjectOf(alone)
			ownGrid := gridOf(alone, own)
			named := func(sentence string) string { return f.Name + ": " + sentence }
			experiment.Heading, experiment.Text = f.Name, own.answer(f.Results, ownGrid)
			page.Alerts = append(page.Alerts, each(alerts(f.Results, ownGrid), named)...)
		}
		page.Sections = append(page.Sections, divergedSection(f), experiment)
	}
	numberRepeatedNames(page)
	page.Sections = append([]figure.Section{differences(folders)}, foldAway(page.Sections, s.wishes(g))...)
	page.Sections = slices.DeleteFunc(page.Sections, figure.Section.Empty)
	return page, g
}

// numberRepeatedNames numbers a figure whose name is taken, as that of one of the user's means may be.
func numberRepeatedNames(page *figure.Page) {
	taken := map[string]bool{}
	for _, f := range page.Figures() {
		stem := f.Name
		for k := 2; stem != "" && taken[f.Name]; k++ {
			f.Name = fmt.Sprint(stem, "-", k)
		}
		taken[f.Name] = true
	}
}
