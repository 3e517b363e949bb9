// Package report turns stored results into a page of findings and figures.
package report

import (
	"path/filepath"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// Write puts report.html and figures/ in the folder, and rates.json too for a sweep.
// It returns the sentences that the page opens with.
func Write(dir string, results *store.Results) (answer []string, err error) {
	page, sweep := compose(results)
	if sweep != nil {
		if err := store.WriteJSON(filepath.Join(dir, rates.FileName), sweep); err != nil {
			return nil, err
		}
	}
	return page.Answer, page.Write(dir)
}

// Page lays out the report of results, which need not be complete.
func Page(results *store.Results) *figure.Page {
	page, _ := compose(results)
	return page
}

func compose(results *store.Results) (page *figure.Page, sweep *rates.Sweep) {
	switch {
	case results.Kind == store.KindSweep:
		sweep = rates.New(results)
		page = sweepPage(results, *sweep)
	case len(results.Runs) > 0:
		page = runPage(&results.Runs[0], results.LimitsByKey()[results.Runs[0].LimitKey])
	case len(results.Limits) > 1:
		page = limitsPage(results.Limits)
	case len(results.Limits) > 0:
		page = limitPage(results.Limits[0])
	default:
		page = &figure.Page{Title: runTitle, Answer: []string{"Nothing has been observed yet."}}
	}
	page.Answer = append(page.Answer, limitWarnings(results)...)
	page.Sections = append(page.Sections, figure.Section{
		Heading: "The experiment",
		Tables:  []figure.Table{provenance(results)},
		Code:    strings.TrimSpace(results.Experiment),
	})
	return page, sweep
}

// addSection appends a section unless it would be empty, with its tables after its figures.
func addSection(page *figure.Page, s figure.Section) {
	if len(s.Figures)+len(s.Sliders)+len(s.Tables) > 0 {
		tables := figure.Section{Tables: s.Tables}
		s.Tables = nil
		page.Sections = append(page.Sections, s, tables)
	}
}
