package report

import (
	"fmt"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/store"
)

const limitSubtitle = "N = ∞, ε = 0"

// limitPage reports on a limit that was solved alone.
func limitPage(limit *store.Limit) *figure.Page {
	page := &figure.Page{Title: "The mean-field limit", Subtitle: limitSubtitle}
	first, end := limit.States[0], last(limit.States)
	page.Answer = []string{capital(endOf(limit))}
	if len(limit.States) > 1 {
		page.Answer = append(page.Answer, fmt.Sprintf("Since t = %s, when the risk was %s, E‖w‖ has gone from %s to %s.",
			exact(first.T), figure.Digits(first.Risk, 5), figure.Digits(first.Norm, 5), figure.Digits(end.Norm, 5)))
	}
	page.Answer = append(page.Answer, staticAnswer(limit)...)
	addSection(page, figure.Section{Heading: "Risk", Figures: riskFigures(nil, limit)})
	addSection(page, lawSection(nil, limit))
	addSection(page, figure.Section{Heading: "Moments", Figures: momentFigures(nil, limit)})
	return page
}

// limitsPage sets the limits of a sweep side by side.
func limitsPage(limits []*store.Limit) *figure.Page {
	page, shown := &figure.Page{Title: "The mean-field limits of a sweep", Subtitle: limitSubtitle}, spaced(limits, mostLines)
	page.Answer = each(shown, func(limit *store.Limit) string { return "With " + limit.Setting + ", " + endOf(limit) })
	if len(shown) < len(limits) {
		page.Answer = append(page.Answer, fmt.Sprintf("limit.csv has all %d limits.", len(limits)))
	}
	draw := func(name, label string, read func(store.LimitState) float64) figure.Figure {
		f := figure.Figure{Name: name, Title: capital(label) + " against time", Y: figure.Axis{Title: label}, Caption: ofShown(len(shown), len(limits), "limits")}
		for i, limit := range shown {
			times := each(limit.States, func(s store.LimitState) float64 { return s.T })
			f.X = timeAxis(times)
			f.Add(figure.Line{Legend: limit.Setting, X: times, Y: each(limit.States, read), Color: figure.Nth(i), Marks: true})
		}
		return f
	}
	addSection(page, figure.Section{Heading: "Against time", Figures: []figure.Figure{
		draw("risk", "risk", func(s store.LimitState) float64 { return s.Risk }),
		draw("mean-norm", "E‖w‖", func(s store.LimitState) float64 { return s.Norm }),
	}})
	return page
}

func endOf(limit *store.Limit) string {
	end := last(limit.States)
	return fmt.Sprintf("at t = %s the limit's risk is %s.", exact(end.T), withError(end.Risk, end.RiskError))
}
