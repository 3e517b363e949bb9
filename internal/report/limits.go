package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

func (s *subject) limitSubtitle() string {
	if s.ownFlow() {
		return s.subtitle("ε = 0", rates.EpsilonKey)
	}
	return s.subtitle("N = ∞, ε = 0", rates.ParticlesKey, rates.EpsilonKey)
}

// limitPage reports on a limit that was solved alone.
func (s *subject) limitPage(limit *store.Limit) *figure.Page {
	page, cell := &figure.Page{Title: "The mean-field limit", Subtitle: s.limitSubtitle()}, rates.Alone(nil, limit)
	page.Answer = append([]string{capital(s.endOf(limit))}, s.meansAnswer(last(cell.Samples))...)
	if len(limit.States) > 1 {
		ofLimit := func(q rates.Quantity) rates.Reading { return q.Limit }
		page.Answer = append(page.Answer, s.sinceAnswer(cell.Samples, ofLimit, 5))
	}
	page.Answer = append(page.Answer, staticAnswer(limit)...)
	s.chooseTimeAxis(cell)
	addSection(page, figure.Section{Heading: "Risk", Figures: s.riskFigures(cell)})
	addSection(page, s.lawSection(nil, limit))
	addSection(page, figure.Section{Heading: "Means", Figures: s.meanFigures(cell)})
	return page
}

// limitsPage sets the limits of a sweep side by side.
func (s *subject) limitsPage(results *store.Results) *figure.Page {
	page := &figure.Page{Title: "The mean-field limits of a sweep", Subtitle: s.limitSubtitle()}
	for _, limit := range spaced(results.Limits, mostLines) {
		page.Answer = append(page.Answer, "With "+limit.Setting+", "+s.endOf(limit))
	}
	if len(results.Limits) > mostLines {
		page.Answer = append(page.Answer, fmt.Sprintf("limit.csv has all %d limits.", len(results.Limits)))
	}
	grid := rates.NewGrid(limitCells(results))
	s.chooseTimeAxis(grid.Cells...)
	addSection(page, figure.Section{Heading: "Against time", Figures: s.timeFigures(grid, s.withStandard(grid))})
	return page
}

// limitCells makes a cell of each limit, named by its swept values.
func limitCells(results *store.Results) []*rates.Cell {
	var symbols []string
	for _, axis := range results.Axes {
		symbols = append(symbols, axis.Key+" = ", symbol(axis.Key)+" = ")
	}
	return each(results.Limits, func(limit *store.Limit) *rates.Cell {
		return called(strings.NewReplacer(symbols...).Replace(limit.Setting), rates.Alone(nil, limit))
	})
}

// called puts a name before a cell's settings.
func called(name string, c *rates.Cell) *rates.Cell {
	if name != "" {
		c.Settings = slices.Insert(c.Settings, 0, rates.Setting{Value: store.Value{Text: name}})
	}
	return c
}

func (s *subject) endOf(limit *store.Limit) string {
	end := last(limit.States)
	return fmt.Sprintf("at t = %s the limit's %s is %s.", exact(end.T), s.risk().Name,
		withError(end.Risk, end.RiskError))
}
