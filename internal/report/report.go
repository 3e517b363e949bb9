// Package report turns stored results into a page of findings and figures.
package report

import (
	"fmt"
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
	s := subjectOf(results)
	switch {
	case results.Kind == store.KindSweep:
		sweep = rates.New(results)
		page = s.sweepPage(results, *sweep)
	case len(results.Runs) > 0:
		page = s.runPage(&results.Runs[0], results.LimitsByKey()[results.Runs[0].LimitKey])
	case len(results.Limits) > 1:
		page = s.limitsPage(results)
	case len(results.Limits) > 0:
		page = s.limitPage(results.Limits[0])
	default:
		page = &figure.Page{Title: "Mean-field SGD", Answer: []string{"Nothing has been observed yet."}}
	}
	if s.ownFlow() && len(results.Limits) > 0 {
		page.Answer = append(page.Answer, "With init.file the “limit” is those same particles' own flow at ε = 0, "+
			"not N = ∞: no distance to it comes of finite N, and none has a floor.")
	}
	page.Answer = append(page.Answer, caveats(results)...)
	page.Sections = append(page.Sections, experimentSection("The experiment", results))
	nameApart(page)
	return page, sweep
}

func experimentSection(heading string, results *store.Results) figure.Section {
	return figure.Section{
		Heading: heading,
		Tables:  []figure.Table{provenance(results)},
		Code:    strings.TrimSpace(results.Experiment),
	}
}

// addSection appends a section unless it would be empty, with its tables after its figures.
func addSection(page *figure.Page, s figure.Section) {
	if len(s.Figures)+len(s.Sliders)+len(s.Tables) > 0 {
		tables := figure.Section{Tables: s.Tables}
		s.Tables = nil
		page.Sections = append(page.Sections, s, tables)
	}
}

// nameApart numbers a figure whose name is taken, as that of one of the user's means may be.
func nameApart(page *figure.Page) {
	taken := map[string]bool{}
	for _, f := range page.Figures() {
		stem := f.Name
		for k := 2; stem != "" && taken[f.Name]; k++ {
			f.Name = fmt.Sprint(stem, "-", k)
		}
		taken[f.Name] = true
	}
}
